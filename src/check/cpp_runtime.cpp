// Whether the wheel gets a C++ runtime that is new enough, and leaves one to its neighbours.
#include "check/cpp_runtime.hpp"

#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"
#include "graph/cpp_runtime.hpp"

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
      if (runtime.in_wheel() && runtime.file()->on_disk() != nullptr)
        finding.details.push_back("taken from " + to_text(runtime.file()->on_disk()->path));
      break;
    }
  }
}

/// Empty if the binary has no C++ library, or cannot be read.
std::string cpp_library_of(const Graph& graph, NodeId id) {
  const pe::Binary* const binary = graph.nodes[id].binary();
  const pe::Link* const link =
      binary != nullptr ? find_cpp_library(*graph.catalog, *binary) : nullptr;
  return link != nullptr ? lower(link->dll) : "";
}

/// For an importer that takes whichever runtime of that name was loaded first.
std::optional<Diagnostic> judge_sharing(const Graph& graph, NodeId id, const Edge& edge,
                                        const Hindrances& denied) {
  const Node& importer = graph.nodes[id];
  const Node& runtime = graph.nodes[edge.to];
  const bool is_new = is_new_code(*runtime.family, {importer.binary(), edge.link});
  const Hindrance* const why =
      denied.contains(importer.label()) ? &denied.at(importer.label()) : nullptr;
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
  if (runtime.is(Supplier::project)) {
    hint = fmt::format("repair {} in the same command, with `--mangle`", runtime.dependency->name);
  }
  if (why != nullptr) {
    message += fmt::format("; the name is kept because {}", why->reason);
    hint = why->remedy.empty() ? "tell users to import this package first" : why->remedy;
  }
  return Diagnostic{codes::shared_runtime.as(is_forced ? Severity::warning : Severity::note), name,
                    std::move(message), std::move(hint), graph.chain(id)};
}

void check_neighbours(const Graph& graph, Diagnostics& findings) {
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    const BinaryFile* const file = node.file();
    if (file == nullptr || !breaks_new_code(node.family, *file) ||
        (!node.in_python && !graph.loader.preloads(node.name)))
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

void check_streams(const Graph& graph, Diagnostics& findings) {
  for (const NodeId id : graph.select(&Node::file)) {
    const std::string own = cpp_library_of(graph, id);
    for (const Edge& edge : own.empty() ? std::span<const Edge>() : graph.nodes[id].needs) {
      const std::string other = cpp_library_of(graph, edge.to);
      if (other.empty() || other == own || edge.link == nullptr ||
          !passes_streams(*graph.catalog, *edge.link))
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

Diagnostics check_shared_runtime(const Graph& graph, const Hindrances& denied) {
  Diagnostics all;
  for (const NodeId id : graph.select(&Node::file)) {
    if (!graph.nodes[id].in_python || is_cpp_runtime(graph.nodes[id])) continue;
    for (const Edge& edge : graph.nodes[id].needs) {
      const Node& dll = graph.nodes[edge.to];
      if (edge.link == nullptr || !is_cpp_runtime(dll) || dll.binary() == nullptr ||
          !iequals(dll.name, dll.family->cpp_library) ||
          !iequals(cpp_library_of(graph, id), dll.name))
        continue;
      if (auto finding = judge_sharing(graph, id, edge, denied)) all.push_back(std::move(*finding));
    }
  }
  sort_by_severity(all);
  all.resize(std::min<std::size_t>(all.size(), 1));
  return all;
}

Diagnostics check_cpp_runtime(const Graph& graph) {
  Diagnostics findings;
  check_runtime_age(graph, findings);
  append(findings, check_shared_runtime(graph));
  check_neighbours(graph, findings);
  check_streams(graph, findings);
  return findings;
}

}  // namespace wheelrepair
