// A library that is older than the one that the wheel was compiled with. torch refuses such a
// cuDNN at its first convolution, although every import is met.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"
#include "site/build_settings.hpp"

namespace wheelrepair {
namespace {

std::optional<Diagnostic> compare_with_stated(const Graph& graph, NodeId id,
                                              const std::string& compiled) {
  const Node& node = graph.nodes[id];
  const Dependency* const project = node.dependency;
  const BinaryFile* const file = node.content;
  const std::string refusal = fmt::format(
      "the wheel was compiled with {} {}, and refuses an older one", node.family->name, compiled);
  if (file != nullptr && is_older_release(file->version(), compiled)) {
    return about_file(
        graph, id, codes::old_runtime.as(Severity::error),
        fmt::format("{} is version {}; {}", file->label, file->version(), refusal),
        fmt::format("build again with {0} {1}, or use {0} {2} or later if it supports your cards",
                    node.family->name, first_two_numbers(file->version()),
                    first_two_numbers(compiled)));
  }
  if (project == nullptr || file != nullptr || project->is_companion ||
      project->versions.overlaps(">=" + first_two_numbers(compiled)))
    return std::nullopt;
  return about_file(
      graph, id, codes::old_runtime.as(Severity::error),
      fmt::format("{} is left to {}{}; {}", node.name, project->name, project->versions.text(),
                  refusal),
      fmt::format("build again with that release, or require {} or later if it supports your cards",
                  first_two_numbers(compiled)));
}

}  // namespace

Diagnostics check_compiled_with(const Graph& graph) {
  Diagnostics findings;
  std::set<const Family*> judged;
  for (NodeId id = 0; id < graph.reached().size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.family == nullptr || judged.contains(node.family) ||
        !checks_version_of(*graph.project, *node.family))
      continue;
    const std::string compiled = graph.project->compiled_version(node.family);
    auto finding = compiled.empty() ? std::nullopt : compare_with_stated(graph, id, compiled);
    if (!finding) continue;
    findings.push_back(std::move(*finding));
    judged.insert(node.family);
  }
  return findings;
}

}  // namespace wheelrepair
