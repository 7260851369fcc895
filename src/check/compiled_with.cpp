// A library that is older than the one that the wheel was compiled with. torch refuses such a
// cuDNN at its first convolution, although every import is met.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"
#include "resolve/build_settings.hpp"

namespace wheelrepair {
namespace {

std::string release_text(std::string_view version) {
  return Version::find_in(version).value_or(Version()).text();
}

std::optional<Diagnostic> compare_with_stated(const Analysis& analysis, NodeId id,
                                              const std::string& compiled) {
  const Node& node = analysis.graph.nodes[id];
  const Project* const project = node.loan() != nullptr ? node.loan()->project : nullptr;
  const BinaryFile* const file = project != nullptr ? project->find(node.name) : node.file();
  const std::string refusal = fmt::format(
      "the wheel was compiled with {} {}, and refuses an older one", node.family->name, compiled);
  if (file != nullptr && is_older_release(file->version(), compiled)) {
    return about_file(
        analysis.graph, id, codes::old_runtime.as(Severity::error),
        fmt::format("{} is version {}; {}", file->label, file->version(), refusal),
        fmt::format("build again with {0} {1}, or use {0} {2} or later if it serves your cards",
                    node.family->name, release_text(file->version()), release_text(compiled)));
  }
  const auto new_enough = VersionRange::parse(">=" + release_text(compiled));
  if (project == nullptr || file != nullptr || project->is_companion || !new_enough ||
      project->versions.overlaps(*new_enough))
    return std::nullopt;
  return about_file(
      analysis.graph, id, codes::old_runtime.as(Severity::error),
      fmt::format("{} is left to {}{}; {}", node.name, project->name, project->versions.text(),
                  refusal),
      fmt::format("build again with that release, or require {} or later if it serves your cards",
                  release_text(compiled)));
}

/// Where the wheel does not say, the build most likely used the copy that its variables name, or
/// else the one that comes first.
std::optional<Diagnostic> compare_with_passed_over(const Analysis& analysis, NodeId id) {
  const Node& node = analysis.graph.nodes[id];
  const Candidate* const chosen = node.choice.chosen();
  const std::string version = node.file()->version();
  for (const Candidate& other : node.choice.candidates) {
    const bool is_named = other.folder->kind == SearchFolder::Kind::build_variable;
    if (&other == chosen || other.verdict.kind == Verdict::Kind::unfit ||
        (!is_named && &other > chosen))
      continue;
    const std::string theirs = BinaryFile::on_this_machine(other.path).version();
    if (!is_older_release(version, theirs)) continue;
    return about_file(
        analysis.graph, id, codes::old_runtime.error_if(is_named && !chosen->folder->is_explicit()),
        fmt::format("{} is version {}, but {} leads to {}; the wheel refuses an older {} than it "
                    "was compiled with, and does not say which that was",
                    to_text(chosen->path), version, other.folder->label, theirs, node.family->name),
        fmt::format("build again with {} {}; if the build did use it, point {} at it",
                    node.family->name, release_text(version),
                    is_named ? other.folder->label : "`--add-path`"));
  }
  return std::nullopt;
}

}  // namespace

Diagnostics check_compiled_with(const Analysis& analysis) {
  Diagnostics findings;
  std::set<const Family*> judged;
  for (NodeId id = 0; id < analysis.graph.reached().size(); ++id) {
    const Node& node = analysis.graph.nodes[id];
    if (node.family == nullptr || judged.contains(node.family) ||
        !checks_version_of(analysis.inventory, *node.family))
      continue;
    std::optional<Diagnostic> finding;
    if (const std::string compiled = analysis.compiled_version(node.family); !compiled.empty()) {
      finding = compare_with_stated(analysis, id, compiled);
    } else if (node.added() != nullptr) {
      finding = compare_with_passed_over(analysis, id);
    }
    if (!finding) continue;
    findings.push_back(std::move(*finding));
    judged.insert(node.family);
  }
  return findings;
}

}  // namespace wheelrepair
