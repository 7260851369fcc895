#pragma once

#include <string>

#include "wheel/inventory.hpp"

namespace wheelrepair {

/// Where DLLs go, and who makes them loadable.
struct Layout {
  /// The package loads every DLL in `folder` itself, as torch does. Otherwise the snippet does.
  bool own_folder = false;
  std::string folder;  ///< Relative to site-packages.
  bool mangle = false;

  [[nodiscard]] bool is_own_folder(std::string_view site_folder) const {
    return own_folder && iequals(site_folder, folder);
  }
};

Layout choose_layout(const Inventory& inventory, const Options& options);

}  // namespace wheelrepair
