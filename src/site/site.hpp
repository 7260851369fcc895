// site-packages as it is, or will be, once pip has installed everything.
#pragma once

#include "site/project.hpp"

namespace wheelrepair {

/// It may hold several builds of a project, such as one for each Python. `find` says which of them
/// another is installed with.
class Site {
 public:
  explicit Site(std::shared_ptr<const Catalog> catalog) : catalog_(std::move(catalog)) {}

  [[nodiscard]] const std::shared_ptr<const Catalog>& catalog() const { return catalog_; }
  [[nodiscard]] std::vector<ProjectPtr> named(const std::string& name) const;
  /// The wheels of that name that the command names, and that one Python takes with `project`.
  [[nodiscard]] std::vector<ProjectPtr> fellows(const std::string& name,
                                                const Project& project) const;
  /// Null if none is at hand.
  [[nodiscard]] ProjectPtr find(const std::string& name, const Project& project) const;

  void add(ProjectPtr project);
  void replace(const ProjectPtr& old, ProjectPtr project);

 private:
  std::shared_ptr<const Catalog> catalog_;
  std::multimap<std::string, ProjectPtr> projects_;
};

/// Else `other` is only what this machine's environment happens to hold.
bool is_sure_neighbour(const Project& project, const Project& other);

/// The version in the wheel's file name, which may have a local part that METADATA lacks.
std::string version_in_name(const Project& project);
/// The same, before a repair gave it another.
std::string version_of_input(const Project& project);

}  // namespace wheelrepair
