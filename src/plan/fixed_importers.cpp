#include "plan/fixed_importers.hpp"

#include <fmt/format.h>

#include "graph/cpp_runtime.hpp"
#include "plan/edits.hpp"

namespace wheelrepair {
namespace {

/// What a program that is not analysed loads of the wheel, by import or by name, cannot see
/// `.libs`.
void fix_for_program(const Graph& graph, NodeId program, std::set<NodeId>& seen,
                     FixedImporters& fixed) {
  const auto loads = [&](NodeId id) {
    NodeIds next = graph.needs_of(id);
    append(next, graph.nodes[id].mentions);
    std::erase_if(next, [&](NodeId to) {
      const Node& dll = graph.nodes[to];
      return seen.contains(to) || !dll.in_wheel() || dll.file()->is_newly_added();
    });
    return next;
  };
  const Hindrance why{fmt::format("the program {} needs it", graph.nodes[program].label()),
                      "pass `--analyze-existing-exes`"};
  for (const NodeId id : graph.reach({program}, loads)) {
    seen.insert(id);
    fixed.emplace(id, why);
  }
}

/// No patch follows the link tables of a file that no root reaches.
void fix_unreached(const Graph& graph, FixedImporters& fixed) {
  const Project& project = *graph.project;
  std::set<NodeId> seen;
  for (const NodeId id : graph.unreached()) {
    const BinaryFile& file = *graph.nodes[id].file();
    if (!file.runs_on(project.arch) || graph.is_dead_weight(file.path)) continue;
    // The package's own folder is loaded first, so a second copy of one of its DLLs never is.
    const bool is_second_copy = project.layout.own_folder &&
                                project.find(in_folder(project.layout.home, file.name)) != nullptr;
    if (file.kind == BinaryFile::Kind::program) {
      fix_for_program(graph, id, seen, fixed);
    } else if (!is_second_copy) {
      fixed.emplace(
          id, Hindrance{file.label + " needs it, and is not analysed without `--analyze-existing`",
                        "pass `--analyze-existing`"});
    }
  }
}

/// Where no Python code of the wheel opens its DLLs, another project may, with no snippet run.
void fix_for_other_projects(const Graph& graph, FixedImporters& fixed) {
  const auto is_module = [](const Node& node) { return node.is_a(BinaryFile::Kind::module); };
  if (graph.project->manifest.analyses_libraries ||
      std::ranges::any_of(graph.reached(), is_module) || graph.project->has_python_for_dlls())
    return;
  for (const NodeId id : graph.supplied_by(Supplier::wheel)) {
    const Node& node = graph.nodes[id];
    if (!node.is_presumed || node.file()->is_newly_added()) continue;
    fixed.emplace(id,
                  Hindrance{node.label() + " needs it, and may be opened from outside the package",
                            "pass `--analyze-existing`, if the package is always imported first"});
  }
}

bool uses_plain_runtime(const Catalog& catalog, const Node& node) {
  if (node.file() == nullptr || node.binary() == nullptr) return false;
  const pe::Link* const library = find_cpp_library(catalog, *node.binary());
  return library != nullptr && unmangled(library->dll) == library->dll;
}

}  // namespace

FixedImporters find_fixed_importers(const Graph& graph, const PlanSettings& settings,
                                    const Unpatchable& unpatchable) {
  FixedImporters fixed;
  for (const NodeId id : graph.select([](const Node& node) { return !node.needs.empty(); })) {
    const Node& node = graph.nodes[id];
    std::optional<Hindrance> why = why_not_editable(graph, settings, node);
    if (!why && unpatchable.contains(node.file()))
      why = {fmt::format("cannot be patched ({})", unpatchable.at(node.file()))};
    if (why) fixed[id] = {fmt::format("{} needs it and {}", node.name, why->reason), why->remedy};
  }
  fix_unreached(graph, fixed);
  fix_for_other_projects(graph, fixed);
  return fixed;
}

FixedImporters find_plain_runtime_users(const Graph& graph, FixedImporters fixed) {
  const Catalog& catalog = *graph.catalog;
  const auto is_user = [&](NodeId id) { return uses_plain_runtime(catalog, graph.nodes[id]); };
  std::multimap<NodeId, NodeId> partners;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (!is_user(id)) continue;
    for (const Edge& edge : graph.nodes[id].needs) {
      if (edge.link == nullptr || !is_user(edge.to) || !passes_streams(catalog, *edge.link))
        continue;
      partners.insert({{id, edge.to}, {edge.to, id}});
    }
  }
  std::vector<std::pair<NodeId, Hindrance>> open(fixed.begin(), fixed.end());
  for (std::size_t i = 0; i < open.size(); ++i) {
    const auto [from, cause] = open[i];
    const Hindrance shared{fmt::format("{} needs it, and exchanges C++ streams with the rest",
                                       graph.nodes[from].label()),
                           cause.remedy};
    for (auto [entry, last] = partners.equal_range(from); entry != last; ++entry) {
      if (fixed.emplace(entry->second, shared).second) open.emplace_back(entry->second, shared);
    }
  }
  return fixed;
}

}  // namespace wheelrepair
