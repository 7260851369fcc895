// `--local-version` and `--set-version`.
#include <fmt/format.h>

#include "plan/edits.hpp"
#include "python/tokens.hpp"

namespace wheelrepair {
namespace {

std::string new_version(const Project& project, const VersionSettings& versions) {
  const std::string version = version_of_input(project);
  return project.standing == Project::Standing::target ? versions.relabel(project.name, version)
                                                       : version;
}

/// What a pin on a target that gets a new version becomes. Any other requirement stays.
std::string follow_pin(const Planner& planner, const Project& project, const std::string& text) {
  const auto requirement = Requirement::parse(text);
  if (!requirement || !requirement->versions.pin()) return text;
  for (const ProjectPtr& other : planner.site.fellows(requirement->name, project)) {
    const std::string before = version_of_input(*other);
    const std::string after = new_version(*other, planner.settings.versions);
    if (after != before &&
        (requirement->versions.allows(before) || requirement->versions.allows(after)))
      return requirement->with_versions("==" + after);
  }
  return text;
}

void restate_version(const StatedVersion& stated, const std::string& version, Project& project) {
  const Member* const member = project.find(stated.file);
  if (member == nullptr) return;
  std::string source = member->text();
  const auto token = python::assigned_token(source, stated.variable);
  if (!token || token->kind != python::Token::Kind::string) return;
  source.replace(static_cast<std::size_t>(token->text.data() - source.data()), token->text.size(),
                 "'" + version + "'");
  put_python(project, std::string(member->path), std::move(source));
}

/// `.dist-info` and `.data` are named for the version.
std::string relabelled_path(const Project& project, const std::string& version,
                            const std::string& member) {
  const std::string top = member.substr(0, member.find('/'));
  if (top != project.dist_info && (!top.ends_with(".data") || !has(top, '-'))) return member;
  return fmt::format("{}-{}{}", project.distribution, version, member.substr(top.rfind('.')));
}

void move_members(const Project& project, const std::string& version, Project& next) {
  for (const auto& [key, member] : project.members) {
    const std::string path = relabelled_path(project, version, member->path);
    const std::string copy_of = member->is_copy() ? member->origin->copy_of : "";
    if (path == member->path && relabelled_path(project, version, copy_of) == copy_of) continue;
    const std::shared_ptr<Member> moved = member->clone();
    moved->path = path;
    if (member->is_copy()) {
      Origin origin = *member->origin;
      origin.copy_of = relabelled_path(project, version, copy_of);
      moved->origin = std::make_shared<const Origin>(std::move(origin));
    }
    next.remove(member->path);
    next.insert(moved);
  }
  next.dist_info = relabelled_path(project, version, project.dist_info);
  next.wheel_name = WheelName::with_version(project.wheel_name, version);
}

}  // namespace

ProjectPtr relabel(Planner& planner, const ProjectPtr& project) {
  const VersionSettings& versions = planner.settings.versions;
  if (versions.local.empty() && versions.public_versions.empty()) return project;
  const std::string version = new_version(*project, versions);
  const bool changes = version != version_of_input(*project);
  if (!changes && project->requirements.empty()) return project;
  Project next = *project;
  if (changes) {
    move_members(*project, version, next);
    for (const StatedVersion& stated : planner.site.catalog()->stated_versions)
      restate_version(stated, version, next);
  }
  edit_metadata(next, [&](const std::string& old) {
    const std::string text = edit_headers(
        old, "Version", [&](const std::string& stated) { return changes ? version : stated; });
    return edit_headers(text, "Requires-Dist", [&](const std::string& requirement) {
      return follow_pin(planner, *project, requirement);
    });
  });
  return share(std::move(next));
}

}  // namespace wheelrepair
