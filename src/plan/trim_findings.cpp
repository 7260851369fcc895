// What `--drop`, `--slim` and `--require` would break, and where they have no effect.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "plan/plan.hpp"

namespace wheelrepair {
namespace {

/// Only the whole graph shows what an added DLL imports, or a family opens by name.
void check_dropped_binaries(const Graph& graph, const Notes& notes, Diagnostics& findings) {
  std::map<DllName, std::string> members;
  for (const MemberPtr& member : notes.dropped) {
    if (const BinaryFile* const file = member->as_binary())
      members.emplace(file->name, file->label);
  }
  for (NodeId id = 0; id < graph.reached().size(); ++id) {
    const Node& node = graph.nodes[id];
    const auto dropped = members.find(node.name);
    if (dropped == members.end() || !node.parent || node.is(NotFound::only_named) ||
        (!node.is(Supplier::machine) && !node.is(Supplier::nobody)))
      continue;
    findings.push_back(
        {codes::dropped_but_needed.error_if(!node.is(NotFound::sometimes_needed)), dropped->second,
         fmt::format("{} is to be dropped, but {}", dropped->second, graph.why_needed(id)),
         "narrow the pattern, or pass `--exclude` too if the target machine has it",
         graph.chain(id)});
  }
}

void check_require_options(const Graph& graph, const Strings& requirements, Diagnostics& findings) {
  Strings known;
  for (const KnownProject& one : graph.catalog->projects) known.push_back(one.name);
  for (const std::string& requirement : requirements) {
    const std::string name = required_name(requirement);
    const KnownProject* const project = graph.catalog->project_named(name);
    const std::string option = "--require " + requirement;
    if (!graph.dependencies.find(name)->project &&
        (project == nullptr || project->folder.empty())) {
      const auto meant = near_miss(name, known);
      findings.push_back(
          {codes::option_unused, option,
           fmt::format(
               "`{}` leaves it no DLL: the catalog lacks {}, and no copy with DLLs is installed",
               option, name),
           meant ? fmt::format("did you mean {}?", *meant)
                 : "install it in the active environment"});
      continue;
    }
    for (const Release& release : graph.built_with) {
      const std::string its = project == nullptr ? "" : project->release;
      if (!its.starts_with(release.toolkit->name + ' ') ||
          its == Release{release.toolkit, release.major}.text())
        continue;
      findings.push_back(
          {codes::mixed_cuda, option,
           fmt::format("{} is for {}, and the wheel was built with {}", name, its, release.text()),
           "`wheelrepair show --size` names the projects that fit"});
    }
  }
}

}  // namespace

Diagnostics check_trimming(const Planner& planner, const Graph& searched) {
  Diagnostics findings;
  check_dropped_binaries(searched, planner.notes, findings);
  check_require_options(searched, planner.settings.requirements, findings);
  return findings;
}

}  // namespace wheelrepair
