// The GPU code in a binary, from the headers of NVIDIA's fat binaries.
#pragma once

#include <map>
#include <set>
#include <string>

#include "base/source.hpp"
#include "base/version.hpp"
#include "pe/image.hpp"

namespace wheelrepair::pe {

struct GpuTarget {
  /// `lto` is input for NVIDIA's linker, which a library may run to make a kernel.
  enum class Kind : std::uint8_t { cubin, ptx, lto };

  Kind kind = Kind::cubin;
  Version capability;
  char suffix = 0;  ///< 'a' for this capability only, 'f' for its family.
  Version ptx_version;

  /// "sm_35", "compute_90a", "lto_75".
  [[nodiscard]] std::string text() const;
  auto operator<=>(const GpuTarget&) const = default;
};

using GpuTargets = std::set<GpuTarget>;

/// A container holds one source file's kernels, and the driver picks one of its targets.
/// This counts the containers that have each set of targets.
using GpuContainers = std::map<GpuTargets, std::size_t>;

struct GpuCode {
  GpuContainers registered;         ///< In the section whose code the CUDA runtime loads.
  GpuContainers loose;              ///< In other data, from where the binary may load them itself.
  std::size_t without_kernels = 0;  ///< Containers that are in neither count.
  bool incomplete = false;          ///< There is GPU code that could not be read.
  bool uses_zstd = false;           ///< Older drivers cannot unpack that.
  std::uint64_t other_data = 0;     ///< The bytes that were searched, and are in no container.

  [[nodiscard]] bool present() const { return incomplete || !registered.empty() || !loose.empty(); }
  [[nodiscard]] GpuTargets targets() const;
  /// Whether the other data is large enough to be kernels in a form of a library's own.
  [[nodiscard]] bool has_room_for_kernels() const { return other_data > (1 << 20); }
};

/// Reads the containers in `range`, which may have zeros between them.
void read_registered_code(Source& source, Range range, GpuCode& code);
/// Finds the containers among other data.
void find_loose_code(Source& source, Range range, GpuCode& code);

/// Whether it has a section that only NVIDIA's compiler makes.
bool has_gpu_sections(const Image& image);
/// It reads all data sections.
GpuCode read_gpu_code(Source& source, const Image& image);

}  // namespace wheelrepair::pe
