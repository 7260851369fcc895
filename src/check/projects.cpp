// What the wheel leaves to other projects.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

/// With none at hand, they may well lie elsewhere. With some, the set is incomplete.
void check_companion_wheels(const Analysis& analysis, Diagnostics& findings) {
  const auto& companions = analysis.inventory.companions;
  const bool has_any = std::ranges::any_of(companions, [&](const auto& companion) {
    return analysis.projects.find(companion.first)->files != nullptr;
  });
  for (const auto& [project, version] : companions) {
    if (analysis.projects.find(project)->files) continue;
    findings.push_back({codes::missing_wheel.error_if(has_any || analysis.inventory.project),
                        project,
                        fmt::format("the companion wheel {}=={} is not at hand", project, version),
                        "keep it beside the main wheel, and publish and install them together"});
  }
}

}  // namespace

Diagnostics check_projects(const Analysis& analysis) {
  Diagnostics findings;
  const Graph& graph = analysis.graph;
  std::map<std::string, Strings> unchecked;
  Strings undeclared;
  for (const NodeId id : graph.select(std::mem_fn(&Node::loan))) {
    const Node& node = graph.nodes[id];
    const Loan& loan = *node.loan();
    const std::string& project = loan.project->name;
    const ProjectFiles* const files = loan.project->files.get();
    if (files != nullptr && loan.project->find(node.name) == nullptr) {
      findings.push_back(about_file(
          graph, id, unless_presumed(analysis, id, codes::missing_dll.error_if(files->is_certain)),
          fmt::format("{} is left to {}, but {} lacks it", node.name, project, files->source),
          fmt::format("use the {} that this wheel was built and repaired with", project)));
      findings.back().unusual_need = findings.back().message;
    } else if (files != nullptr && loan.path && !files->loads_itself &&
               std::ranges::none_of(loan.places(), [&](const std::string& place) {
                 return files->paths.contains(place);
               })) {
      findings.push_back(about_file(
          graph, id, codes::unreachable_dll.error_if(files->is_certain),
          fmt::format("the wheel looks for {}, but {} has it as {}", join(loan.places(), " or "),
                      files->source, loan.project->find(node.name)->label),
          fmt::format("repair the original wheel again, with that of {} in the same command",
                      project)));
    } else if (loan.path && node.in_python && !loan.project->loads_itself() &&
               !analysis.plan.loader.preloads(node.name)) {
      findings.push_back(about_file(
          graph, id, unless_presumed(analysis, id, codes::unreachable_dll),
          fmt::format("{} is in {}, but nothing registers its folder there (error 126)", node.name,
                      project),
          loan.is_offer
              ? fmt::format("run `wheelrepair repair` on this wheel and that of {} together",
                            project)
              : "no Python code of the wheel runs first; leave out `--require`, so that it is "
                "bundled"));
    } else if (files == nullptr && !loan.project->is_companion) {
      unchecked[project].push_back(node.name);
    }
    const bool is_provided = node.family != nullptr && node.family->role == Role::provided;
    if (!is_provided || analysis.inventory.required_projects.contains(project) ||
        has(undeclared, project))
      continue;
    undeclared.push_back(project);
    findings.push_back(about_file(
        graph, id, codes::undeclared_dependency,
        fmt::format("{} is left to {}, which the wheel does not require", node.name, project),
        fmt::format("add {0} to the project's dependencies, and import {0} before this module",
                    project)));
  }
  for (const auto& [project, dlls] : unchecked) {
    findings.push_back(
        {codes::not_checked, project,
         fmt::format("{} is not at hand, so what the wheel needs of {} was not checked", project,
                     abridge(dlls)),
         analysis.projects.find(project)->is_extended
             ? "name its wheel in the same command"
             : "name its wheel in the same command, or run `wheelrepair test`"});
  }
  check_companion_wheels(analysis, findings);
  return findings;
}

}  // namespace wheelrepair
