#include "graph/loads.hpp"

namespace wheelrepair {
namespace {

/// Whether the importer would not get another project's DLL by itself.
bool takes_a_snippet(const Graph& graph, const Node& importer, const Edge& edge) {
  const Node& dll = graph.nodes[edge.to];
  if (importer.is(Supplier::project))
    return importer.needs_snippet && importer.dependency != dll.dependency;
  return edge.kind != EdgeKind::import || obstacle_between(graph, importer, dll).has_value();
}

/// Python opens the member by its name alone.
std::optional<Obstacle> obstacle_to_name(const LoaderModel& loader, const Node& dll) {
  const python::Action* const opener = dll.opened_by;
  if (opener == nullptr || !opener->by_name || !dll.in_wheel()) return std::nullopt;
  const std::string first = in_folder(opener->on_import_of.value_or(""), "*");
  return loader.obstacle({.kind = opener->is_plain ? EdgeKind::opened : EdgeKind::import,
                          .importer = "*/*",
                          .dll = installed_path(dll.path()),
                          .first = first,
                          .is_by_python = true});
}

}  // namespace

Load load_of(const Graph& graph, NodeId importer, const Edge& edge) {
  const Node& node = graph.nodes[importer];
  const Node& top = graph.nodes[node.top];
  const auto imports_it = [&](const Edge& other) {
    return other.to == edge.to && other.kind == EdgeKind::import;
  };
  // The package loads its own files in its own way, and a repair's only through those.
  const auto is_packages = [](const Node& one) {
    return one.in_wheel() && !one.file()->is_added();
  };
  return {
      .kind = edge.kind,
      .importer = node.content != nullptr ? installed_path(node.path()) : "*/*",
      .dll = installed_path(graph.nodes[edge.to].path()),
      .first = is_packages(top) ? std::optional(installed_path(top.path())) : std::nullopt,
      .load_flags = node.binary() != nullptr ? node.binary()->DependentLoadFlags : std::uint16_t{0},
      .looks_only_beside =
          edge.kind == EdgeKind::opened && node.family->looks_beside_itself && node.in_wheel(),
      .is_also_imported =
          edge.kind == EdgeKind::import || std::ranges::any_of(node.needs, imports_it),
      .is_opened_by_path =
          node.is_root && is_packages(node) && node.is_a(BinaryFile::Kind::library)};
}

std::vector<Blocked> find_blocked(const Graph& graph, const LoaderModel& loader) {
  std::vector<Blocked> blocked;
  for (const NodeId id : graph.select(&Node::in_python)) {
    if (const auto obstacle = obstacle_to_name(loader, graph.nodes[id]))
      blocked.push_back({id, {id}, *obstacle});
    for (const Edge& edge : graph.nodes[id].needs) {
      if (!graph.nodes[edge.to].in_wheel() || edge.to == id || edge.kind == EdgeKind::observed)
        continue;
      if (const auto obstacle = loader.obstacle(load_of(graph, id, edge)))
        blocked.push_back({id, edge, *obstacle});
    }
  }
  return blocked;
}

std::optional<Obstacle> obstacle_to(const LoaderModel& loader, const BinaryFile& dll,
                                    std::string_view importer) {
  const auto obstacle =
      loader.obstacle({.importer = importer, .dll = installed_path(dll.path), .first = importer});
  return obstacle && obstacle->effect != Obstacle::Effect::passes_by_luck ? obstacle : std::nullopt;
}

std::optional<Obstacle> obstacle_between(const Graph& graph, const Node& importer,
                                         const Node& dll) {
  return obstacle_to(graph.loader, *dll.content,
                     importer.in_wheel() ? std::string(installed_path(importer.path()))
                                         : in_folder(graph.project->layout.folder, "*"));
}

bool awaits_snippet(const Graph& graph, const Node& node) {
  return node.is(Supplier::project) && node.dependency->is_required &&
         graph.dependencies.owner_of(node.name) == nullptr;
}

void mark_what_needs_a_snippet(Graph& graph, bool has_loading_code) {
  const auto has_owner = [&](const Node& node) {
    return graph.dependencies.owner_of(node.name) != nullptr;
  };
  for (const NodeId id : graph.supplied_by(Supplier::project)) {
    Node& dll = graph.nodes[id];
    if (has_owner(dll)) {
      dll.needs_snippet = graph.loader.borrowed().contains(dll.name);
    } else if (dll.dependency->is_required) {
      // One that is loaded by its path finds those beside it.
      dll.needs_snippet = std::ranges::any_of(dll.needed_by, [&](NodeId importer) {
        return graph.nodes[importer].dependency != dll.dependency ||
               awaits_snippet(graph, graph.nodes[importer]);
      });
    } else {
      dll.needs_snippet = dll.dependency->loads_all_on_import();
    }
  }
  if (!has_loading_code) return;
  NodeIds importers_first = graph.leaves_first(graph.roots());
  std::ranges::reverse(importers_first);
  for (const NodeId id : importers_first) {
    Node& node = graph.nodes[id];
    if (node.opened_by != nullptr && node.is(Supplier::project) && !has_owner(node)) {
      const std::string opener = in_folder(node.opened_by->on_import_of.value_or(""), "*/*");
      node.needs_snippet |=
          node.content == nullptr || obstacle_to(graph.loader, *node.content, opener);
    }
    for (const Edge& edge : graph.nodes[id].needs) {
      Node& dll = graph.nodes[edge.to];
      if (dll.is(Supplier::project) && !has_owner(dll) && !dll.dependency->is_required)
        dll.needs_snippet |= takes_a_snippet(graph, graph.nodes[id], edge);
    }
  }
}

}  // namespace wheelrepair
