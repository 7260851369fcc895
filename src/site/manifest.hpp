// `.dist-info/WHEELREPAIR`: what a repair was told, and each file's Origin. It holds no path of the
// build machine. Its format is a promise: see docs/output.md.
#pragma once

#include <set>

#include "base/text.hpp"

namespace wheelrepair {

struct Project;

/// What holds for a project beyond what its files show.
struct Manifest {
  Strings excluded;                 ///< Patterns of the DLLs that the target machine has.
  Strings included;                 ///< DLLs that the package opens by name.
  Strings assumed;                  ///< DLLs that the build machine had only in its Windows folder.
  std::set<std::string> required;   ///< The projects that `--require` left their DLLs to.
  std::set<std::string> suppliers;  ///< Indirect requirements from which the snippet loads DLLs.
  bool analyses_libraries = false;
  bool analyses_programs = false;
};

/// A source tree has no .dist-info, so its package holds the manifest.
std::string manifest_path(const Project& project);
/// Empty if there is nothing to say.
std::string format_manifest(const Project& project);
/// Sets `project.manifest` and its members' origins, whichever release repaired it.
void read_manifest(Project& project);

}  // namespace wheelrepair
