// What a wheel says about itself: in its file name, WHEEL, METADATA and torch/version.py.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "base/version.hpp"
#include "pe/binary.hpp"

namespace wheelrepair {

/// In lower case.
struct Tags {
  Strings pythons;
  Strings abis;
  Strings platforms;

  /// Adds a tag such as "cp311-cp311-win_amd64" or "py2.py3-none-any".
  void add(std::string_view tag);
  /// Unset unless all platforms name one Windows architecture.
  [[nodiscard]] std::optional<Arch> arch() const;
  /// 0.0 if a tag names no version.
  [[nodiscard]] Version oldest_python() const;
};

struct WheelName {
  std::string distribution;
  Tags tags;

  /// Throws Error for a name that pip would refuse.
  static WheelName parse(std::string_view file_name);
};

/// For comparing project names, as in PEP 503.
std::string canonical_name(std::string_view name);

/// The values of every `field` in WHEEL or METADATA.
Strings header_values(std::string_view text, std::string_view field);
/// The canonical names in METADATA's Requires-Dist.
Strings required_projects(std::string_view metadata);
/// From `cuda = '11.8'` or `cuda: Optional[str] = '11.8'`.
std::optional<Version> torch_cuda_version(std::string_view version_py);

}  // namespace wheelrepair
