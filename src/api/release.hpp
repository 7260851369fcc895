// `show --markdown` and `index`: what a release page says of one wheel.
#pragma once

#include "api/settings.hpp"
#include "check/gpu.hpp"

namespace wheelrepair {

struct ReleasedWheel {
  Path path;
  std::uint64_t size = 0;
  std::string sha256;  ///< In hex.
  WheelName name;
  bool is_companion = false;
  /// What each licence covers. The key is empty for what states none.
  std::map<std::string, std::set<std::string>> licenses;
  Needs needs;
  std::string metadata;
  WindowsRelease windows;  ///< The oldest that it was checked for, or that it needs.
  Diagnostics findings;    ///< Of `check`, without its pass over the data.
};

/// With the companions that lie beside them.
std::vector<ReleasedWheel> describe_for_release(std::vector<Path> wheels, const Settings& settings);

}  // namespace wheelrepair
