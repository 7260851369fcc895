// Whether pip can meet the wheel's requirements, and gets the DLLs that are left to them.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

void check_against_set(const Site& site, const Project& project, const Requirement& requirement,
                       Diagnostics& findings) {
  const std::vector<ProjectPtr> others = site.fellows(requirement.name, project);
  const auto is_allowed = [&](const ProjectPtr& other) {
    return requirement.versions.allows(version_in_name(*other));
  };
  if (others.empty() || requirement.name == project.name || std::ranges::any_of(others, is_allowed))
    return;
  const auto pin = requirement.versions.pin();
  findings.push_back(
      {codes::unmet_requirement, requirement.name,
       fmt::format(
           "it requires {}{}, and the set has {} {}; pip would refuse the pair, or replace that",
           requirement.name, requirement.versions.text(), requirement.name,
           version_in_name(*others.front())),
       fmt::format("repair them together with `--set-version {}={}` and `--local-version LABEL`; "
                   "if they are not meant for each other, repair them apart",
                   requirement.name, pin ? pin->without_local().text() : "VERSION")});
}

/// By the catalog, for a project that is not at hand. Unset if the DLL will be there.
std::optional<Diagnostic> check_release(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  const Dependency& project = *node.dependency;
  const auto holds_it = [&](const KnownRelease* release) {
    return matches_any(release->dlls, node.name);
  };
  const KnownRelease* const newest = project.newest_release();
  const std::string required = project.name + project.versions.text();
  const auto report = [&](bool is_error, const std::string& what, std::string hint) {
    Diagnostic finding =
        about_file(graph, id, codes::missing_dll.error_if(is_error),
                   fmt::format("{} is left to {}, {}", node.name, required, what), std::move(hint));
    finding.unusual_need = finding.message;
    return finding;
  };
  const std::string unpin =
      fmt::format("repair the original wheel with `--require {}` and no version, or bundle the DLL",
                  project.name);
  if (newest == nullptr) return report(true, "which is not published for Windows", unpin);
  if (std::ranges::none_of(project.releases, holds_it))
    return report(true, "which has no such DLL", unpin);
  if (!holds_it(newest)) return report(false, "whose newest release has no such DLL", unpin);
  const auto borrowed = graph.loader.borrowed().find(node.name);
  if (borrowed == graph.loader.borrowed().end() ||
      matches_any(borrowed->second.places(), in_folder(newest->folder, node.name)))
    return std::nullopt;
  return report(true, "which keeps it in " + newest->folder + ", where the wheel does not look",
                "repair the original wheel again");
}

}  // namespace

Diagnostics check_requirements(const Site& site, const Graph& graph) {
  Diagnostics findings;
  const Project& project = *graph.project;
  for (const Requirement& requirement : project.requirements) {
    if (!project.companions.contains(requirement.name) &&
        project.installers.always_need(requirement))
      check_against_set(site, project, requirement, findings);
  }
  for (const NodeId id : graph.select(&Node::needs_snippet)) {
    const Dependency& other = *graph.nodes[id].dependency;
    if (other.project || other.releases.empty()) continue;
    if (auto finding = check_release(graph, id)) findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace wheelrepair
