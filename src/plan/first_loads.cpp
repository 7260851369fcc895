#include "plan/first_loads.hpp"

namespace wheelrepair {
namespace {

/// The DLLs that something asks the loader for by name, and that another copy could stand in for.
/// In torch/lib, that is cublas64_12.dll and caffe2_nvrtc.dll. It is not c10.dll, which only torch
/// has and its module imports, nor mkl_avx2.dll, which MKL opens by its path.
std::set<NodeId> find_asked_for(const Graph& graph) {
  std::set<NodeId> asked;
  for (NodeId id = 0; id < graph.reached().size(); ++id) {
    const Node& node = graph.nodes[id];
    if (!node.in_python) continue;
    const Family* const family = node.family;
    // Its name may be computed, as that of NVRTC is.
    const bool is_vendors = family != nullptr && family->role == Role::library;
    if (node.is_included || (is_vendors && !family->looks_beside_itself)) asked.insert(id);
    for (const Edge& edge : node.needs) {
      const Family* const theirs = graph.nodes[edge.to].family;
      const bool is_unique = theirs != nullptr && theirs->role == Role::provided;
      const bool is_by_path = edge.kind == EdgeKind::opened && family->looks_beside_itself;
      if (!is_by_path && (!is_unique || edge.kind != EdgeKind::import)) asked.insert(edge.to);
    }
    for (const NodeId other : node.mentions) {
      if (graph.nodes[other].needed_by.empty()) asked.insert(other);
    }
  }
  return asked;
}

bool is_unsettled(const Graph& graph, const LoaderModel& loader, const Node& node,
                  std::string_view path, bool is_asked_for) {
  const Strings choosers = node.family != nullptr ? node.family->chosen_by : Strings();
  if (loader.chooser_before(path, choosers) != nullptr) return true;
  if (loader.is_surely_opened(path)) return false;
  if (node.family != nullptr && !node.needed_by.empty() &&
      matches_any(node.family->searched_for, node.name))
    return true;
  if (graph.project->layout.is_own_folder(folder_of(path))) {
    return is_asked_for && !graph.is_dead_weight(path) &&
           !matches_any(graph.catalog->processor_variants, node.name);
  }
  // Windows promises no order among registered folders.
  return !choosers.empty() && loader.searches_elsewhere() &&
         (node.file()->is_newly_added() || !node.needed_by.empty());
}

}  // namespace

std::set<NodeId> find_unsettled_dlls(const Graph& graph, const LoaderModel& loader) {
  const std::set<NodeId> asked = find_asked_for(graph);
  std::set<NodeId> unsettled;
  for (NodeId id = 0; id < graph.reached().size(); ++id) {
    const Node& node = graph.nodes[id];
    if (!node.is_a(BinaryFile::Kind::library) || !node.in_python) continue;
    const std::optional<std::string_view> path = site_path(node.path());
    if (!path || loader.preloads(*path)) continue;
    if (is_unsettled(graph, loader, node, *path, asked.contains(id))) unsettled.insert(id);
  }
  return unsettled;
}

}  // namespace wheelrepair
