// From a wheel, a folder or an installed RECORD to a Project. `open` lists it, and `scan` reads it.
#pragma once

#include "base/progress.hpp"
#include "site/own_code.hpp"

namespace wheelrepair {

/// Lists the members and reads the metadata. Throws Error if this is no sound wheel or package.
Project open_project(const Path& path);
/// With the DLLs that its RECORD lists outside site-packages, which are only to be read.
Project open_in_environment(const std::shared_ptr<const InstalledProject>& installed);
/// Only the DLLs that its RECORD lists, wherever they are, and with those its modules.
Project open_installed(const Path& dist_info);
/// The same for members that the caller has put there.
void read_dist_info(Project& project);

struct ScanDepth {
  bool verify = false;             ///< Read every member to its end, check its CRC and hash it.
  bool signatures = false;         ///< With `verify`: also hash what signatures cover.
  bool mentions = false;           ///< Look for DLL names in binaries' data.
  bool all_python = false;         ///< Even where `usual_extent` does without.
  bool goes_by_names = false;      ///< Open no file to see whether it is a binary after all.
  Strings local_folders;           ///< Look for paths in these too.
  std::optional<CodeExtent> code;  ///< In place of `usual_extent`.
};

/// Reads the members, each in one pass, on all threads. The project must have its layout.
Project scan(Project project, const Catalog& catalog, const ScanDepth& depth,
             const Workers& workers);

}  // namespace wheelrepair
