#include "graph/graph.hpp"

#include <fmt/format.h>

namespace wheelrepair {
namespace {

bool does_nothing_load(const Graph& graph) {
  const std::vector<Node>& nodes = graph.nodes;
  const auto importers = [&](NodeId id) {
    NodeIds all = nodes[id].needed_by;
    std::erase_if(all, [&](NodeId importer) {
      return std::ranges::none_of(nodes[importer].needs, [&](const Edge& edge) {
        return edge.to == id && edge.kind == EdgeKind::import;
      });
    });
    return all;
  };
  const NodeIds missing = graph.select(
      [](const Node& node) { return node.is(NotFound::required) && !node.may_be_at_hand; });
  const NodeIds failing = graph.reach(missing, importers);
  const std::set<NodeId> broken(failing.begin(), failing.end());
  // A copy of someone's runtime is not what the package is there for.
  const auto is_runtime = [&](NodeId id) {
    return nodes[id].family != nullptr && nodes[id].family->follows_linker;
  };
  return !broken.empty() && std::ranges::all_of(graph.roots(), [&](NodeId id) {
    return nodes[id].is_presumed && (broken.contains(id) || is_runtime(id));
  });
}

}  // namespace

void Graph::link_parents() {
  for (NodeId id = reached_count; id < nodes.size(); ++id) nodes[id].top = id;
  for (NodeId id = 0; id < reached_count; ++id) {
    for (const Edge& edge : nodes[id].needs) {
      NodeIds& importers = nodes[edge.to].needed_by;
      if (edge.to != id && (importers.empty() || importers.back() != id)) importers.push_back(id);
    }
  }
  std::vector<bool> seen(nodes.size());
  const auto spread = [&](NodeIds queue) {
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
  nothing_loads = does_nothing_load(*this);
}

Strings Graph::chain(NodeId id) const {
  Strings names;
  for (NodeId at = id; at != nodes[id].top && names.size() < kLongestChain;
       at = nodes[at].parent.value_or(at)) {
    names.push_back(nodes[at].short_label());
  }
  if (nodes[id].depth > kLongestChain) names.emplace_back("...");
  names.push_back(nodes[nodes[id].top].label());
  std::ranges::reverse(names);
  return names;
}

std::string Graph::why_needed(NodeId id, bool as_noun) const {
  const std::optional<NodeId> parent = nodes[id].parent;
  if (const python::Action* const opener = nodes[id].opened_by;
      opener != nullptr && (!parent || !opener->by_name))
    return opener->place() + (opener->by_name ? " opens it" : " opens it as " + opener->path);
  if (!parent)
    return nodes[id].is_included ? "`--include` names it" : "a program needs its own copy";
  const std::map<EdgeKind, std::pair<std::string_view, std::string_view>> words = {
      {EdgeKind::import, {"import", "imports it"}},
      {EdgeKind::delay, {"delay import", "delay-loads it"}},
      {EdgeKind::forwarder, {"forwarder", "forwards exports to it"}},
      {EdgeKind::opened, {"run-time part", "opens it at run time"}},
      {EdgeKind::observed, {"observed load", "was seen to load it"}}};
  auto [noun, verb] = words.at(nodes[id].parent_kind);
  // The catalog says what a required project's DLL needs, but not how.
  if (nodes[id].parent_kind == EdgeKind::opened && nodes[*parent].is(Supplier::project)) {
    noun = "dependency";
    verb = "needs it";
  }
  return as_noun ? fmt::format("{} of {}", noun, nodes[*parent].short_label())
                 : fmt::format("{} {}", nodes[*parent].short_label(), verb);
}

Strings Graph::labels(const NodeIds& path) const {
  Strings names = {nodes[path.front()].label()};
  if (path.size() > kLongestChain + 1) names.emplace_back("...");
  for (const NodeId id : std::span(path).last(std::min(path.size() - 1, kLongestChain)))
    names.push_back(nodes[id].short_label());
  return names;
}

std::vector<NodeIds> Graph::paths_from_roots(NodeId id) const {
  std::map<NodeId, NodeId> toward = {{id, id}};
  NodeIds queue = {id};
  std::vector<NodeIds> paths;
  for (std::size_t i = 0; i < queue.size(); ++i) {
    const NodeId at = queue[i];
    for (const NodeId importer : nodes[at].needed_by) {
      if (toward.emplace(importer, at).second) queue.push_back(importer);
    }
    if (!nodes[at].is_root || (at == id && !nodes[id].needed_by.empty())) continue;
    NodeIds& path = paths.emplace_back(1, at);
    while (path.back() != id) path.push_back(toward.at(path.back()));
  }
  return paths;
}

NodeIds Graph::reach(const NodeIds& starts, const Successors& successors) const {
  NodeIds order;
  std::vector<bool> seen(nodes.size());
  std::vector<std::pair<NodeId, NodeIds>> stack;  // With its successors, the next one last.
  const auto enter = [&](NodeId id) {
    if (seen[id]) return;
    seen[id] = true;
    std::ranges::reverse(stack.emplace_back(id, successors(id)).second);
  };
  for (const NodeId start : starts) {
    for (enter(start); !stack.empty();) {
      auto& [id, waiting] = stack.back();
      if (waiting.empty()) {
        order.push_back(id);
        stack.pop_back();
      } else {
        const NodeId next = waiting.back();
        waiting.pop_back();
        enter(next);
      }
    }
  }
  return order;
}

NodeIds Graph::needs_of(NodeId id) const {
  NodeIds needs;
  for (const Edge& edge : nodes[id].needs) {
    // Skipping those gives the order that `--include` gives.
    if (edge.kind != EdgeKind::observed) needs.push_back(edge.to);
  }
  return needs;
}

NodeIds Graph::leaves_first(const NodeIds& starts) const {
  return reach(starts, [&](NodeId id) { return needs_of(id); });
}

NodeIds Graph::select(const std::function<bool(const Node&)>& predicate) const {
  NodeIds ids;
  for (NodeId id = 0; id < reached_count; ++id) {
    if (predicate(nodes[id])) ids.push_back(id);
  }
  return ids;
}

NodeIds Graph::supplied_by(Supplier who) const {
  return select([&](const Node& node) { return node.is(who); });
}

NodeIds Graph::unreached() const {
  NodeIds ids;
  for (NodeId id = reached_count; id < nodes.size() && nodes[id].in_wheel(); ++id)
    ids.push_back(id);
  return ids;
}

NodeIds Graph::programs() const {
  return select(
      [](const Node& node) { return node.is_root && node.is_a(BinaryFile::Kind::program); });
}

Strings Graph::dlls_of(const Dependency& dependency) const {
  Strings names;
  for (const Node& node : reached()) {
    if (node.dependency == &dependency) names.push_back(node.name);
  }
  return names;
}

NodeIds Graph::neighbours_of(NodeId id) const {
  const Node& node = nodes[id];
  const auto is_missing = [&](NodeId dll) { return nodes[dll].is(NotFound::required); };
  NodeIds neighbours;
  std::ranges::copy_if(node.mentions, std::back_inserter(neighbours), [&](NodeId to) {
    const Node& other = nodes[to];
    return to < reached_count && other.is_a(BinaryFile::Kind::library) && other.family == nullptr &&
           iequals(folder_of(other.path()), folder_of(node.path())) &&
           std::ranges::none_of(leaves_first({to}), is_missing);
  });
  return neighbours;
}

std::vector<std::uint64_t> Graph::sizes_of(const NodeIds& ids) const {
  std::vector<std::uint64_t> sizes(ids.size());
  std::ranges::transform(ids, sizes.begin(), [&](NodeId id) { return nodes[id].file()->size; });
  return sizes;
}

}  // namespace wheelrepair
