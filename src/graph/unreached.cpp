#include "graph/unreached.hpp"

#include "graph/suppliers.hpp"

namespace wheelrepair {
namespace {

Node node_without_search(const Graph& graph, const std::string& dll,
                         std::optional<Supplier> supplier) {
  Node node{.name = dll,
            .family = graph.family_of(dll),
            .supplier = supplier.value_or(Supplier::nobody),
            .need = NotFound::required};
  const std::vector<const Dependency*> holders = graph.dependencies.holders_of(dll);
  if (supplier == Supplier::project) {
    leave_to(node, *graph.dependencies.owner_of(dll));
  } else if (!supplier && !holders.empty()) {
    leave_to(node, *holders.front());
  }
  return node;
}

}  // namespace

void add_unreached(const Members& members, std::map<DllName, NodeId> node_of_name, Graph& graph) {
  std::vector<Node>& nodes = graph.nodes;
  graph.reached_count = nodes.size();
  for (const BinaryFile* file : graph.project->binaries_in_order()) {
    if (graph.node_of_file.emplace(file, nodes.size()).second)
      nodes.push_back({file->name, graph.family_of(file->name), Supplier::wheel, file});
  }
  for (NodeId id = 0; id < nodes.size(); ++id) {
    const BinaryFile* const file = nodes[id].file();
    if (file == nullptr || !file->binary) continue;
    const std::string_view folder =
        nodes[id].in_wheel() ? site_folder(file->path) : graph.project->layout.folder;
    for (const BinaryFile* other : members.mentioned_by(*file, folder))
      nodes[id].mentions.push_back(graph.node_of_file.at(other));
    if (id < graph.reached_count) continue;
    for (const pe::Link& link : file->links()) {
      if (graph.catalog->is_ignored_link(name_of(file->label), link.dll)) continue;
      const std::optional<Supplier> supplier = graph.supplier_of(link.dll);
      const BinaryFile* const member = members.find(link.dll, folder, supplier);
      if (member == nullptr && node_of_name.emplace(link.dll, nodes.size()).second)
        nodes.push_back(node_without_search(graph, link.dll, supplier));
      const NodeId to =
          member != nullptr ? graph.node_of_file.at(member) : node_of_name.at(link.dll);
      nodes[id].needs.push_back({to, link.kind, &link});
    }
  }
}

}  // namespace wheelrepair
