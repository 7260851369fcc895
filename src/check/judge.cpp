#include "check/judge.hpp"

#include <fmt/format.h>

#include "check/findings.hpp"
#include "graph/walk.hpp"
#include "site/own_code.hpp"

namespace wheelrepair {

Judgement judge(const Site& site, const ProjectPtr& project, const MachineSettings& machine) {
  Judgement judgement{link(site, project)};
  const Graph& graph = judgement.graph;
  judgement.needs = find_needs(graph, machine);
  Diagnostics& findings = judgement.findings;
  append(findings, check_installable(graph));
  append(findings, check_missing(graph));
  append(findings, check_tags(graph));
  append(findings, check_modules(graph));
  append(findings, check_loading(graph));
  append(findings, check_exports(graph));
  append(findings, check_programs(graph));
  append(findings, check_mentions(graph));
  append(findings, check_projects(graph));
  append(findings, check_requirements(site, graph));
  append(findings, check_runtimes(graph));
  append(findings, check_cpp_runtime(graph));
  append(findings, check_compiled_with(graph));
  append(findings, check_needs(judgement.needs, machine));
  append(findings, check_gpus(graph, machine.gpus));
  sort_by_severity(findings);
  return judgement;
}

std::string or_drop(const Graph& graph, NodeId id) {
  constexpr std::size_t kMostRoots = 8;
  const Project& project = *graph.project;
  Strings roots;
  for (const NodeIds& path : graph.paths_from_roots(id)) {
    const Node& root = graph.nodes[path.front()];
    if (!root.in_wheel() || root.file()->is_added() || is_vital(project, *root.file())) return "";
    roots.push_back(root.label());
  }
  if (graph.nodes[id].is_root && graph.nodes[id].in_wheel())
    add_once(roots, graph.nodes[id].label());
  if (!project.is_wheel() || roots.empty() || roots.size() > kMostRoots ||
      roots.size() >= graph.roots().size())
    return "";
  return fmt::format("; if the package does without {}, pass `--drop \"{}\"`",
                     roots.size() == 1 ? "that file" : "those files", join(roots, ";"));
}

Diagnostic about_file(const Graph& graph, NodeId id, Code code, std::string message,
                      std::string hint) {
  return {code, graph.nodes[id].label(), std::move(message), std::move(hint), graph.chain(id)};
}

Diagnostic about_file(const Graph& graph, const BinaryFile& file, Code code, std::string message,
                      std::string hint) {
  return {code, file.label, std::move(message), std::move(hint),
          graph.reaches(file) ? graph.chain(graph.node_of_file.at(&file)) : Strings{file.label}};
}

BinaryFiles list_bundled(const Graph& graph) {
  BinaryFiles files;
  for (const Node& node : graph.reached()) {
    const bool is_split_off = node.is(Supplier::project) && node.dependency->is_companion;
    files.push_back(is_split_off ? node.content : node.file());
  }
  for (const BinaryFile* file : graph.project->binaries) {
    if (!graph.reaches(*file)) files.push_back(file);
  }
  std::erase_if(files, [&](const BinaryFile* file) {
    return file == nullptr || !file->runs_on(graph.project->arch);
  });
  return files;
}

}  // namespace wheelrepair
