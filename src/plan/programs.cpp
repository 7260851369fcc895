#include "plan/programs.hpp"

#include "graph/walk.hpp"
#include "plan/edits.hpp"

namespace wheelrepair {
namespace {

/// The bundled copy of one of the interpreter's DLLs, if this command has one.
NodeIds own_runtime(const Graph& graph, const Node& runtime) {
  if (runtime.family == nullptr || runtime.family->role != Role::library) return {};
  for (const BinaryFile* file : graph.project->binaries_named(runtime.name)) {
    if (file->is_newly_added()) return {graph.node_of_file.at(file)};
  }
  return graph.select([&](const Node& node) {
    return node.is(Supplier::machine) && iequals(node.name, runtime.name);
  });
}

}  // namespace

NodeIds dlls_of_program(const Graph& graph, NodeId program, bool with_neighbours) {
  NodeIds dlls = graph.reach({program}, [&](NodeId id) {
    const Node& node = graph.nodes[id];
    if (node.is(Supplier::interpreter)) return own_runtime(graph, node);
    NodeIds next = graph.needs_of(id);
    if (with_neighbours && node.file() != nullptr) append(next, graph.neighbours_of(id));
    return next;
  });
  std::erase_if(dlls,
                [&](NodeId id) { return id == program || graph.nodes[id].file() == nullptr; });
  return dlls;
}

ProjectPtr serve_programs(Planner& planner, const ProjectPtr& project) {
  if (!project->manifest.analyses_programs) return project;
  const Graph graph = link(planner.site, project);
  Project next = *project;
  std::set<MemberPath> present;
  for (const BinaryFile* file : project->binaries) present.insert(installed_path(file->path));
  for (const NodeId program : graph.programs()) {
    const std::string_view folder = folder_of(graph.nodes[program].path());
    const auto path_beside = [&](NodeId id) { return in_folder(folder, graph.nodes[id].name); };
    NodeIds lacking;
    std::uint64_t bytes = 0;
    for (const bool with_neighbours : {true, false}) {
      lacking = dlls_of_program(graph, program, with_neighbours);
      std::erase_if(lacking,
                    [&](NodeId id) { return present.contains(installed_path(path_beside(id))); });
      bytes = 0;
      for (const std::uint64_t size : graph.sizes_of(lacking)) bytes += size;
      if (bytes <= kMostBytesForProgram) break;
    }
    if (bytes > kMostBytesForProgram) {
      planner.notes.oversized_programs[graph.nodes[program].label()] = bytes;
      continue;
    }
    for (const NodeId id : lacking) {
      if (project->is_taken(path_beside(id))) continue;
      present.insert(installed_path(path_beside(id)));
      copy_dll(*project, *graph.nodes[id].file(), folder, next);
    }
  }
  return share(std::move(next));
}

}  // namespace wheelrepair
