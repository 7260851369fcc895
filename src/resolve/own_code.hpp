// What the wheel's own Python does, applied to its binaries.
#pragma once

#include "python/actions.hpp"
#include "wheel/inventory.hpp"

namespace wheelrepair {

enum class CodeExtent : std::uint8_t {
  top_packages,  ///< Their `__init__.py` alone. Following all of torch's imports takes two seconds.
  imported,      ///< The files that imports run, and those that handle DLLs.
  every_file,
};

/// What loads a binary is taken to open the DLLs beside it that it imports.
python::OwnCode read_own_code(const Inventory& inventory, CodeExtent extent,
                              const std::set<std::size_t>& left_out = {});

/// Whether the action says which file it means, and this is it.
bool is_about(const python::Action& action, const BinaryFile& file);

/// The DLLs that Python code opens by their paths, or may, each with the line that does.
std::map<const BinaryFile*, std::string> opened_by_path(const Inventory& inventory,
                                                        const python::OwnCode& code);

}  // namespace wheelrepair
