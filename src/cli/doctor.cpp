#include "cli/commands.hpp"
#include "report/needs_report.hpp"
#include "report/run_report.hpp"
#include "report/text.hpp"

namespace wheelrepair {
namespace {

bool report_diagnosis(const Invocation& invocation, const Graph& graph) {
  const Arguments& arguments = invocation.arguments;
  const Diagnosis diagnosis =
      diagnose(graph, invocation.settings.search, std::chrono::seconds(arguments.timeout_seconds),
               invocation.settings.workers);
  invocation.json.set_findings(diagnosis.findings);
  set_attempts(invocation.json, diagnosis.attempts);
  set_needs(invocation.json, diagnosis.needs);
  set_machine(invocation.json, diagnosis);

  Page page = invocation.page();
  print_diagnosis(page, diagnosis);
  print_findings(page, diagnosis.findings, file_name(graph.project->path), arguments.verbosity);
  if (arguments.verbosity >= 0)
    print_attempts(page, *graph.catalog, diagnosis.attempts, arguments.verbosity);
  if (arguments.verbosity > 0) print_needs(page, diagnosis.needs, 1);
  invocation.print(page);
  return invocation.passes(diagnosis.findings);
}

}  // namespace

bool run_doctor(const Invocation& invocation, const std::vector<Path>& targets) {
  return invocation.run_for_each(
      check_targets(targets, invocation.settings, {}),
      [&](const Checked& checked) { return report_diagnosis(invocation, checked.judged().graph); });
}

}  // namespace wheelrepair
