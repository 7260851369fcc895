// Whether the wheel gets a C++ runtime that is new enough, and leaves one to its neighbours.
#include "resolve/cpp_runtime.hpp"
#include "base/codes.hpp"

#include <fmt/format.h>
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

void check_runtime_age(const Graph& graph, Diagnostics& findings) {
  for (NodeId id = 0; id < graph.reached().size(); ++id) {
    const Node& runtime = graph.nodes[id];
    if (runtime.binary() == nullptr || runtime.family == nullptr || !runtime.family->follows_linker)
      continue;
    for (const NodeId importer_id : runtime.needed_by) {
      const Node& importer = graph.nodes[importer_id];
      const auto needs_newer = [&](const Edge& edge) {
        return edge.to == id &&
               (edge.link == nullptr || depends_on_release(*runtime.family, *edge.link));
      };
      if (importer.binary() == nullptr ||
          !is_runtime_too_old(*runtime.binary(), *importer.binary()) ||
          std::ranges::none_of(importer.needs, needs_newer))
        continue;
      Diagnostic& finding = findings.emplace_back(
          about_file(graph, id, codes::old_runtime,
                     fmt::format("{} is from Visual C++ {}, older than the {} that linked {}; "
                                 "that can crash or give error 1114",
                                 runtime.label(), runtime.binary()->image.linker.text(),
                                 importer.binary()->image.linker.text(), importer.label()),
                     runtime.family->hint));
      if (runtime.added() != nullptr)
        finding.details.push_back("taken from " + to_text(runtime.file()->on_disk().path));
      break;
    }
  }
}

/// In the output. Empty if the binary has no C++ library, or cannot be read.
std::string cpp_library_of(const Analysis& analysis, NodeId id) {
  const pe::Binary* const binary = analysis.graph.nodes[id].binary();
  const pe::Link* const link =
      binary != nullptr ? find_cpp_library(*analysis.catalog, *binary) : nullptr;
  return link != nullptr ? lower(analysis.plan.decisions[id].edits.renamed(link->dll)) : "";
}

/// For an importer that takes whichever runtime of that name was loaded first.
std::optional<Diagnostic> judge_sharing(const Analysis& analysis, NodeId id, const Edge& edge) {
  const Node& importer = analysis.graph.nodes[id];
  const Node& runtime = analysis.graph.nodes[edge.to];
  const bool is_new = is_new_code(*runtime.family, {importer.binary(), edge.link});
  const auto denied = analysis.plan.denied_own_runtime.find(id);
  const Hindrance* const why =
      denied != analysis.plan.denied_own_runtime.end() ? &denied->second : nullptr;
  const bool is_forced = why != nullptr && (is_new || importer.is_a(BinaryFile::Kind::module));
  if (!is_new && !is_forced) return std::nullopt;
  const std::string name = lower(runtime.name);
  std::string message =
      is_new ? fmt::format(
                   "{} was linked by Visual C++ {}, and can crash if another package has "
                   "loaded an older {} first",
                   importer.label(), importer.binary()->image.linker.text(), name)
             : fmt::format("{} takes the {} of whichever package is imported first",
                           importer.label(), name);
  std::string hint = "pass `--mangle` to `repair`, which gives it a copy of its own";
  if (runtime.loan() != nullptr) {
    hint = fmt::format("repair {} in the same command, with `--mangle`",
                       runtime.loan()->project->name);
  }
  if (why != nullptr) {
    message += fmt::format("; the name is kept because {}", why->reason);
    hint = why->remedy.empty() ? "tell users to import this package first" : why->remedy;
  }
  return Diagnostic{codes::shared_runtime.as(is_forced ? Severity::warning : Severity::note), name,
                    std::move(message), std::move(hint), analysis.graph.chain(id)};
}

/// One finding stands for all importers.
void check_sharing(const Analysis& analysis, Diagnostics& findings) {
  const Graph& graph = analysis.graph;
  Diagnostics all;
  for (const NodeId id : graph.select(std::mem_fn(&Node::file))) {
    if (!graph.nodes[id].in_python || is_cpp_runtime(graph.nodes[id])) continue;
    for (const Edge& edge : graph.nodes[id].needs) {
      const Node& dll = graph.nodes[edge.to];
      if (edge.link == nullptr || !is_cpp_runtime(dll) || dll.binary() == nullptr ||
          !iequals(dll.name, dll.family->cpp_library) ||
          !iequals(cpp_library_of(analysis, id), dll.name))
        continue;
      if (auto finding = judge_sharing(analysis, id, edge)) all.push_back(std::move(*finding));
    }
  }
  sort_by_severity(all);
  if (!all.empty()) findings.push_back(all.front());
}

void check_neighbours(const Analysis& analysis, Diagnostics& findings) {
  const Graph& graph = analysis.graph;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    const BinaryFile* const file = node.file();
    const Decision& decision = analysis.plan.decisions[id];
    if (file == nullptr || !breaks_new_code(node.family, *file) ||
        (!node.in_python && !analysis.plan.loader.preloads(node.name)) ||
        (name_of(decision.member) != node.name && !decision.keeps_plain_copy))
      continue;
    findings.push_back(about_file(
        graph, *file, codes::runtime_breaks_others,
        fmt::format("{} is version {} under its plain name; packages from Visual C++ {} or later "
                    "can crash if they are imported after this one",
                    node.label(), file->version(),
                    node.family->breaks_older_since.value_or(Version()).text()),
        "install the latest Visual C++ Redistributable and repair again, which takes its copy"));
  }
}

void check_streams(const Analysis& analysis, Diagnostics& findings) {
  const Graph& graph = analysis.graph;
  for (const NodeId id : graph.select(std::mem_fn(&Node::file))) {
    const std::string own = cpp_library_of(analysis, id);
    for (const Edge& edge : own.empty() ? std::span<const Edge>() : graph.nodes[id].needs) {
      const std::string other = cpp_library_of(analysis, edge.to);
      if (other.empty() || other == own || edge.link == nullptr ||
          !passes_streams(*analysis.catalog, *edge.link))
        continue;
      findings.push_back(about_file(
          graph, id, codes::split_runtime,
          fmt::format("{} uses {} and {} uses {}; C++ streams pass between them, which is safe "
                      "only in the default locale",
                      graph.nodes[id].label(), own, graph.nodes[edge.to].label(), other),
          "repair the original wheels in one command, with mangling on or off for both"));
      break;
    }
  }
}

}  // namespace

Diagnostics check_cpp_runtime(const Analysis& analysis) {
  Diagnostics findings;
  check_runtime_age(analysis.graph, findings);
  check_sharing(analysis, findings);
  check_neighbours(analysis, findings);
  check_streams(analysis, findings);
  return findings;
}

}  // namespace wheelrepair
