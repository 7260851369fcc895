// The GPU code in a binary, from the headers of NVIDIA's fat binaries.
#pragma once

#include <set>
#include <string>

#include "base/source.hpp"
#include "base/version.hpp"
#include "pe/image.hpp"

namespace wheelrepair::pe {

struct GpuTarget {
  bool is_ptx = false;  ///< Else a cubin.
  Version capability;
  char suffix = 0;  ///< 'a' for this capability only, 'f' for its family.
  Version ptx_version;

  /// "sm_35", "compute_90a".
  [[nodiscard]] std::string text() const;
  auto operator<=>(const GpuTarget&) const = default;
};

struct GpuCode {
  std::set<GpuTarget> targets;
  bool incomplete = false;  ///< There is GPU code that could not be read.

  [[nodiscard]] bool present() const { return incomplete || !targets.empty(); }
};

/// Reads the containers in `range`, which may have zeros between them.
GpuCode read_fatbins(Source& source, Range range);
GpuCode read_gpu_code(Source& source, const Image& image);

}  // namespace wheelrepair::pe
