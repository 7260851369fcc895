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

struct SearchFolder {
  enum class Kind : std::uint8_t { add_path, root_flag, discovered, windows };

  Path path;
  Path root;          ///< Of the installation that it is part of.
  std::string label;  ///< What led here: "CUDA_PATH", "--add-path", "PATH".
  Kind kind = Kind::discovered;
  std::optional<Toolkit> cuda;
  std::map<std::string, std::string> files;  ///< From the name in lower case to its spelling.

  /// Fills `files` with those that match `only`, or with all if that is empty.
  void list_files(const Strings& only);
  [[nodiscard]] bool is_explicit() const { return kind <= Kind::root_flag; }
  [[nodiscard]] std::optional<Path> find(std::string_view name) const;
};

struct Locations {
  std::vector<SearchFolder> folders;
  Strings unusable_flags;  ///< Such as "--cuda-root DIR", where DIR holds no DLL folder.
};

/// `wanted` is the toolkit that the wheel was built with, if that is known.
Locations find_locations(const Options& options, Arch arch, std::optional<Toolkit> wanted);

/// The usable entries of PATH.
std::vector<Path> path_folders(const Environment& environment);

}  // namespace wheelrepair
