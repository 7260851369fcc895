// What only back ends and plugins lack, in a wheel that loads without them.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

NodeIds missing_below(const Graph& graph, const NodeIds& roots) {
  NodeIds ids = graph.leaves_first(roots);
  std::erase_if(ids, [&](NodeId id) { return !graph.nodes[id].is(NotFound::required); });
  return ids;
}

/// The missing DLLs that only alternatives need. Where nothing loads, the one of each list that
/// lacks least is no longer a choice.
std::set<NodeId> lacked_by_alternatives(const Graph& graph) {
  NodeIds spare;
  for (NodeIds list : graph.alternatives) {
    const auto lacks = [&](NodeId id) { return missing_below(graph, {id}).size(); };
    if (graph.nothing_loads) list.erase(std::ranges::min_element(list, {}, lacks));
    append(spare, list);
  }
  if (spare.empty()) return {};
  NodeIds others = graph.roots();
  std::erase_if(others, [&](NodeId id) { return has(spare, id); });
  const NodeIds lacked = missing_below(graph, spare);
  std::set<NodeId> only(lacked.begin(), lacked.end());
  for (const NodeId id : missing_below(graph, others)) only.erase(id);
  return only;
}

/// `words` has a place for the parts, and one for the DLLs.
Diagnostic about_all(const Graph& graph, const std::set<NodeId>& ids, std::string_view words) {
  Diagnostic finding = not_found(graph, *ids.begin());
  Strings parts;
  Strings dlls;
  finding.details.clear();
  finding.lacking_nodes.assign(ids.begin(), ids.end());
  for (const NodeId id : ids) {
    const std::string& part = graph.nodes[graph.nodes[id].top].label();
    add_once(parts, graph.nodes[graph.nodes[id].top].short_label());
    finding.details.push_back(fmt::format("{} matters only if the package opens {}",
                                          dlls.emplace_back(graph.nodes[id].name), part));
  }
  finding.message = fmt::format(fmt::runtime(words), abridge(parts), abridge(dlls));
  return finding;
}

}  // namespace

std::set<NodeId> check_optional_parts(const Graph& graph, Diagnostics& findings) {
  std::set<NodeId> reported = lacked_by_alternatives(graph);
  if (!reported.empty()) {
    Diagnostic& finding = findings.emplace_back(about_all(
        graph, reported, "the back ends {} are optional, and load only where the user has {}"));
    finding.code = codes::optional_dll;
    finding.hint = "to bundle those of one back end, repair with their folder in `--add-path DIR`";
  }
  std::set<NodeId> presumed;
  for (NodeId id = 0; id < graph.reached().size() && !graph.nothing_loads; ++id) {
    const Node& node = graph.nodes[id];
    if (node.is(NotFound::required) && node.is_presumed && !reported.contains(id))
      presumed.insert(id);
  }
  if (presumed.size() < 2) return reported;
  findings.push_back(
      about_all(graph, presumed, "{} cannot load if the package opens them, for lack of {}"));
  reported.merge(presumed);
  return reported;
}

}  // namespace wheelrepair
