#include "base/error.hpp"
#include "cli/commands.hpp"
#include "report/gpu_report.hpp"
#include "report/needs_report.hpp"
#include "report/run_report.hpp"
#include "report/size_report.hpp"
#include "report/text.hpp"

namespace wheelrepair {

bool run_repair(const Invocation& invocation, const Path& target) {
  const Repaired repaired = repair_target(target, invocation.settings);
  const auto& [result, findings, observed, needs, savings, licenses] = repaired;
  invocation.json.set_repair(result);
  set_savings(invocation.json, repaired);
  set_observed(invocation.json, observed);
  set_gpu_summary(invocation.json, needs.gpus);
  if (result.output) set_needs(invocation.json, needs);
  invocation.report(findings, target);
  if (!result.output) {
    throw Error(fmt::format("{} was not repaired, and nothing was written", file_name(target)),
                "mend the errors above, or pass `--force` to write it in spite of them");
  }
  if (invocation.arguments.verbosity >= 0) {
    Page page = invocation.page();
    print_summary(page, result, target, invocation.arguments.verbosity);
    if (invocation.arguments.verbosity > 0) print_licenses(page, licenses);
    print_savings(page, repaired, invocation.arguments.verbosity);
    print_observed(page, observed);
    print_gpu_summary(page, needs.gpus, invocation.arguments.verbosity);
    invocation.print(page);
  }
  return true;
}

}  // namespace wheelrepair
