// `doctor` on a whole environment, which is one Site.
#pragma once

#include "api/settings.hpp"
#include "run/installed.hpp"

namespace wheelrepair {

struct EnvironmentDiagnosis {
  PythonEnvironment environment;
  Host host;
  std::vector<InstalledPackage> packages;  ///< Those with binaries: torch, and then by name.

  /// Why the GPU code cannot run. Empty if it can, or there is none.
  [[nodiscard]] std::string lack_of_gpu() const;
  /// Each names its package. Errors come first.
  [[nodiscard]] Diagnostics findings() const;
};

/// On Windows, this runs the DLLs' code, in child processes with this time limit.
EnvironmentDiagnosis diagnose_environment(const PythonEnvironment& environment,
                                          const Settings& settings,
                                          std::chrono::milliseconds time_limit);

}  // namespace wheelrepair
