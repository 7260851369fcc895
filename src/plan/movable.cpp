#include "plan/movable.hpp"

#include <numeric>

#include "site/own_code.hpp"

namespace wheelrepair {
namespace {

/// Sets of nodes that must lie in one folder.
class Neighbours {
 public:
  explicit Neighbours(std::size_t count) : leader_(count) {
    std::iota(leader_.begin(), leader_.end(), 0);
  }

  NodeId leader_of(NodeId id) {
    while (leader_[id] != id) id = leader_[id] = leader_[leader_[id]];
    return id;
  }
  void join(NodeId a, NodeId b) { leader_[leader_of(a)] = leader_of(b); }

 private:
  NodeIds leader_;
};

/// The catalog says which families look beside themselves. Any other DLL that is opened by name may
/// be looked for beside its opener, and where no binary names it, any could be that.
Neighbours find_neighbours(const Graph& graph, const NodeIds& in_folder) {
  Neighbours neighbours(graph.nodes.size());
  const std::set<NodeId> is_here(in_folder.begin(), in_folder.end());
  const auto is_unknown = [&](NodeId id) { return graph.nodes[id].family == nullptr; };
  std::map<const Family*, NodeId> first_part;
  std::set<NodeId> mentioned;
  for (const NodeId id : in_folder) {
    const Node& node = graph.nodes[id];
    if (node.family != nullptr && node.family->looks_beside_itself)
      neighbours.join(id, first_part.try_emplace(node.family, id).first->second);
    for (const NodeId other : node.mentions) {
      if (!is_here.contains(other) || !is_unknown(other)) continue;
      neighbours.join(id, other);
      mentioned.insert(other);
    }
  }
  const auto plugin = std::ranges::find_if(in_folder, [&](NodeId id) {
    const Node& node = graph.nodes[id];
    return is_unknown(id) && node.needed_by.empty() && !mentioned.contains(id) &&
           (node.is_included || graph.loader.preloads(node.name));
  });
  for (const NodeId id : plugin == in_folder.end() ? NodeIds() : in_folder) {
    if (is_unknown(id)) neighbours.join(id, *plugin);
  }
  return neighbours;
}

/// By node, with the reason.
std::map<NodeId, std::string> find_held_back(const Graph& graph, const BinaryFiles& bare_roots,
                                             const NodeIds& in_folder) {
  std::map<NodeId, std::string> reasons;
  NodeIds without_snippet;
  without_snippet.reserve(bare_roots.size());
  for (const BinaryFile* file : bare_roots) without_snippet.push_back(graph.node_of_file.at(file));
  std::ranges::copy_if(in_folder, std::back_inserter(without_snippet),
                       [&](NodeId id) { return graph.nodes[id].is_a(BinaryFile::Kind::program); });
  for (const NodeId id : graph.leaves_first(without_snippet))
    reasons.emplace(id, "it is loaded before any Python could reach another wheel");
  for (const auto& [file, place] : opened_by_path(*graph.project))
    reasons.emplace(graph.node_of_file.at(file), place + " opens it by its path");
  for (const NodeId id : in_folder) {
    const Node& node = graph.nodes[id];
    if (graph.project->binaries_named(node.name).size() > 1)
      reasons.emplace(id, "the wheel has a second copy");
    // All that moves is preloaded, and this was not.
    if (id >= graph.reached_count && !graph.loader.preloads(node.name))
      reasons.emplace(id, "nothing is known to load it");
  }
  return reasons;
}

}  // namespace

bool may_move(const Graph& graph, const BinaryFile& file) {
  if (file.kind != BinaryFile::Kind::library || !file.runs_on(graph.project->arch)) return false;
  const Family* const family = graph.family_of(file.name);
  if (family != nullptr
          ? family->role != Role::library
          : graph.project->layout.own_folder && !(file.origin && file.origin->is_from_machine()))
    return false;
  const auto is_python = [&](const pe::Link& link) {
    const Family* const linked = graph.family_of(link.dll);
    return linked != nullptr && linked->role == Role::interpreter;
  };
  const auto comes_with = [&](const InterpreterRule& python) {
    return matches_any(python.dlls, unmangled(file.name)) ||
           matches_any(python.dlls_64_bit, unmangled(file.name));
  };
  const auto reads_data = [&](const PartRule& rule) {
    return rule.kind == PartRule::Kind::data_folder && matches(rule.of, file.name);
  };
  return std::ranges::none_of(file.binary->links, is_python) &&
         std::ranges::none_of(graph.catalog->interpreters, comes_with) &&
         (family == nullptr || std::ranges::none_of(family->part_rules, reads_data));
}

MovableDlls find_movable_dlls(const Graph& graph, const BinaryFiles& bare_roots,
                              const std::function<bool(const BinaryFile&)>& fits) {
  NodeIds in_folder;
  for (const BinaryFile* file : graph.project->binaries) {
    if (iequals(site_folder(file->path), graph.project->layout.folder))
      in_folder.push_back(graph.node_of_file.at(file));
  }
  const std::map<NodeId, std::string> held_back = find_held_back(graph, bare_roots, in_folder);
  Neighbours neighbours = find_neighbours(graph, in_folder);
  std::map<NodeId, NodeId> staying;  // By leader.
  std::map<NodeId, std::size_t> sizes;
  for (const NodeId id : in_folder) {
    ++sizes[neighbours.leader_of(id)];
    if (held_back.contains(id) || !fits(*graph.nodes[id].file()))
      staying.emplace(neighbours.leader_of(id), id);
  }
  MovableDlls movable;
  std::map<std::pair<const Family*, NodeId>, std::size_t> group_of;
  for (const NodeId id : in_folder) {
    const Node& node = graph.nodes[id];
    const NodeId leader = neighbours.leader_of(id);
    if (staying.contains(leader)) {
      if (held_back.contains(id)) movable.why_not[node.file()] = held_back.at(id);
      if (staying.at(leader) != id)
        movable.why_not.emplace(node.file(),
                                "it must lie beside " + graph.nodes[staying.at(leader)].name);
      continue;
    }
    // A family goes into one wheel where it can.
    const bool has_neighbours = sizes.at(leader) > 1;
    const auto key = has_neighbours || node.family == nullptr
                         ? std::pair<const Family*, NodeId>(nullptr, leader)
                         : std::pair(node.family, NodeId{0});
    const auto [group, is_new] = group_of.try_emplace(key, movable.groups.size());
    if (is_new) movable.groups.push_back({.shares_folder = has_neighbours});
    movable.groups[group->second].files.push_back(movable.files.size());
    movable.files.push_back(node.file());
  }
  return movable;
}

}  // namespace wheelrepair
