// The folders in which DLLs are looked for, in order. docs/search-order.md describes them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/paths.hpp"
#include "catalog/catalog.hpp"

namespace wheelrepair {

/// What the user and the machine say about where DLLs are.
struct SearchSettings {
  Environment environment;
  std::vector<Path> add_path;
  std::map<std::string, std::vector<Path>> roots;  ///< By a location's flag.

  [[nodiscard]] std::vector<Path> roots_for(const std::string& flag) const {
    return roots.contains(flag) ? roots.at(flag) : std::vector<Path>();
  }
};

struct SearchFolder {
  enum class Kind : std::uint8_t {
    add_path,
    build_variable,
    root_flag,
    discovered,
    on_path,
    windows
  };

  Path path;
  Path root;          ///< Of the installation that it is part of.
  std::string label;  ///< What led here: "MKLROOT", "--add-path", "PATH".
  Kind kind = Kind::discovered;
  Releases releases;
  std::map<std::string, std::string> files;  ///< From the name in lower case to its spelling.

  bool is_in_windows = false;  ///< Even if `--add-path` names it.

  [[nodiscard]] bool is_explicit() const {
    return kind == Kind::add_path || kind == Kind::root_flag;
  }
  [[nodiscard]] std::optional<Path> find(std::string_view name) const;
};

struct Locations {
  std::vector<SearchFolder> folders;
  std::vector<std::pair<std::string, std::string>> unusable_flags;  ///< With its value, and why.
  Strings absences;  ///< The usual places that are not there.

  /// The installations that hold DLLs, as a binary would write their paths.
  [[nodiscard]] Strings installations() const;
};

/// `wanted` is what the wheel was built with, as far as that is known.
Locations find_locations(const Catalog& catalog, const SearchSettings& settings, Arch arch,
                         const Releases& wanted, const Listings& disk = {});

/// The keys of its pyvenv.cfg, if it has one.
std::map<std::string, std::string> read_venv_settings(const Path& prefix);
/// The Python installations and environments that may be in use with this site-packages.
std::vector<Path> python_prefixes(const Path& site, const SearchSettings& settings);
/// That site, unless it is empty, and the site-packages of those Pythons.
std::vector<Path> site_folders(const Path& site, const SearchSettings& settings);

/// The folders whose DLLs may get into a process of those Pythons.
Locations find_rival_locations(const Catalog& catalog, const SearchSettings& settings,
                               const Path& site);

}  // namespace wheelrepair
