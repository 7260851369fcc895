#include "cli/commands.hpp"
#include "report/environment_report.hpp"
#include "report/needs_report.hpp"
#include "report/run_report.hpp"
#include "report/text.hpp"

namespace wheelrepair {
namespace {

bool report_diagnosis(const Invocation& invocation, const Graph& graph) {
  const Arguments& arguments = invocation.arguments;
  const Diagnosis diagnosis =
      diagnose(graph, invocation.settings.search, invocation.settings.machine.gpus,
               std::chrono::seconds(arguments.timeout_seconds), invocation.settings.workers);
  invocation.json.set_findings(diagnosis.findings);
  set_attempts(invocation.json, diagnosis.attempts);
  set_needs(invocation.json, diagnosis.needs);
  set_machine(invocation.json, diagnosis);

  Page page = invocation.page();
  print_diagnosis(page, diagnosis);
  invocation.add_findings(page, diagnosis.findings, graph.project->path, arguments.verbosity);
  print_host(page, *graph.catalog, diagnosis.host);
  if (arguments.verbosity >= 0)
    print_attempts(page, *graph.catalog, diagnosis.attempts, arguments.verbosity);
  if (arguments.verbosity > 0) print_needs(page, diagnosis.needs, 1);
  invocation.print(page);
  return invocation.passes(diagnosis.findings);
}

bool report_environment(const Invocation& invocation, const PythonEnvironment& environment) {
  const Settings& settings = invocation.settings;
  const EnvironmentDiagnosis diagnosis = diagnose_environment(
      environment, settings, std::chrono::seconds(invocation.arguments.timeout_seconds));
  if (invocation.arguments.json) set_environment(invocation.json, diagnosis);
  Page page = invocation.page();
  print_environment(page, *settings.catalog, diagnosis, settings.search.environment,
                    invocation.arguments.verbosity);
  invocation.print(page);
  return invocation.passes(diagnosis.findings());
}

}  // namespace

bool run_doctor(const Invocation& invocation, const std::vector<Path>& targets) {
  if (targets.empty()) {
    return invocation.run_for({}, [&] {
      return report_environment(invocation, PythonEnvironment::active(invocation.settings.search));
    });
  }
  bool succeeded = true;
  std::vector<Path> packages;
  for (const Path& target : targets) {
    if (const auto environment = PythonEnvironment::at(target)) {
      succeeded &=
          invocation.run_for(target, [&] { return report_environment(invocation, *environment); });
    } else {
      packages.push_back(target);
    }
  }
  return invocation.run_for_each(check_targets(packages, invocation.settings, {}),
                                 [&](const Checked& checked) {
                                   return report_diagnosis(invocation, checked.judged().graph);
                                 }) &&
         succeeded;
}

}  // namespace wheelrepair
