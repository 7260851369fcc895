// Doubts about the copies that a repair takes from this machine.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"
#include "resolve/search.hpp"
#include "site/build_settings.hpp"

namespace wheelrepair {
namespace {

std::optional<Diagnostic> doubt_about(const Search& search, NodeId id) {
  const Graph& graph = search.graph;
  const Node& node = graph.nodes[id];
  const Candidate& chosen = *search.choice_of(node).chosen();
  const auto warn = [&](Code code, const std::string& what, std::string hint) {
    return about_file(graph, id, code.as(Severity::warning),
                      fmt::format("{} {}", to_text(chosen.path), what), std::move(hint));
  };
  if (chosen.verdict.unlike_part != nullptr) {
    return warn(codes::mixed_versions,
                fmt::format("is from another release of {} than the wheel's {}", node.family->name,
                            chosen.verdict.unlike_part->label),
                "remove the DLLs that were copied by hand, and repair again");
  }
  const auto wanted = release_in(graph.built_with, node.family->toolkit);
  if (!wanted) return std::nullopt;
  const Toolkit& toolkit = *wanted->toolkit;
  const auto release = release_in(chosen.folder->releases, &toolkit);
  if (!node.family->is_in_toolkit() && release && release->major != wanted->major) {
    return warn(codes::mixed_cuda,
                fmt::format("is for {} {}, but the wheel was built with {}", toolkit.name,
                            release->major, wanted->text()),
                fmt::format("use the build of {} for {} {}", node.family->name, toolkit.name,
                            wanted->major));
  }
  // Other programs put their own copies on PATH.
  if (node.family->is_in_toolkit() && chosen.folder->kind == SearchFolder::Kind::on_path &&
      wanted->minor && (!release || !release->minor)) {
    return warn(codes::unknown_toolkit,
                fmt::format("may not be from {}, which the wheel was built with", wanted->text()),
                fmt::format("pass that toolkit with `{} DIR`", toolkit.option()));
  }
  return std::nullopt;
}

/// Where the wheel does not say, the build most likely used the copy that its variables name, or
/// else the one that comes first.
std::optional<Diagnostic> compare_with_passed_over(const Search& search, NodeId id) {
  const Node& node = search.graph.nodes[id];
  const Candidate* const chosen = search.choice_of(node).chosen();
  const std::string version = node.file()->version();
  for (const Candidate& other : search.choice_of(node).candidates) {
    const bool is_named = other.folder->kind == SearchFolder::Kind::build_variable;
    if (&other == chosen || other.verdict.kind == Verdict::Kind::unfit ||
        (!is_named && &other > chosen))
      continue;
    const std::string theirs = BinaryFile::on_this_machine(other.path).version();
    if (!is_older_release(version, theirs)) continue;
    return about_file(
        search.graph, id, codes::old_runtime.error_if(is_named && !chosen->folder->is_explicit()),
        fmt::format("{} is version {}, but {} leads to {}; the wheel refuses an older {} than it "
                    "was compiled with, and does not say which that was",
                    to_text(chosen->path), version, other.folder->label, theirs, node.family->name),
        fmt::format("build again with {} {}; if the build did use it, point {} at it",
                    node.family->name, first_two_numbers(version),
                    is_named ? other.folder->label : "`--add-path`"));
  }
  return std::nullopt;
}

}  // namespace

Diagnostics check_sources(const Search& search) {
  Diagnostics findings;
  const Graph& graph = search.graph;
  std::set<const Family*> doubted;
  std::set<const Family*> too_old;
  for (const NodeId id : search.found()) {
    const Family* const family = graph.nodes[id].family;
    if (family == nullptr) continue;
    if (auto doubt = doubt_about(search, id); doubt && doubted.insert(family).second)
      findings.push_back(std::move(*doubt));
    if (!checks_version_of(*graph.project, *family) ||
        graph.project->compiled_with.contains(family))
      continue;
    if (auto doubt = compare_with_passed_over(search, id); doubt && too_old.insert(family).second)
      findings.push_back(std::move(*doubt));
  }
  return findings;
}

}  // namespace wheelrepair
