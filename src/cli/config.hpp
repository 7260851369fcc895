// Options in a file: `[tool.wheelrepair]` of pyproject.toml, or `--config FILE`.
#pragma once

#include "base/paths.hpp"

namespace wheelrepair {

struct Config {
  struct Entry {
    std::string key;  ///< A long option, without its dashes.
    Strings values;
    bool is_list = false;
    std::optional<bool> flag;  ///< Set for true and false, which have no values.
    std::string place;         ///< "pyproject.toml, line 3"
  };

  Path file;
  bool is_named = false;  ///< Else it was only found in the current folder.
  std::vector<Entry> entries;

  /// A relative path in the file starts at the file's folder.
  [[nodiscard]] std::string from_its_folder(const std::string& paths, bool is_list = false) const;
};

/// Throws UsageError.
Config read_config(const std::optional<Path>& named);

}  // namespace wheelrepair
