// Doubts about the copies that a repair takes from this machine.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

std::optional<Diagnostic> doubt_about(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  const Added& added = *node.added();
  const auto warn = [&](Code code, const std::string& what, std::string hint) {
    return about_file(graph, id, code.as(Severity::warning),
                      fmt::format("{} {}", to_text(added.file->on_disk().path), what),
                      std::move(hint));
  };
  if (added.unlike_part != nullptr) {
    return warn(codes::mixed_versions,
                fmt::format("is from another release of {} than the wheel's {}", node.family->name,
                            added.unlike_part->label),
                "remove the DLLs that were copied by hand, and repair again");
  }
  const auto wanted = release_in(graph.built_with, node.family->toolkit);
  if (!wanted) return std::nullopt;
  const Toolkit& toolkit = *wanted->toolkit;
  const auto release = release_in(added.folder->releases, &toolkit);
  if (!node.family->is_in_toolkit() && release && release->major != wanted->major) {
    return warn(codes::mixed_cuda,
                fmt::format("is for {} {}, but the wheel was built with {}", toolkit.name,
                            release->major, wanted->text()),
                fmt::format("use the build of {} for {} {}", node.family->name, toolkit.name,
                            wanted->major));
  }
  // Other programs put their own copies on PATH.
  if (node.family->is_in_toolkit() && added.folder->kind == SearchFolder::Kind::on_path &&
      wanted->minor && (!release || !release->minor)) {
    return warn(codes::unknown_toolkit,
                fmt::format("may not be from {}, which the wheel was built with", wanted->text()),
                fmt::format("pass that toolkit with `{} DIR`", toolkit.option()));
  }
  return std::nullopt;
}

}  // namespace

Diagnostics check_sources(const Analysis& analysis) {
  Diagnostics findings;
  const Graph& graph = analysis.graph;
  std::map<std::string, std::string> mangled_earlier;
  for (const BinaryFile* file : analysis.inventory.site_binaries) {
    if (unmangled(file->name) != file->name)
      mangled_earlier[lower(unmangled(file->name))] = file->label;
  }
  std::set<const Family*> doubted;
  for (const NodeId id : graph.added()) {
    const Node& node = graph.nodes[id];
    if (const auto earlier = mangled_earlier.find(lower(node.name));
        earlier != mangled_earlier.end() && earlier->second != analysis.plan.decisions[id].member) {
      findings.push_back(about_file(
          graph, id, codes::dlls_duplicated,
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
  return findings;
}

}  // namespace wheelrepair
