// Windows reuses a loaded DLL by name, so wheels that install together must agree on what a name
// stands for.
#pragma once

#include "plan/plan.hpp"

namespace wheelrepair {

/// A DLL that an output loads into Python's process.
struct LoadedDll {
  std::string project;
  Tags tags;
  std::string member;
  std::string target;
  Strings chain;
  /// These two are only compared. `build` is the same for copies that repairs edited differently.
  std::string bytes;
  std::string build;
};

using LoadedDlls = std::multimap<DllName, LoadedDll>;

/// Hashes those that the scan has not.
LoadedDlls list_loaded(const Analysis& analysis, unsigned jobs);
Diagnostics check_namesakes(const LoadedDlls& own, const LoadedDlls& others);

}  // namespace wheelrepair
