// What a project's own Python does, applied to its binaries.
#pragma once

#include "site/project.hpp"

namespace wheelrepair {

enum class CodeExtent : std::uint8_t {
  top_packages,  ///< Their `__init__.py` alone.
  about_dlls,    ///< Those, and the files that handle or name DLLs.
  imported,      ///< The files that imports run, and those that handle DLLs.
  every_file,
};

/// A package that the catalog knows loads its DLLs from its `__init__.py`, and following all of
/// torch's imports takes two seconds.
CodeExtent usual_extent(const Project& project);

/// What loads a binary is taken to open the DLLs beside it that it imports.
python::OwnCode read_own_code(const Project& project, CodeExtent extent);
/// What `scan` would find in a project that a repair has changed.
python::OwnCode reread_own_code(const Project& project, bool snippet_may_be_late);

/// Whether the package cannot be imported without the binary.
bool is_vital(const Project& project, const BinaryFile& file);
/// Whether the package cannot be imported without a file or folder of its own, and lacks it.
bool is_unmet(const Project& project, const python::Action& action);

/// Whether the action says which file it means, and this is it.
bool is_about(const python::Action& action, const BinaryFile& file);

/// The DLLs that Python code opens by their paths, or may, each with the line that does. It looks
/// at as much of the code as the scan did.
std::map<const BinaryFile*, std::string> opened_by_path(const Project& project);

}  // namespace wheelrepair
