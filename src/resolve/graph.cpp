#include "resolve/graph.hpp"

#include <fmt/format.h>

namespace wheelrepair {

void Graph::link_parents() {
  for (NodeId id = reached_count; id < nodes.size(); ++id) nodes[id].top = id;
  for (NodeId id = 0; id < reached_count; ++id) {
    for (const Edge& edge : nodes[id].needs) {
      std::vector<NodeId>& importers = nodes[edge.to].needed_by;
      if (edge.to != id && (importers.empty() || importers.back() != id)) importers.push_back(id);
    }
  }
  std::vector<bool> seen(nodes.size());
  const auto spread = [&](std::vector<NodeId> queue) {
    for (const NodeId id : queue) seen[nodes[id].top = id] = true;
    for (std::size_t i = 0; i < queue.size(); ++i) {
      const NodeId from = queue[i];
      for (const Edge& edge : nodes[from].needs) {
        if (seen[edge.to]) continue;
        seen[edge.to] = true;
        nodes[edge.to].parent = from;
        nodes[edge.to].parent_kind = edge.kind;
        nodes[edge.to].top = nodes[from].top;
        nodes[edge.to].depth = nodes[from].depth + 1;
        queue.push_back(edge.to);
      }
    }
  };
  // Windows names the outermost DLL in its error, so chains start there too.
  spread(select([](const Node& node) { return node.is_root && node.needed_by.empty(); }));
  for (const NodeId root : roots()) {
    if (!seen[root]) spread({root});
  }
}

bool Graph::nothing_loads() const {
  std::vector<NodeId> open =
      select([](const Node& node) { return node.is(NotFound::required) && !node.may_be_at_hand; });
  std::set<NodeId> broken(open.begin(), open.end());
  for (std::size_t i = 0; i < open.size(); ++i) {
    for (const NodeId importer : nodes[open[i]].needed_by) {
      const auto imports_it = [&](const Edge& edge) {
        return edge.to == open[i] && edge.kind == EdgeKind::import;
      };
      if (std::ranges::any_of(nodes[importer].needs, imports_it) && broken.insert(importer).second)
        open.push_back(importer);
    }
  }
  // A copy of someone's runtime is not what the package is there for.
  const auto is_runtime = [&](NodeId id) {
    return nodes[id].family != nullptr && nodes[id].family->follows_linker;
  };
  return !broken.empty() && std::ranges::all_of(roots(), [&](NodeId id) {
    return nodes[id].is_presumed && (broken.contains(id) || is_runtime(id));
  });
}

Strings Graph::chain(NodeId id) const {
  Strings names;
  for (NodeId at = id; at != nodes[id].top && names.size() < kLongestChain;
       at = nodes[at].parent.value_or(at)) {
    names.push_back(nodes[at].name);
  }
  if (nodes[id].depth > kLongestChain) names.emplace_back("...");
  names.push_back(nodes[nodes[id].top].label());
  std::ranges::reverse(names);
  return names;
}

std::string Graph::why_needed(NodeId id, bool as_noun) const {
  const std::optional<NodeId> parent = nodes[id].parent;
  if (!parent)
    return nodes[id].is_included ? "`--include` names it" : "a program needs its own copy";
  const std::map<EdgeKind, std::pair<std::string_view, std::string_view>> words = {
      {EdgeKind::import, {"import", "imports it"}},
      {EdgeKind::delay, {"delay import", "delay-loads it"}},
      {EdgeKind::forwarder, {"forwarder", "forwards exports to it"}},
      {EdgeKind::opened, {"companion", "opens it at run time"}},
      {EdgeKind::observed, {"observed load", "was seen to load it"}}};
  const auto& [noun, verb] = words.at(nodes[id].parent_kind);
  return as_noun ? fmt::format("{} of {}", noun, nodes[*parent].name)
                 : fmt::format("{} {}", nodes[*parent].name, verb);
}

Strings Graph::labels(const std::vector<NodeId>& path) const {
  Strings names = {nodes[path.front()].label()};
  if (path.size() > kLongestChain + 1) names.emplace_back("...");
  for (const NodeId id : std::span(path).last(std::min(path.size() - 1, kLongestChain)))
    names.push_back(nodes[id].name);
  return names;
}

std::vector<std::vector<NodeId>> Graph::paths_from_roots(NodeId id) const {
  std::map<NodeId, NodeId> toward = {{id, id}};
  std::vector<NodeId> queue = {id};
  std::vector<std::vector<NodeId>> paths;
  for (std::size_t i = 0; i < queue.size(); ++i) {
    const NodeId at = queue[i];
    for (const NodeId importer : nodes[at].needed_by) {
      if (toward.emplace(importer, at).second) queue.push_back(importer);
    }
    if (!nodes[at].is_root || (at == id && !nodes[id].needed_by.empty())) continue;
    std::vector<NodeId>& path = paths.emplace_back(1, at);
    while (path.back() != id) path.push_back(toward.at(path.back()));
  }
  return paths;
}

std::vector<NodeId> Graph::leaves_first(const std::vector<NodeId>& starts) const {
  std::vector<NodeId> order;
  std::vector<bool> seen(nodes.size());
  std::vector<std::pair<NodeId, std::size_t>> stack;
  const auto enter = [&](NodeId id) {
    if (!seen[id]) stack.emplace_back(id, 0);
    seen[id] = true;
  };
  for (const NodeId start : starts) {
    for (enter(start); !stack.empty();) {
      auto& [id, next_edge] = stack.back();
      if (next_edge < nodes[id].needs.size()) {
        // Skipping those gives the order that `--include` gives.
        const Edge& edge = nodes[id].needs[next_edge++];
        if (edge.kind != EdgeKind::observed) enter(edge.to);
      } else {
        order.push_back(id);
        stack.pop_back();
      }
    }
  }
  return order;
}

std::vector<NodeId> Graph::neighbours_of(NodeId id) const {
  const Node& node = nodes[id];
  const auto is_missing = [&](NodeId dll) { return nodes[dll].is(NotFound::required); };
  std::vector<NodeId> neighbours;
  std::ranges::copy_if(node.mentions, std::back_inserter(neighbours), [&](NodeId to) {
    const Node& other = nodes[to];
    return to < reached_count && other.is_a(BinaryFile::Kind::library) && other.family == nullptr &&
           other.in_wheel() == node.in_wheel() &&
           iequals(folder_of(other.label()), folder_of(node.label())) &&
           std::ranges::none_of(leaves_first({to}), is_missing);
  });
  return neighbours;
}

std::vector<std::uint64_t> Graph::sizes_of(const std::vector<NodeId>& ids) const {
  std::vector<std::uint64_t> sizes(ids.size());
  std::ranges::transform(ids, sizes.begin(), [&](NodeId id) { return nodes[id].file()->size; });
  return sizes;
}

}  // namespace wheelrepair
