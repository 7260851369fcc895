// What only back ends and plugins lack, in a wheel that loads without them.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

std::vector<NodeId> missing_below(const Graph& graph, const std::vector<NodeId>& roots) {
  std::vector<NodeId> ids = graph.leaves_first(roots);
  std::erase_if(ids, [&](NodeId id) { return !graph.nodes[id].is(NotFound::required); });
  return ids;
}

/// The missing DLLs that only alternatives need. Where nothing loads, the one of each list that
/// lacks least is no longer a choice.
std::set<NodeId> lacked_by_alternatives(const Analysis& analysis) {
  const Graph& graph = analysis.graph;
  std::vector<NodeId> spare;
  for (std::vector<NodeId> list : graph.alternatives) {
    const auto lacks = [&](NodeId id) { return missing_below(graph, {id}).size(); };
    if (analysis.nothing_loads) list.erase(std::ranges::min_element(list, {}, lacks));
    append(spare, list);
  }
  if (spare.empty()) return {};
  std::vector<NodeId> others = graph.roots();
  std::erase_if(others, [&](NodeId id) { return has(spare, id); });
  const std::vector<NodeId> lacked = missing_below(graph, spare);
  std::set<NodeId> only(lacked.begin(), lacked.end());
  for (const NodeId id : missing_below(graph, others)) only.erase(id);
  return only;
}

/// `words` has a place for the parts, and one for the DLLs.
Diagnostic about_all(const Analysis& analysis, const std::set<NodeId>& ids,
                     std::string_view words) {
  const Graph& graph = analysis.graph;
  Diagnostic finding = not_found(analysis, *ids.begin());
  Strings parts;
  Strings dlls;
  finding.details.clear();
  for (const NodeId id : ids) {
    const std::string& part = graph.nodes[graph.nodes[id].top].label();
    add_once(parts, graph.nodes[graph.nodes[id].top].name);
    finding.details.push_back(fmt::format("{} matters only if the package opens {}",
                                          dlls.emplace_back(graph.nodes[id].name), part));
  }
  finding.message = fmt::format(fmt::runtime(words), abridge(parts), abridge(dlls));
  return finding;
}

}  // namespace

std::set<NodeId> check_optional_parts(const Analysis& analysis, Diagnostics& findings) {
  const Graph& graph = analysis.graph;
  std::set<NodeId> reported = lacked_by_alternatives(analysis);
  if (!reported.empty()) {
    Diagnostic& finding = findings.emplace_back(about_all(
        analysis, reported, "the back ends {} are optional, and load only where the user has {}"));
    finding.code = codes::optional_dll;
    finding.hint = "to bundle those of one back end, repair with their folder in `--add-path DIR`";
    finding.places_searched.clear();
  }
  std::set<NodeId> presumed;
  for (NodeId id = 0; id < graph.reached().size() && !analysis.nothing_loads; ++id) {
    const Node& node = graph.nodes[id];
    if (node.is(NotFound::required) && node.is_presumed && !reported.contains(id) &&
        !node.choice.has(Verdict::Kind::forbidden))
      presumed.insert(id);
  }
  if (presumed.size() < 2) return reported;
  findings.push_back(
      about_all(analysis, presumed, "{} cannot load if the package opens them, for lack of {}"));
  reported.merge(presumed);
  return reported;
}

}  // namespace wheelrepair
