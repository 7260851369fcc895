// A venv, a conda environment or an application's embedded Python, as its files describe it.
#pragma once

#include "locate/locations.hpp"

namespace wheelrepair {

struct PythonEnvironment {
  Path prefix;
  std::vector<Path> sites;  ///< In the order of `sys.path`.
  std::optional<Version> python;
  std::optional<Arch> arch;
  std::vector<Path> python_folders;  ///< Those of the interpreter's own DLLs.
  std::vector<Path> conda_folders;   ///< Which conda's Python searches too.

  /// `folder` may also be its site-packages, its python.exe, or the application that holds it.
  /// Unset if it is none.
  static std::optional<PythonEnvironment> at(const Path& folder);
  /// Throws Error if there is none.
  static PythonEnvironment active(const SearchSettings& settings);
};

}  // namespace wheelrepair
