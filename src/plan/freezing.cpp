#include "plan/freezing.hpp"

#include "python/freezer_hook.hpp"

namespace wheelrepair {

NodeIds hidden_from_freezers(const Graph& graph) {
  const NodeIds modules =
      graph.select([](const Node& node) { return node.is_a(BinaryFile::Kind::module); });
  const NodeIds followed = graph.reach(modules, [&](NodeId id) {
    NodeIds next;
    for (const Edge& edge : graph.nodes[id].needs) {
      if (edge.kind == EdgeKind::import) next.push_back(edge.to);
    }
    return next;
  });
  const std::set<NodeId> seen(followed.begin(), followed.end());
  NodeIds hidden = graph.select(
      [](const Node& node) { return node.in_python && node.is_a(BinaryFile::Kind::library); });
  std::erase_if(hidden,
                [&](NodeId id) { return seen.contains(id) && graph.nodes[id].data.empty(); });
  return hidden;
}

bool adds_what_freezers_miss(const Graph& graph) {
  const Project& project = *graph.project;
  return !project.dist_info.empty() &&
         std::ranges::count(project.binaries, BinaryFile::Kind::module, &BinaryFile::kind) > 0 &&
         std::ranges::any_of(hidden_from_freezers(graph),
                             [&](NodeId id) { return graph.nodes[id].file()->is_newly_added(); });
}

std::string put_freezer_hook(Project& project, const python::Loader& loader) {
  if (project.dist_info.empty()) return "";
  std::set<std::string> patterns;
  for (const std::string& folder : loader.folders) patterns.insert(in_folder(folder, "*.dll"));
  patterns.insert(loader.preload.begin(), loader.preload.end());
  for (const python::Action& action : project.code.actions) {
    if (action.kind == python::Action::Kind::opens && !action.by_name) patterns.insert(action.path);
  }
  // A package that stands in front of such a module hides it.
  for (const BinaryFile* file : project.binaries) {
    if (file->kind == BinaryFile::Kind::module &&
        project.find(in_folder(folder_of(file->path), "__init__.py")) == nullptr)
      patterns.emplace(installed_path(file->path));
  }
  for (const auto& [key, member] : project.members) {
    const bool is_data = member->origin && member->origin->kind == Origin::Kind::attached &&
                         !matches_any({"*.pdb", "*.lib"}, key);
    if (is_data) patterns.emplace(installed_path(member->path));
  }
  python::FreezerHook hook{project.name, {patterns.begin(), patterns.end()}};
  for (const python::Borrowed& dll : loader.borrowed) add_once(hook.lenders, dll.project);
  for (auto& [path, text] : hook.files()) project.put_text(path, std::move(text));
  project.put_text(in_folder(project.dist_info, "entry_points.txt"),
                   hook.added_to_entry_points(project.read_in_dist_info("entry_points.txt")));
  return hook.module();
}

}  // namespace wheelrepair
