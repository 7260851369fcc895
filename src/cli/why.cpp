#include "base/error.hpp"
#include "check/findings.hpp"
#include "cli/commands.hpp"
#include "report/text.hpp"

namespace wheelrepair {
namespace {

bool report_why(const Invocation& invocation, const Search& search, const Path& target) {
  const Graph& graph = search.graph;
  const std::string name = file_name(clean_path(invocation.arguments.dll));
  const Strings patterns = {name, name + ".dll"};
  const NodeIds ids = graph.select([&](const Node& node) {
    return matches_any(patterns, node.name) || matches_any(patterns, unmangled(node.name));
  });
  invocation.json.set_why(search, ids);
  if (ids.empty()) {
    Strings names;
    for (const Node& node : graph.reached()) names.push_back(unmangled(node.name));
    auto meant = near_miss(iends_with(name, ".dll") ? name : name + ".dll", names);
    if (!meant) meant = near_miss(iends_with(name, ".dll") ? stem_of(name) : name, names);
    throw Error(fmt::format("nothing in {} needs {}", to_text(target), name),
                meant ? fmt::format("did you mean {}?", *meant)
                      : "`wheelrepair show -v` lists every DLL that it needs");
  }
  Page page = invocation.page();
  for (const NodeId id : ids) print_why(page, search, id, invocation.arguments.verbosity);

  Diagnostics findings;
  for (const NodeId id : ids) {
    if (graph.nodes[id].is(Supplier::nobody)) findings.push_back(not_found(graph, id));
  }
  for (const Diagnostic& finding : check_missing(graph)) {
    if (matches_any(patterns, finding.subject) && !has_subject(findings, finding.subject))
      findings.push_back(finding);
  }
  explain_missing(search, graph, findings);
  invocation.json.set_findings(findings);
  invocation.add_findings(page, findings, graph.project->path, 1);
  invocation.print(page);
  return true;
}

}  // namespace

bool run_why(const Invocation& invocation, const std::vector<Path>& targets) {
  const Settings& settings = invocation.settings;
  BuildMachine machine = make_build_machine(settings, false);
  const Scanned scanned = scan_targets(targets, settings, {.mentions = true});
  return invocation.run_for_each(scanned.targets, [&](const Target& target) {
    const Planner planner{scanned.site, settings.plan, machine, settings.workers.jobs};
    return report_why(invocation, planner.search(with_repair_premises(*target.project, settings)),
                      target.path);
  });
}

}  // namespace wheelrepair
