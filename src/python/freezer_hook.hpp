// The files by which PyInstaller learns of DLLs that no import table names.
#pragma once

#include "base/text.hpp"

namespace wheelrepair::python {

/// PyInstaller runs one hook for each module, and torch has one already. So ours belongs to a
/// module of its own, which the snippet seems to import.
struct FreezerHook {
  std::string project;  ///< Canonical.
  Strings patterns;     ///< Its files to take along, from site-packages on.
  Strings lenders;      ///< The projects whose DLLs are all taken along.

  [[nodiscard]] std::string folder() const;
  [[nodiscard]] std::string module() const;
  /// Each one's path, and its text.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> files() const;
  /// entry_points.txt with the hook's folder. A folder that the project names itself stays in use.
  [[nodiscard]] std::string added_to_entry_points(std::string_view text) const;
};

/// Whether it is one of those files, which name DLLs and load none.
bool is_freezer_hook(std::string_view source);

}  // namespace wheelrepair::python
