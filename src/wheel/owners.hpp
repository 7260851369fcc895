// Which installed project has which file, in a folder such as site-packages.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/text.hpp"

namespace wheelrepair {

/// Paths are relative to the site, in any letter case. Each answer lists metadata folders, such as
/// "torch-2.7.1.dist-info".
class Owners {
 public:
  /// Reads every RECORD, and the `installed-files.txt` of older installers.
  explicit Owners(Path folder);

  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] Strings owners_of_file(std::string_view path) const;
  /// Those that have the folder's `__init__`, else all that have files in it.
  [[nodiscard]] Strings owners_of_folder(std::string_view path) const;
  [[nodiscard]] Strings with_binaries_in(std::string_view path) const;
  /// Those that have a DLL of this name, anywhere.
  [[nodiscard]] Strings owners_of_dll(std::string_view name) const;
  /// Each that has a DLL or a module, with the first package that holds one; or else with itself.
  [[nodiscard]] const std::map<std::string, std::string>& with_binaries() const { return tops_; }
  /// A file or folder at the top of the site, in its own letter case.
  [[nodiscard]] std::optional<std::string> spelling_of(std::string_view name) const;
  /// A project other than `project` that has this file, or the one that a linked folder leads to.
  [[nodiscard]] std::optional<std::string> other_owner(std::string_view path,
                                                       std::string_view project) const;

 private:
  void add_file(const std::string& path);
  [[nodiscard]] Strings look_up(std::string_view key) const;

  Path folder_;
  Path real_folder_;
  Strings projects_;
  std::map<std::string, std::string> tops_;
  std::map<std::string, std::string> spellings_;  ///< By the name in lower case.
  /// Each key's hash, with its project. A RECORD may have millions of rows, so no text is kept.
  std::vector<std::pair<std::size_t, std::size_t>> index_;
  std::size_t sorted_size_ = 0;
};

/// "torch" for "Torch-2.7.1.dist-info".
std::string project_of(std::string_view metadata_folder);

}  // namespace wheelrepair
