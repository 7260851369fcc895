// Whether pip can meet the wheel's requirements, and gets the DLLs that are left to them.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

/// Only a warning in a repair: the other wheel may not be the one that it is meant for.
void check_against_set(const Analysis& analysis, const Requirement& requirement,
                       Diagnostics& findings) {
  const auto [first, last] = analysis.versions.others.equal_range(requirement.name);
  const auto is_allowed = [&](const auto& other) {
    return requirement.versions.allows(other.second.after);
  };
  if (first == last || std::any_of(first, last, is_allowed) ||
      analysis.versions.follow(requirement))
    return;
  const auto pin = requirement.versions.pin();
  findings.push_back(
      {codes::unmet_requirement.error_if(!analysis.searched && !analysis.is_left_alone),
       requirement.name,
       fmt::format(
           "it requires {}{}, and the set has {} {}; pip would refuse the pair, or replace that",
           requirement.name, requirement.versions.text(), requirement.name, first->second.after),
       fmt::format("repair them together with `--set-version {}={}` and `--local-version LABEL`",
                   requirement.name, pin ? pin->without_local().text() : "VERSION")});
}

void check_against_own(const Analysis& analysis, const Requirement& added, Diagnostics& findings) {
  if (!analysis.inventory.installers.always_need(added)) {
    findings.push_back({codes::unmet_requirement, added.name,
                        fmt::format("pip would not always install {} with this wheel: {}",
                                    added.name, added.marker_text),
                        "leave the marker out of `--require`"});
  }
  const VersionRange all = allowed_versions(analysis, analysis.trim.requirements, added.name);
  if (all.overlaps({}) || has_subject(findings, added.name)) return;
  findings.push_back(
      {codes::unmet_requirement, added.name,
       fmt::format("no version of {} is {}, as the wheel and `--require` together ask", added.name,
                   all.text()),
       fmt::format("pass `--require {}` alone, to keep the wheel's own range", added.name)});
}

/// By the catalog, for a project that is not at hand. Unset if the DLL will be there.
std::optional<Diagnostic> check_release(const Analysis& analysis, NodeId id) {
  const Node& node = analysis.graph.nodes[id];
  const Project& project = *node.loan()->project;
  const auto holds_it = [&](const KnownRelease* release) {
    return matches_any(release->dlls, node.name);
  };
  const KnownRelease* const newest = project.newest_release();
  const std::string required = project.name + project.versions.text();
  const auto report = [&](bool is_error, const std::string& what, std::string hint) {
    Diagnostic finding =
        about_file(analysis.graph, id, codes::missing_dll.error_if(is_error),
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
  if (has(node.loan()->folders(), newest->folder)) return std::nullopt;
  return report(true, "which keeps it in " + newest->folder + ", where the wheel does not look",
                "repair the original wheel again");
}

}  // namespace

Diagnostics check_requirements(const Analysis& analysis) {
  Diagnostics findings;
  const Inventory& inventory = analysis.inventory;
  for (const Requirement& requirement : inventory.requirements) {
    if (!inventory.companions.contains(requirement.name) &&
        inventory.installers.always_need(requirement))
      check_against_set(analysis, requirement, findings);
  }
  for (const std::string& text : analysis.trim.requirements) {
    const Requirement added = Requirement::parse(text).value_or(Requirement());
    check_against_own(analysis, added, findings);
    if (!has_subject(findings, added.name)) check_against_set(analysis, added, findings);
  }
  for (const NodeId id : analysis.graph.select(std::mem_fn(&Node::loan))) {
    const Loan& loan = *analysis.graph.nodes[id].loan();
    if (!loan.path || loan.project->files || loan.project->releases.empty()) continue;
    if (auto finding = check_release(analysis, id)) findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace wheelrepair
