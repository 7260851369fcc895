// The folder of a package index, and what may be written into it.
#pragma once

#include "report/package_index.hpp"

namespace wheelrepair {

struct IndexSettings {
  Path folder;
  std::string base_url;  ///< With its last slash. Empty if the wheels go into the folder.
  bool force = false;
};

/// Empty if the folder has none. Throws Error if it is damaged, or another tool's.
PackageIndex open_index(const Path& folder);

/// Waits for any other run, and returns how many wheels got a new link. Throws Error, before it
/// writes anything, if a listed wheel or a page of someone else's would be replaced.
std::size_t add_to_index(const std::vector<ReleasedWheel>& wheels, const IndexSettings& settings);

}  // namespace wheelrepair
