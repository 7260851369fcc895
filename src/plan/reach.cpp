// The obstacles that no snippet removes: a DLL's place, and an importer's DependentLoadFlags.
#include "graph/loads.hpp"
#include "graph/walk.hpp"
#include "plan/edits.hpp"

namespace wheelrepair {
namespace {

/// Outside site-packages, its place depends on the installer. In a package that keeps its DLLs in a
/// folder of its own, no other is registered.
bool is_away_from_home(const Project& project, const BinaryFile& dll) {
  return dll.kind == BinaryFile::Kind::library && folder_of(dll.path) != project.layout.home &&
         (!site_path(dll.path) || project.layout.own_folder);
}

}  // namespace

ProjectPtr copy_home(Planner& planner, const ProjectPtr& project) {
  const auto is_away = [&](const BinaryFile* file) { return is_away_from_home(*project, *file); };
  if (std::ranges::none_of(project->binaries, is_away)) return project;
  const Graph graph = link(planner.site, project);
  const std::string& home = project->layout.home;
  const auto at_home = [&](NodeId id) { return in_folder(home, graph.nodes[id].name); };
  std::set<NodeId> copied;
  // A copy is parted from its own neighbours, so its edges are looked at again.
  for (NodeIds open = graph.select(&Node::in_python); !open.empty();) {
    const NodeId id = open.back();
    open.pop_back();
    for (const Edge& edge : graph.nodes[id].needs) {
      const Node& dll = graph.nodes[edge.to];
      if (!dll.in_wheel() || !is_away(dll.file()) || copied.contains(edge.to) || edge.to == id ||
          edge.kind == EdgeKind::observed)
        continue;
      const std::string importer = at_home(id);
      Load load = load_of(graph, id, edge);
      if (copied.contains(id)) load.importer = installed_path(importer);
      load.load_flags = 0;  // No copy helps against those.
      load.is_opened_by_path = false;
      if (!graph.loader.obstacle(load)) continue;
      for (const NodeId one :
           graph.reach({edge.to}, [&](NodeId from) { return graph.neighbours_of(from); })) {
        if ((one == edge.to || project->find(at_home(one)) == nullptr) && copied.insert(one).second)
          open.push_back(one);
      }
    }
  }
  Project next = *project;
  for (const NodeId id : copied) {
    copy_dll(*project, *graph.nodes[id].file(), home, next);
    if (const BinaryFile* const twin = twin_of(*project, *graph.nodes[id].file()))
      copy_dll(*project, *twin, home, next);
  }
  return share(std::move(next));
}

ProjectPtr clear_load_flags(Planner& planner, const ProjectPtr& project) {
  if (std::ranges::none_of(project->binaries, [](const BinaryFile* file) {
        return file->binary && file->binary->DependentLoadFlags != 0;
      }))
    return project;
  const Graph graph = link(planner.site, project);
  EditsByFile edits;
  const auto clear = [&](const Node& node) {
    if (!why_not_editable(graph, planner.settings, node))
      edits[node.file()].clear_load_flags = true;
  };
  for (const Blocked& blocked : find_blocked(graph, LoaderModel(project->layout))) {
    if (blocked.obstacle.kind == Obstacle::Kind::load_flags) clear(graph.nodes[blocked.importer]);
  }
  const auto is_bundled_import = [&](const Edge& edge) {
    return edge.kind == EdgeKind::import &&
           !project->binaries_named(graph.nodes[edge.to].name).empty();
  };
  for (const NodeId id : graph.leaves_first(graph.programs())) {
    const Node& node = graph.nodes[id];
    if (std::ranges::any_of(node.needs, is_bundled_import) &&
        graph.loader.obstacle(
            {.load_flags = node.binary()->DependentLoadFlags, .in_program = true}))
      clear(node);
  }
  Project next = *project;
  for (const auto& [file, edited] : edit_binaries(planner, edits).files)
    put_edited(*project, *file, *edited, next);
  return share(std::move(next));
}

}  // namespace wheelrepair
