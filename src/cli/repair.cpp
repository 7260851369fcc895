#include "base/error.hpp"
#include "cli/commands.hpp"
#include "report/gpu_report.hpp"
#include "report/needs_report.hpp"
#include "report/run_report.hpp"
#include "report/size_report.hpp"
#include "report/text.hpp"

namespace wheelrepair {
namespace {

/// `culprit` is the first target that could not be repaired, if there is one.
bool report_repair(const Invocation& invocation, const Repaired& repaired, const Path& culprit) {
  const std::string name = file_name(repaired.target);
  if (repaired.error) invocation.require_readable({repaired.target, nullptr, repaired.error});
  invocation.json.set_repair(repaired.result);
  set_savings(invocation.json, repaired);
  set_observed(invocation.json, repaired.observed);
  set_gpu_summary(invocation.json, repaired.needs.gpus);
  if (repaired.result.output) set_needs(invocation.json, repaired.needs);
  invocation.report(repaired.findings, repaired.target);
  if (repaired.is_refused) {
    throw Error(name + " was not repaired, and nothing was written",
                "mend the errors above, or pass `--force` to write it in spite of them");
  }
  if (!repaired.result.output)
    fail("{} was not written, since {} could not be repaired", name, file_name(culprit));
  const int verbosity = invocation.arguments.verbosity;
  if (verbosity < 0) return true;
  Page page = invocation.page();
  RepairResult result = repaired.result;
  for (const Diagnostic& finding : repaired.findings)
    result.findings.push_back(finding.to_finding());
  print_summary(page, result, repaired.target, verbosity);
  if (verbosity > 0) print_licenses(page, repaired.licenses);
  print_savings(page, repaired, verbosity);
  print_observed(page, repaired.observed);
  print_gpu_summary(page, repaired.needs.gpus, verbosity);
  invocation.print(page);
  return true;
}

}  // namespace

bool run_repair(const Invocation& invocation, const std::vector<Path>& targets) {
  const std::vector<Repaired> all = repair_targets(targets, invocation.settings);
  const auto failed =
      std::ranges::find_if(all, [](const Repaired& one) { return one.error || one.is_refused; });
  const Path culprit = failed != all.end() ? failed->target : Path();
  for (const Repaired& repaired : all)
    invocation.run_for(repaired.target,
                       [&] { return report_repair(invocation, repaired, culprit); });
  return failed == all.end();
}

}  // namespace wheelrepair
