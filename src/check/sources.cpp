// Doubts about the copies that a repair takes from this machine.
#include <fmt/format.h>

#include "check/findings.hpp"

namespace wheelrepair {
namespace {

std::optional<Finding> doubt_about(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  const auto warn = [&](std::string code, const std::string& what, std::string hint) {
    return finding_about(graph, id, std::move(code), Severity::warning,
                         fmt::format("{} {}", to_text(node.file.path), what), std::move(hint));
  };
  if (!node.unlike_member.empty()) {
    return warn("mixed-versions",
                fmt::format("is from another release of {} than the wheel's {}", node.family->name,
                            node.unlike_member),
                "remove the DLLs that were copied by hand, and repair again");
  }
  const std::optional<Toolkit>& cuda = node.folder->cuda;
  if (!graph.toolkit) return std::nullopt;
  if (node.family->same_cuda_major && cuda && cuda->major != graph.toolkit->major) {
    return warn(
        "mixed-cuda",
        fmt::format("is for CUDA {}, but the wheel was built with {}", cuda->major,
                    graph.toolkit->text()),
        fmt::format("use the build of {} for CUDA {}", node.family->name, graph.toolkit->major));
  }
  // Other programs put their own CUDA DLLs on PATH.
  if (node.family->installation == Installation::cuda_toolkit && node.folder->label == "PATH" &&
      graph.toolkit->minor && (!cuda || !cuda->minor)) {
    return warn(
        "unknown-toolkit",
        fmt::format("may not be from {}, which the wheel was built with", graph.toolkit->text()),
        "pass that toolkit with `--cuda-root DIR`");
  }
  return std::nullopt;
}

}  // namespace

void check_sources(const Analysis& analysis, Findings& findings) {
  const Graph& graph = analysis.graph;
  std::map<std::string, std::string> mangled_earlier;
  for (const auto& [name, member] : analysis.inventory.binaries_by_name) {
    if (unmangled(name) != name)
      mangled_earlier[unmangled(name)] = analysis.inventory.members[member].name;
  }
  std::set<const Family*> doubted;
  for (const NodeId id : graph.with_origin(Origin::added)) {
    const Node& node = graph.nodes[id];
    if (const auto earlier = mangled_earlier.find(lower(node.name));
        earlier != mangled_earlier.end() && earlier->second != analysis.plan.decisions[id].member) {
      findings.push_back(finding_about(
          graph, id, "dlls-duplicated", Severity::warning,
          fmt::format(
              "{} is added, although an earlier repair added it as {}; the two share no state",
              node.name, earlier->second),
          "repair the original wheel instead; in a source tree, delete the older file"));
    }
    if (node.family == nullptr || doubted.contains(node.family)) continue;
    if (auto finding = doubt_about(graph, id)) {
      findings.push_back(std::move(*finding));
      doubted.insert(node.family);
    }
  }
}

}  // namespace wheelrepair
