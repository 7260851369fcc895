// Imported names and ordinals that are not there.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"
#include "graph/demands.hpp"

namespace wheelrepair {
namespace {

struct Lack {
  NodeId dll;
  std::string symbol;
};

/// Follows forwarders to the DLL that should export `symbol`. DLLs that we cannot read pass.
std::optional<Lack> find_lack(const Graph& graph, NodeId id, std::string symbol) {
  // Forwarders that come back to where they were export nothing.
  for (std::set<const pe::Forwarder*> seen;;) {
    const Node& node = graph.nodes[id];
    if (node.binary() == nullptr) return std::nullopt;
    if (!node.binary()->exports.has(symbol)) break;
    const pe::Forwarder* const forwarder = node.binary()->exports.forwarder(symbol);
    if (forwarder == nullptr) return std::nullopt;
    if (!seen.insert(forwarder).second) break;
    const std::string target = forwarder->dll();
    const auto edge = std::ranges::find_if(node.needs, [&](const Edge& e) {
      return e.kind == EdgeKind::forwarder && iequals(e.link->dll, target);
    });
    if (edge == node.needs.end()) return std::nullopt;
    id = edge->to;
    symbol = forwarder->symbol;
  }
  return Lack{id, std::move(symbol)};
}

Diagnostic missing_exports(const Graph& graph, NodeId importer, const Edge& edge, NodeId dll,
                           Strings symbols, bool may_drop) {
  const bool by_ordinal = symbols.front().starts_with('#');
  for (std::string& symbol : symbols) {
    if (symbol.starts_with('#')) symbol.replace(0, 1, "ordinal ");
  }
  const Node& lacking = graph.nodes[dll];
  const std::string through =
      dll == edge.to ? "" : " through " + graph.nodes[edge.to].short_label();
  Diagnostic finding{
      codes::missing_export, lacking.label(),
      fmt::format("{} does not export {}, which {} imports{} (error {})", lacking.label(),
                  abridge(symbols), graph.nodes[importer].label(), through, by_ordinal ? 182 : 127),
      fmt::format("use the {} that {} was linked against, or rebuild against this one{}",
                  lacking.short_label(), graph.nodes[importer].short_label(),
                  may_drop ? or_drop(graph, importer) : ""),
      graph.chain(importer)};
  finding.chain.push_back(graph.nodes[edge.to].short_label());
  if (dll != edge.to) finding.chain.push_back(lacking.short_label());
  if (lacking.in_wheel() && lacking.file()->on_disk() != nullptr)
    finding.details.push_back("taken from " + to_text(lacking.file()->on_disk()->path));
  return finding;
}

void check_ordinals(const Graph& graph, NodeId importer, const Edge& edge, Diagnostics& findings) {
  const Node& dll = graph.nodes[edge.to];
  if (dll.family == nullptr || !dll.family->fixed_ordinals || dll.binary() == nullptr) return;
  const auto find = [&](const std::string& name) -> const pe::Binary* {
    const auto to = std::ranges::find_if(
        dll.needs, [&](const Edge& e) { return e.link != nullptr && iequals(e.link->dll, name); });
    if (to != dll.needs.end()) return graph.nodes[to->to].binary();
    const BinaryFile* const lent = dll.is(Supplier::project) ? dll.dependency->find(name) : nullptr;
    return lent != nullptr ? lent->binary.get() : nullptr;
  };
  const auto symbol = std::ranges::find_if(
      edge.link->symbols, [&](const std::string& s) { return renumbers(*dll.binary(), s, find); });
  if (symbol == edge.link->symbols.end()) return;
  const pe::Forwarder& forwarder = *dll.binary()->exports.forwarder(*symbol);
  findings.push_back(about_file(
      graph, edge.to, unless_presumed(graph, importer, codes::wrong_ordinal),
      fmt::format("{} imports ordinal {} of {}, but this copy is a stub with its own numbering: "
                  "the call would reach {}",
                  graph.nodes[importer].label(), symbol->substr(1), dll.label(), forwarder.symbol),
      fmt::format(
          "use the original {} that it was linked against; pass its folder with `--add-path DIR`",
          dll.family->name)));
}

}  // namespace

Diagnostics check_exports(const Graph& graph) {
  Diagnostics findings;
  for (NodeId id = 0; id < graph.reached().size(); ++id) {
    for (const Edge& edge : graph.nodes[id].needs) {
      if (edge.kind != EdgeKind::import && edge.kind != EdgeKind::delay) continue;
      std::map<NodeId, Strings> lacks;
      for (const std::string& symbol : edge.link->symbols) {
        if (auto lack = find_lack(graph, edge.to, symbol))
          lacks[lack->dll].push_back(std::move(lack->symbol));
      }
      for (auto& [dll, symbols] : lacks) {
        Diagnostic& finding = findings.emplace_back(missing_exports(
            graph, id, edge, dll, std::move(symbols), findings.size() < kFewFindings));
        finding.code = unless_presumed(graph, id, finding.code);
        const Dependency* const other = graph.nodes[dll].dependency;
        if (other == nullptr || !other->project) continue;
        finding.details.push_back("it is that of " + other->source());
        // The user's torch need not be the one that is installed here.
        finding.code = unless_presumed(other->is_extended && !other->is_certain, finding.code);
      }
      check_ordinals(graph, id, edge, findings);
    }
  }
  return findings;
}

}  // namespace wheelrepair
