#include "site/site.hpp"

namespace wheelrepair {

std::vector<ProjectPtr> Site::named(const std::string& name) const {
  std::vector<ProjectPtr> all;
  for (auto [entry, last] = projects_.equal_range(name); entry != last; ++entry)
    all.push_back(entry->second);
  return all;
}

std::vector<ProjectPtr> Site::fellows(const std::string& name, const Project& project) const {
  std::vector<ProjectPtr> all = named(name);
  std::erase_if(all, [&](const ProjectPtr& other) {
    return !project.is_wheel() || !other->is_wheel() ||
           other->standing == Project::Standing::neighbour || !other->tags.fits_with(project.tags);
  });
  return all;
}

ProjectPtr Site::find(const std::string& name, const Project& project) const {
  std::vector<ProjectPtr> all = named(name);
  const auto companion = project.companions.find(name);
  std::erase_if(all, [&](const ProjectPtr& other) {
    if (companion != project.companions.end() && project.is_wheel())
      return !other->is_wheel() || version_in_name(*other) != companion->second;
    return other->standing != Project::Standing::neighbour && !other->tags.fits_with(project.tags);
  });
  if (all.size() < 2) return all.empty() ? nullptr : all.front();
  // With torch+cpu and torch+cu118 in one command, an extension's pin says which is its own.
  const VersionRange range = project.required_versions(name);
  return std::ranges::min(all, {}, [&](const ProjectPtr& other) {
    const bool is_allowed = other->is_wheel() ? range.allows(version_in_name(*other)) ||
                                                    range.allows(version_of_input(*other))
                                              : range.allows(other->version);
    return std::tuple(other->standing == Project::Standing::neighbour,
                      !is_sure_neighbour(project, *other), !is_allowed);
  });
}

void Site::add(ProjectPtr project) {
  const std::string name = project->name;
  projects_.emplace(name, std::move(project));
}

void Site::replace(const ProjectPtr& old, ProjectPtr project) {
  for (auto [entry, last] = projects_.equal_range(old->name); entry != last; ++entry) {
    if (entry->second != old) continue;
    entry->second = std::move(project);
    return;
  }
}

bool is_sure_neighbour(const Project& project, const Project& other) {
  return other.standing != Project::Standing::neighbour || other.is_wheel() ||
         (!project.is_wheel() && project.path.parent_path() == other.path.parent_path());
}

std::string version_in_name(const Project& project) {
  return WheelName::parse(project.wheel_name).version;
}

std::string version_of_input(const Project& project) {
  return WheelName::parse(file_name(project.path)).version;
}

}  // namespace wheelrepair
