#include "check/findings.hpp"

namespace wheelrepair {

Diagnostics check_plan(const Analysis& analysis, const Needs& needs,
                       const MachineSettings& machine) {
  Diagnostics findings;
  append(findings, check_installable(analysis));
  append(findings, check_missing(analysis));
  append(findings, check_modules(analysis));
  append(findings, check_loading(analysis));
  append(findings, check_exports(analysis));
  append(findings, check_programs(analysis));
  append(findings, check_mentions(analysis));
  append(findings, check_projects(analysis));
  append(findings, check_requirements(analysis));
  append(findings, check_runtimes(analysis));
  append(findings, check_cpp_runtime(analysis));
  append(findings, check_compiled_with(analysis));
  append(findings, check_sources(analysis));
  append(findings, check_needs(needs, machine));
  append(findings, check_gpus(analysis, machine.gpus));
  append(findings, check_trimming(analysis));
  append(findings, check_options(analysis));
  append(findings, analysis.plan.warnings);
  sort_by_severity(findings);
  return findings;
}

Code unless_presumed(const Analysis& analysis, NodeId id, Code code) {
  const bool is_excused = analysis.graph.nodes[id].is_presumed && !analysis.nothing_loads;
  return is_excused ? code.as(std::min(code.severity, Severity::warning)) : code;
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

Strings list_excluded(const Analysis& analysis) {
  Strings names;
  for (const Node& node : analysis.graph.reached()) {
    if (node.is(Supplier::user)) add_once(names, node.name);
  }
  return names;
}

BinaryFiles list_bundled(const Analysis& analysis) {
  BinaryFiles files;
  for (const Node& node : analysis.graph.reached()) {
    const bool is_followed = node.loan() != nullptr && node.loan()->project->is_companion;
    files.push_back(is_followed ? node.loan()->file : node.file());
  }
  for (const BinaryFile* file : analysis.inventory.site_binaries) {
    if (!analysis.graph.reaches(*file)) files.push_back(file);
  }
  std::erase_if(files, [&](const BinaryFile* file) {
    return file == nullptr || !file->runs_on(analysis.inventory.arch);
  });
  return files;
}

}  // namespace wheelrepair
