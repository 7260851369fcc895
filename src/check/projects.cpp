// What the wheel leaves to other projects.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"
#include "graph/loads.hpp"

namespace wheelrepair {
namespace {

/// With none at hand, they may well lie elsewhere. With some, the set is incomplete.
void check_companion_wheels(const Graph& graph, Diagnostics& findings) {
  const auto& companions = graph.project->companions;
  const auto is_at_hand = [&](const auto& companion) {
    return graph.dependencies.find(companion.first)->project != nullptr;
  };
  const bool has_any = std::ranges::any_of(companions, is_at_hand);
  for (const auto& companion : companions) {
    if (is_at_hand(companion)) continue;
    const auto& [name, version] = companion;
    findings.push_back({codes::missing_wheel.error_if(has_any || graph.project->installed), name,
                        fmt::format("the companion wheel {}=={} is missing", name, version),
                        "keep it beside the main wheel, and publish and install them together"});
  }
}

/// Unset if the loader gets to it, as far as can be told.
std::optional<Diagnostic> check_left_dll(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  const Dependency& other = *node.dependency;
  if (other.project && node.content == nullptr) {
    Diagnostic finding = about_file(
        graph, id, unless_presumed(graph, id, codes::missing_dll.error_if(other.is_certain)),
        fmt::format("{} is left to {}, but {} lacks it", node.name, other.name, other.source()),
        fmt::format("use the {} that this wheel was built and repaired with", other.name));
    finding.unusual_need = finding.message;
    return finding;
  }
  if (!node.needs_snippet || other.loads_all_on_import()) return std::nullopt;
  const auto borrowed = graph.loader.borrowed().find(node.name);
  if (borrowed != graph.loader.borrowed().end()) {
    if (!other.has_elsewhere(borrowed->second)) return std::nullopt;
    const Strings places = borrowed->second.places();
    return about_file(
        graph, id, codes::unreachable_dll.error_if(other.is_certain),
        fmt::format("the wheel looks for {}, but {} has it as {}", join(places, " or "),
                    other.source(), path_in_environment(node.path()).value_or("")),
        fmt::format("repair it again, with the wheel of {} in the same command", other.name));
  }
  if (!node.in_python) return std::nullopt;
  const auto is_stuck = [&](NodeId importer) {
    const Node& from = graph.nodes[importer];
    const auto is_loaded_later = [&](const Edge& edge) {
      return edge.to == id && edge.kind != EdgeKind::import;
    };
    const auto obstacle = obstacle_between(graph, from, node);
    return std::ranges::any_of(from.needs, is_loaded_later) ||
           (obstacle && obstacle->effect == Obstacle::Effect::fails);
  };
  const bool is_certain =
      other.is_required || node.content == nullptr || std::ranges::any_of(node.needed_by, is_stuck);
  return about_file(
      graph, id, unless_presumed(graph, id, codes::unreachable_dll.error_if(is_certain)),
      fmt::format("{} is in {}, but nothing {} its folder there (error 126)", node.name, other.name,
                  is_certain ? "registers" : "is sure to register"),
      other.is_required
          ? "no Python code of the wheel runs first; leave out `--require`, so that it is bundled"
          : fmt::format("run `wheelrepair repair` on this wheel and that of {} together",
                        other.name));
}

/// What the verdict on the DLLs of one project rests on, if that is not a wheel or a neighbour.
std::optional<Diagnostic> note_basis(const Dependency& other, const Strings& dlls,
                                     const Project& project) {
  if (other.is_companion) return std::nullopt;
  if (!other.project) {
    return Diagnostic{
        codes::not_checked, other.name,
        fmt::format(
            "{} is neither named nor installed, so what the wheel needs of {} was not checked",
            other.name, abridge(dlls)),
        other.is_extended ? "name its wheel in the same command"
                          : "name its wheel in the same command, or run `wheelrepair test`"};
  }
  if (is_sure_neighbour(project, *other.project)) return std::nullopt;
  return Diagnostic{
      codes::installed_supplier, other.name,
      fmt::format("{} is left to {}, as {} {} has it in this environment", abridge(dlls),
                  other.name, other.name, other.project->version),
      "if other releases may lack it, narrow the wheel's requirement; `--include` bundles a copy"};
}

/// torch's C++ interface changes with each release.
void check_pin(const Project& project, const Dependency& other, Diagnostics& findings) {
  if (!other.is_extended || !project.is_wheel() || !project.always_requires(other.name) ||
      !other.versions.upper_bound().empty())
    return;
  findings.push_back(
      {codes::unpinned_extension, other.name,
       fmt::format("pip may install it with a later {}, which need not have what it imports",
                   other.name),
       fmt::format("`--require {}=={}` ties it to the one that it was built with", other.name,
                   other.project ? other.project->version : "VERSION")});
}

}  // namespace

Diagnostics check_projects(const Graph& graph) {
  Diagnostics findings;
  std::map<std::string, Strings> sound;  // By project.
  Strings undeclared;
  for (const NodeId id : graph.supplied_by(Supplier::project)) {
    const Node& node = graph.nodes[id];
    const std::string& name = node.dependency->name;
    if (auto finding = check_left_dll(graph, id)) {
      findings.push_back(std::move(*finding));
    } else {
      sound[name].push_back(node.name);
    }
    const bool is_provided = node.family != nullptr && node.family->role == Role::provided;
    if (!is_provided || graph.project->required_projects.contains(name) || has(undeclared, name))
      continue;
    undeclared.push_back(name);
    findings.push_back(about_file(
        graph, id, codes::undeclared_dependency,
        fmt::format("{} is left to {}, which the wheel does not require", node.name, name),
        fmt::format("add {0} to the project's dependencies, and import {0} before this module",
                    name)));
  }
  for (const auto& [name, dlls] : sound) {
    if (auto note = note_basis(*graph.dependencies.find(name), dlls, *graph.project))
      findings.push_back(std::move(*note));
    check_pin(*graph.project, *graph.dependencies.find(name), findings);
  }
  check_companion_wheels(graph, findings);
  return findings;
}

}  // namespace wheelrepair
