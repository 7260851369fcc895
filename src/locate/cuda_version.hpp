// Which CUDA a folder belongs to. Toolkits share DLL names, so a DLL's name cannot tell.
#pragma once

#include <optional>
#include <vector>

#include "base/file.hpp"
#include "catalog/catalog.hpp"

namespace wheelrepair {

/// Of the installation at `root`, whose DLLs are in `folders`. The version files and the name of
/// `root` count only if it `is_toolkit`: any program may have a version.txt.
std::optional<Toolkit> installed_cuda(const Path& root, const std::vector<Path>& folders,
                                      bool is_toolkit);

/// The major version in cuDNN's `bin/12.6` or `..._cuda11-archive/bin`.
std::optional<Toolkit> cuda_in_path(const Path& folder);

/// From CUDA_PATH_V11_8 or CUDA_PATH_V118.
std::optional<Toolkit> version_in_variable(std::string_view name);

}  // namespace wheelrepair
