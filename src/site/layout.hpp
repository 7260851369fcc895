#pragma once

#include "site/project.hpp"

namespace wheelrepair {

/// `lib_dir` is empty unless the user names a package's folder for DLLs. A project that lacks it
/// gets its usual layout.
Layout choose_layout(const Catalog& catalog, const Project& project, const std::string& lib_dir,
                     const std::string& libs_suffix);

}  // namespace wheelrepair
