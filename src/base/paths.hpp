// Paths and lists as users write them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "wheelrepair/wheelrepair.hpp"

namespace wheelrepair {

/// Drops quotes, outer spaces and a trailing separator, and takes either kind of slash.
Path clean_path(std::string_view text);
/// The items of PATH or of a list option; a separator inside double quotes is text.
Strings split_list(std::string_view text);
/// A variable's value, whatever the case of its name; empty if unset.
std::string variable(const Environment& environment, std::string_view name);

bool is_folder(const Path& path);
/// Empty if the folder cannot be read.
std::vector<FolderEntry> list_folder(const Path& folder);
/// `path` from `folder` on, with forward slashes, if it is that folder or lies in it.
std::optional<std::string> path_below(const Path& folder, const Path& path);
std::string file_name(const Path& path);
/// What exists at `pattern` below `root`, highest version first. Letter case is ignored.
std::vector<Path> glob(const Path& root, std::string_view pattern);
std::vector<Path> glob(const Path& root, const Strings& patterns);
/// Expands `*` and `?` in any part of a path, as cmd.exe does not. Sorted.
std::vector<Path> expand_wildcards(const Path& pattern);

std::vector<Path> programs_on_path(const Environment& environment, const Strings& names);
/// What a program's name may stand for: it may lack ".exe", and if it has no folder, be on PATH.
std::vector<Path> programs_named(const Path& named, const Environment& environment);

/// `list_folder` and `glob` for many questions about the same folders: each is read only once.
class Listings {
 public:
  [[nodiscard]] const std::vector<FolderEntry>& list(const Path& folder) const;
  [[nodiscard]] std::vector<Path> glob(const Path& root, std::string_view pattern) const;
  [[nodiscard]] std::vector<Path> glob(const Path& root, const Strings& patterns) const;

 private:
  mutable std::map<Path, std::vector<FolderEntry>> entries_;
};

/// What lies below a folder, by relative path. Links are followed.
struct Tree {
  struct Gap {
    std::string path;
    std::string reason;
    bool hides_files = false;  ///< Else it is a link that leads nowhere new.
  };

  Strings files;  ///< Sorted.
  std::vector<Gap> gaps;
};

Tree list_tree(const Path& folder);

}  // namespace wheelrepair
