// The project that a folder on the command line stands for.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/system.hpp"
#include "wheel/owners.hpp"

namespace wheelrepair {

/// In a package folder while it is repaired. The project's name follows, except in format 1.
constexpr std::string_view kStagingFolder = ".wheelrepair-staging";

/// An installed project, or a package in a source tree.
struct InstalledProject {
  std::shared_ptr<const Owners> owners;  ///< An environment's projects share it.
  std::string top;        ///< The folder of the site that is, or holds, the one named.
  std::string dist_info;  ///< Empty if it has no RECORD.
  std::string name;       ///< Canonical.
  const Owners& site = *owners;

  /// Throws Error for a folder that holds packages or wheels, or belongs to several projects.
  static std::shared_ptr<const InstalledProject> find(const Path& folder);
  /// Those that have a DLL or a module, whether a RECORD lists it or not.
  static std::vector<std::shared_ptr<const InstalledProject>> all_with_binaries(const Path& folder);

  [[nodiscard]] Path folder() const { return site.folder() / to_path(top); }
  [[nodiscard]] std::optional<std::string> other_owner(std::string_view path) const {
    return site.other_owner(path, name);
  }
  /// Whether another project has the folder's `__init__` or, if none has one, files in it.
  [[nodiscard]] bool shares_folder(std::string_view path) const;

  [[nodiscard]] Path staging_folder() const;
  /// Those of this project that are there, in whichever of its packages.
  [[nodiscard]] std::vector<Path> staging_folders_left() const;
};

/// The staging folders of format 1 in `folder` and those above it. A kill could leave those without
/// the RECORD or `__init__.py` by which the project is found.
std::vector<Path> format_1_staging_folders(const Path& folder);

}  // namespace wheelrepair
