// The projects that are installed with one, as far as they may hold its DLLs: an extension's torch,
// a companion wheel, NVIDIA's cuBLAS, or any other that it requires, directly or not. "Another
// project has this DLL" is decided only here.
#pragma once

#include "site/site.hpp"

namespace wheelrepair {

struct Dependency {
  std::string name;                    ///< Canonical.
  ProjectPtr project;                  ///< Null unless it is at hand, with a binary that can load.
  std::vector<ProjectPtr> companions;  ///< Those of `project`, whose DLLs count as its own.
  std::map<DllName, const BinaryFile*> dlls;  ///< Those of both that others may use.

  bool is_certain = false;    ///< Else `project` is only what this environment happens to hold.
  bool is_companion = false;  ///< Of the project that depends on it.
  bool is_extended = false;   ///< The catalog knows the DLLs that it offers to extensions.
  bool is_required = false;   ///< By `--require`, which leaves it all of its DLLs.
  bool is_indirect = false;   ///< Only another dependency requires it.
  /// Patterns of DLLs that are its by name, and that it or the wheel's own code loads.
  Strings loaded_dlls;

  const KnownProject* known = nullptr;  ///< In the catalog.
  VersionRange versions;                ///< What the requirements on it allow.
  /// The catalog's within those, the oldest first.
  std::vector<const KnownRelease*> releases;

  /// The one of those that pip would take. May be null.
  [[nodiscard]] const KnownRelease* newest_release() const;
  /// Null unless it is at hand, and has the DLL.
  [[nodiscard]] const BinaryFile* find(const DllName& dll) const;
  [[nodiscard]] bool loads_all_on_import() const { return project && project->layout.own_folder; }
  /// For a message: the wheel or folder that is at hand.
  [[nodiscard]] std::string source() const { return to_text(project->path); }
  /// Where a snippet is to look for the DLL, if the project has it or `is_required`.
  [[nodiscard]] python::Borrowed place_of(const std::string& dll) const;
  /// Whether it is at hand, and has the DLL, but not where a snippet looks.
  [[nodiscard]] bool has_elsewhere(const python::Borrowed& dll) const;
};

class Dependencies {
 public:
  Dependencies() = default;
  /// `loader` has the project's snippets.
  Dependencies(const Site& site, const Project& project, const LoaderModel& loader);

  [[nodiscard]] const std::vector<const Dependency*>& all() const { return in_order_; }
  [[nodiscard]] const Dependency* find(const std::string& name) const;

  // Each of these may be null.
  /// The one that a snippet loads the DLL from, or whose it is by name.
  [[nodiscard]] const Dependency* owner_of(std::string_view dll) const;
  /// The one that `--require` leaves it to.
  [[nodiscard]] const Dependency* required_for(std::string_view dll) const;
  /// Those at hand that just have the DLL.
  [[nodiscard]] std::vector<const Dependency*> holders_of(std::string_view dll) const;

 private:
  class Builder;

  /// Copies share them, so that a node's pointer holds in every copy of its graph.
  std::map<std::string, std::shared_ptr<Dependency>> by_name_;
  std::vector<const Dependency*> in_order_;
  std::vector<const Dependency*> in_catalog_;
  std::map<DllName, const Dependency*> in_snippets_;
  std::multimap<DllName, const Dependency*> at_hand_;
};

/// The names of those that the project needs no other's word for, whether they are at hand or not.
Strings direct_dependencies(const Catalog& catalog, const Project& project);
/// Whether the catalog knows the DLLs that `name` offers to extensions, and the project is one.
bool extends(const Catalog& catalog, const Project& project, const std::string& name);

}  // namespace wheelrepair
