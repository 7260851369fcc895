#include "plan/fixed_importers.hpp"

#include <fmt/format.h>

#include "graph/cpp_runtime.hpp"
#include "plan/edits.hpp"
#include "site/own_code.hpp"

namespace wheelrepair {
namespace {

/// What a binary loads of the wheel, by import or by name, in a process where no snippet has run.
void fix_all_below(const Graph& graph, NodeId start, const Hindrance& why, std::set<NodeId>& seen,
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
  for (const NodeId id : graph.reach({start}, loads)) {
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
      fix_all_below(
          graph, id,
          {fmt::format("the program {} needs it", file.label), "pass `--analyze-existing-exes`"},
          seen, fixed);
    } else if (!is_second_copy) {
      fixed.emplace(
          id, Hindrance{file.label + " needs it, and is not analysed without `--analyze-existing`",
                        "pass `--analyze-existing`"});
    }
  }
}

/// debugpy puts a DLL into other processes, and another project opens those of pysdl2-dll. So a
/// root follows new names only if nothing but the package's own code seems to open it.
void fix_for_other_processes(const Graph& graph, FixedImporters& fixed) {
  const Project& project = *graph.project;
  if (project.manifest.analyses_libraries || project.layout.own_folder) return;
  std::set<MemberPath> with_programs;
  for (const BinaryFile* file : project.binaries) {
    if (file->kind == BinaryFile::Kind::program) with_programs.insert(package_of(file->path));
  }
  std::set<MemberPath> outgoing;
  for (const Member* file : project.python_files()) {
    if (file->python->meets_other_processes) outgoing.insert(installed_path(file->path));
  }
  std::set<NodeId> mentioned;
  const auto is_module = [](const Node& node) { return node.is_a(BinaryFile::Kind::module); };
  if (project.has_python_for_dlls() || std::ranges::any_of(graph.reached(), is_module)) {
    for (const Node& node : graph.reached())
      mentioned.insert(node.mentions.begin(), node.mentions.end());
  }
  std::set<NodeId> seen;
  for (const NodeId id : graph.roots()) {
    const Node& node = graph.nodes[id];
    if (!node.in_wheel() || !node.is_a(BinaryFile::Kind::library) || node.file()->is_added())
      continue;
    const BinaryFile& file = *node.file();
    const auto may_open_it = [&](const python::Action& action) {
      return action.kind == python::Action::Kind::opens &&
             matches(action.path, action.by_name ? file.name : installed_path(file.path));
    };
    const auto hands_it_on = [&](const python::Action& action) {
      return outgoing.contains(action.file) && is_about(action, file);
    };
    const auto& actions = project.code.actions;
    if ((node.is_included || mentioned.contains(id) || std::ranges::any_of(actions, may_open_it)) &&
        !with_programs.contains(package_of(file.path)) &&
        std::ranges::none_of(actions, hands_it_on))
      continue;
    fix_all_below(graph, id,
                  {node.label() + " needs it, and may be opened from outside the package",
                   "pass `--analyze-existing`, if the package is always imported first"},
                  seen, fixed);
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
  fix_for_other_processes(graph, fixed);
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
