#include "resolve/unreached.hpp"

namespace wheelrepair {
namespace {

Origin origin_without_search(const Subject& subject, const std::string& dll,
                             std::optional<Supplier> supplier) {
  if (const auto loan =
          supplier == Supplier::project ? subject.projects.loan_of(dll) : std::nullopt)
    return *loan;
  if (supplier) return *supplier;
  const std::vector<Loan> offers = subject.projects.offers_of(dll);
  return offers.empty() ? Origin(NotFound::required) : offers.front();
}

void add_mentions_of_included(Graph& graph) {
  const auto is_included = [](const Node& node) {
    return node.is_included && node.added() != nullptr;
  };
  for (const NodeId id : graph.select(is_included)) {
    const Node& dll = graph.nodes[id];
    const auto names_it = [&](const std::string& text) { return iends_with(text, dll.name); };
    for (Node& node : graph.nodes) {
      if (&node != &dll && node.file() != nullptr &&
          std::ranges::any_of(node.file()->mentions, names_it))
        node.mentions.push_back(id);
    }
  }
}

}  // namespace

void add_unreached(const Subject& subject, const Members& members,
                   std::map<DllName, NodeId> node_of_name, Graph& graph) {
  std::vector<Node>& nodes = graph.nodes;
  graph.reached_count = nodes.size();
  for (const auto& [member, file] : subject.inventory.binaries) {
    if (graph.node_of_file.emplace(&file, nodes.size()).second)
      nodes.push_back(
          {.name = file.name, .family = subject.family_of(file.name), .origin = InWheel{&file}});
  }
  for (NodeId id = 0; id < nodes.size(); ++id) {
    const BinaryFile* const file = nodes[id].file();
    if (file == nullptr || !file->binary) continue;
    const std::string_view folder =
        nodes[id].in_wheel() ? site_folder(file->label) : subject.layout.folder;
    for (const BinaryFile* other : members.mentioned_by(*file, folder))
      nodes[id].mentions.push_back(graph.node_of_file.at(other));
    for (const pe::Link& link :
         id < graph.reached_count ? std::span<const pe::Link>() : file->binary->links) {
      if (subject.catalog->is_ignored_link(file->name, link.dll)) continue;
      const std::optional<Supplier> supplier = subject.supplier_of(link.dll);
      const BinaryFile* const member = members.find(link.dll, folder, supplier);
      if (member == nullptr && node_of_name.emplace(link.dll, nodes.size()).second) {
        nodes.push_back({.name = link.dll,
                         .family = subject.family_of(link.dll),
                         .origin = origin_without_search(subject, link.dll, supplier)});
      }
      nodes[id].needs.push_back(
          {member != nullptr ? graph.node_of_file.at(member) : node_of_name.at(link.dll), link.kind,
           &link});
    }
  }
  add_mentions_of_included(graph);
}

Graph link_members(const Subject& subject) {
  Graph graph;
  add_unreached(subject, Members(subject), {}, graph);
  return graph;
}

}  // namespace wheelrepair
