// From the targets of a command to a Site.
#pragma once

#include "api/settings.hpp"
#include "site/scan.hpp"
#include "site/site.hpp"

namespace wheelrepair {

struct Target {
  Path path;
  ProjectPtr project;          ///< As it was read. Null if it could not be.
  std::optional<Error> error;  ///< Why it could not be read, or planned.

  /// Runs `work` unless there is an error already, and keeps any Error from it.
  void attempt(const std::function<void()>& work);
  /// Throws that error, if there is one.
  void require_no_error() const;
};

struct Scanned {
  Site site;  ///< With the targets, and the projects at hand that are installed with them.
  std::vector<Target> targets;
};

/// With a `machine`, the paths of its installations are looked for in the binaries.
Scanned scan_targets(const std::vector<Path>& paths, const Settings& settings, ScanDepth depth,
                     BuildMachine* machine = nullptr);

/// Adds to the Site the companion wheels beside the targets, and the installed projects that they
/// depend on, directly or not. What cannot be read is left out.
void add_neighbours(Site& site, const std::vector<ProjectPtr>& targets, const Settings& settings);

/// Reads its Python again, if that may look for their files: PyQt5 registers a folder only if that
/// holds a DLL of PyQt5-Qt5.
void read_beside_requirements(Site& site, ProjectPtr& project);

/// What the options say of the wheel, on top of what its manifest does.
ProjectPtr with_premises(const Project& project, const Manifest& given);

}  // namespace wheelrepair
