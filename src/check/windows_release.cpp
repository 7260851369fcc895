// What an older Windows refuses or lacks.
#include <fmt/format.h>

#include "check/findings.hpp"

namespace wheelrepair {
namespace {

/// The system imports of `node` that came with Windows releases after `target`.
Strings newer_imports(const Graph& graph, const Node& node, Version target) {
  Strings lacking;
  for (const Edge& edge : node.needs) {
    // A delay import is how programs use a newer function only where it exists.
    if (edge.kind != EdgeKind::import || graph.nodes[edge.to].origin != Origin::system) continue;
    for (const WindowsAdditions& additions : catalog().windows_additions) {
      if (catalog().windows_releases.at(additions.release) <= target) continue;
      if (matches_any(additions.dlls, edge.link->dll)) {
        lacking.push_back(fmt::format("{} (Windows {})", edge.link->dll, additions.release));
      }
      for (const std::string& symbol : edge.link->symbols) {
        if (!has(additions.symbols, symbol)) continue;
        lacking.push_back(
            fmt::format("{} from {} (Windows {})", symbol, edge.link->dll, additions.release));
      }
    }
  }
  return lacking;
}

}  // namespace

void check_windows_release(const Graph& graph, const std::string& release, Findings& findings) {
  const Version target = catalog().windows_releases.at(release);
  const std::string hint = fmt::format("use a build of it that supports Windows {}", release);
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (!node.binary) continue;
    if (node.binary->image.subsystem > target) {
      findings.push_back(finding_about(
          graph, id, "windows-subsystem", Severity::error,
          fmt::format("{} asks for subsystem version {}, and Windows {} is {}", node.label(),
                      node.binary->image.subsystem.text(), release, target.text()),
          hint));
    }
    if (const Strings lacking = newer_imports(graph, node, target); !lacking.empty()) {
      findings.push_back(finding_about(graph, id, "windows-import", Severity::error,
                                       fmt::format("{} imports what Windows {} lacks: {}",
                                                   node.label(), release, abridge(lacking)),
                                       hint));
    }
  }
}

}  // namespace wheelrepair
