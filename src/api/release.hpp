// `show --markdown` and `index`: what a release page says of one wheel.
#pragma once

#include "api/settings.hpp"
#include "check/gpu.hpp"
#include "wheel/offers.hpp"

namespace wheelrepair {

struct ReleasedWheel {
  FileSnapshot file;
  std::string sha256;  ///< In hex.
  WheelName name;
  bool is_companion = false;
  Strings requirements;  ///< Those that pip always installs, such as "torch==2.7.1".
  /// What each licence covers. The key is empty for what states none.
  std::map<std::string, std::set<std::string>> licenses;
  Needs needs;
  std::string metadata;
  WindowsRelease windows;  ///< The oldest that it was checked for, or that it needs.
  Diagnostics findings;    ///< Of `check`, without its pass over the data.
};

/// With the companions that lie beside them. Each is judged with the wheels that its pins fit, and
/// may require those that are `listed` already.
std::vector<ReleasedWheel> describe_for_release(const std::vector<Path>& wheels,
                                                const Offers& listed, const Settings& settings);

/// Those that pip installs wherever it installs the project, and sole pins, without their markers.
Strings sure_requirements(const Installers& installers, const std::vector<Requirement>& all);

}  // namespace wheelrepair
