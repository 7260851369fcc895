#include "cli/commands.hpp"
#include "report/build_report.hpp"
#include "report/gpu_report.hpp"
#include "report/needs_report.hpp"
#include "report/text.hpp"

namespace wheelrepair {
namespace {

bool report_check(const Invocation& invocation, const Judgement& checked) {
  const Arguments& arguments = invocation.arguments;
  const Diagnostics& findings = checked.findings;
  const auto gpu_table = [&] {
    return tabulate_gpus(checked.graph, invocation.settings.machine.gpus.cards);
  };
  invocation.json.set_findings(findings);
  if (arguments.json) {
    invocation.json.set_graph(checked.graph);
    set_gpu_table(invocation.json, gpu_table());
  }
  set_needs(invocation.json, checked.needs);

  const std::string name = file_name(checked.graph.project->path);
  Page page = invocation.page();
  const GpuSummary& gpus = checked.needs.gpus;
  print_gpu_answers(page, gpus);
  invocation.add_findings(page, findings, checked.graph.project->path, arguments.verbosity);
  if (arguments.verbosity >= 0) {
    if (arguments.verbosity > 0) print_needs(page, checked.needs, 1);
    if (arguments.verbosity > 0) print_gpu_table(page, gpu_table());
    if (arguments.verbosity == 0) print_gpu_summary(page, gpus, 0);
    print_verdict(page, findings, name, "no problems found");
  }
  invocation.print(page);
  return invocation.passes(findings);
}

}  // namespace

bool run_check(const Invocation& invocation, const std::vector<Path>& targets) {
  return invocation.run_for_each(
      check_targets(targets, invocation.settings, whole_check()),
      [&](const Checked& checked) { return report_check(invocation, checked.judged()); });
}

bool run_check_before_build(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const BuildTools build = check_build_tools(*settings.catalog, settings.search,
                                             settings.machine.gpus, settings.workers.jobs);
  invocation.json.set_findings(build.findings);
  set_build_tools(invocation.json, build);
  Page page = invocation.page();
  print_build_tools(page, build);
  print_findings(page, build.findings, "", 1);
  print_build_variables(page, build);
  invocation.print(page);
  return invocation.passes(build.findings);
}

}  // namespace wheelrepair
