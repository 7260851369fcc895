// DLLs that are not in the wheel and will not be.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {

std::optional<std::string> hint_without_a_folder(const Node& node) {
  if (node.family == nullptr) return std::nullopt;
  if (node.may_be_at_hand && node.family->follows_linker) {
    return "later Pythons bring it; raise the wheel's Requires-Python to 3.9, or repair it where "
           "it was built";
  }
  if (node.family->redistributable == Redistributable::yes) return std::nullopt;
  return fmt::format(
      "it is part of {}; to use the wheel yourself with no rebuild, repair it on the build "
      "machine with `--include {}`; to publish it, {}",
      node.family->name, node.name, node.family->hint);
}

Strings other_holders(const Project& project, const std::string& dll) {
  Strings names;
  for (const std::string& owner :
       project.installed ? project.installed->site.owners_of_dll(dll) : Strings()) {
    if (project_of(owner) != project.name) add_once(names, project_of(owner));
  }
  return names;
}

std::string hint_for_missing(const Graph& graph, const Node& node) {
  if (!graph.project->installed)
    return hint_without_a_folder(node).value_or("run `wheelrepair repair` where it was built");
  if (const Strings holders = other_holders(*graph.project, node.name); !holders.empty())
    return fmt::format(
        "{} has it, so import that first; `wheelrepair doctor` judges the whole environment",
        abridge(holders));
  if (node.family != nullptr && node.family->redistributable != Redistributable::yes)
    return hint_without_a_folder(node).value_or("");
  return "install the software that has it, and run `wheelrepair repair` on this folder";
}

void add_ways_out(const Graph& graph, Diagnostics& findings) {
  const auto is_missing = [](const Diagnostic& finding) {
    return !finding.lacking_nodes.empty() && finding.code.is(codes::missing_dll);
  };
  // One option serves all the errors, if there are few.
  constexpr std::size_t kMostNames = 16;
  Strings fatal;
  for (const Diagnostic& finding : findings) {
    if (is_missing(finding) && finding.severity() == Severity::error)
      fatal.push_back(finding.subject);
  }
  // sherpa-onnx has its DLLs in sherpa-onnx-core.
  Strings projects = graph.unseen_requirements;
  std::ranges::stable_partition(
      projects, [&](const std::string& name) { return name.starts_with(graph.project->name); });
  for (Diagnostic& finding : findings) {
    if (!is_missing(finding)) continue;
    const Family* const family = graph.family_of(finding.subject);
    if (!projects.empty() && (family == nullptr || !family->follows_linker)) {
      finding.hint += fmt::format(
          "; if a required project has it ({}), name that wheel in the same command, or install it",
          abridge(projects));
    }
    const bool is_shared =
        finding.severity() == Severity::error && fatal.size() > 1 && fatal.size() <= kMostNames;
    finding.hint += fmt::format(
        "; if the target machine has it, or the package does without it, pass `--exclude {}`",
        is_shared ? '"' + join(fatal, ";") + '"' : finding.subject);
  }
}

Diagnostic not_found(const Graph& graph, NodeId id, std::string_view state) {
  const Node& node = graph.nodes[id];
  const bool required = node.is(NotFound::required);
  Diagnostic finding =
      about_file(graph, id, required ? codes::missing_dll : codes::missing_companion,
                 fmt::format("{} {}; {}{}", node.name, state, graph.why_needed(id),
                             required ? "" : " in some cases"),
                 hint_for_missing(graph, node));
  if (node.is(NotFound::only_named)) {
    finding.code = finding.code.as(Severity::note);
    finding.message =
        fmt::format("{} {}; {} mentions it, but this release loads without it", node.name, state,
                    graph.nodes[node.needed_by.front()].short_label());
    finding.hint.clear();
  }
  finding.code = unless_presumed(graph, id, finding.code);
  finding.code = unless_presumed(node.may_be_at_hand && graph.nodes[node.top].opened_by != nullptr,
                                 finding.code);
  if (node.is_presumed && !graph.nothing_loads) {
    finding.details.push_back(
        fmt::format("it matters only if the package opens {}", graph.nodes[node.top].label()));
  }
  if (!node.parent || node.parent_kind != EdgeKind::import)
    finding.unusual_need = graph.why_needed(id);
  finding.lacking_nodes = {id};
  return finding;
}

Diagnostics check_missing(const Graph& graph) {
  Diagnostics findings;
  const std::set<NodeId> optional = check_optional_parts(graph, findings);
  for (NodeId id = 0; id < graph.reached().size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.is(Supplier::nobody)) {
      if (!optional.contains(id)) findings.push_back(not_found(graph, id));
    } else if (node.is(Supplier::system) && node.family == nullptr) {
      findings.push_back(about_file(
          graph, id, codes::assumed_system,
          fmt::format("{} {}, so it is taken to be the system's and is not bundled", node.name,
                      !has(graph.project->manifest.assumed, lower(node.name))
                          ? "is probably part of Windows"
                          : "is only in the Windows folder"),
          fmt::format("if other machines lack it, pass `--include {0}`; if not, `--exclude {0}`",
                      node.name)));
    }
    for (const DataFolder& data : node.data) {
      if (data.in_wheel || data.source) continue;
      findings.push_back(
          about_file(graph, id, codes::missing_companion,
                     fmt::format("{} reads the folder {} beside it, which is not there",
                                 node.label(), data.name),
                     hint_for_missing(graph, node)));
      findings.back().lacking_nodes = {id};
    }
  }
  add_ways_out(graph, findings);
  Strings excluded;
  for (const NodeId id : graph.supplied_by(Supplier::user))
    excluded.push_back(graph.nodes[id].name);
  if (excluded.empty()) return findings;
  findings.push_back({codes::excluded_dll, excluded.front(),
                      fmt::format("it needs {} on the target machine", abridge(excluded)),
                      "to bundle one after all, repair without its `--exclude`"});
  return findings;
}

}  // namespace wheelrepair
