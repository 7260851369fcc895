// The functions of the public header.
#include "api/repair.hpp"

namespace wheelrepair {
namespace {

std::vector<Finding> to_findings(const Diagnostics& diagnostics) {
  std::vector<Finding> findings(diagnostics.size());
  std::ranges::transform(diagnostics, findings.begin(), &Diagnostic::to_finding);
  return findings;
}

}  // namespace

std::vector<RepairResult> repair_set(const std::vector<Path>& targets, const Options& options) {
  const Settings settings(options, load_catalog(options.catalog));
  settings.require_fit_for(targets);
  std::vector<RepairResult> results;
  for (Repaired& repaired : repair_targets(targets, settings)) {
    if (repaired.error) throw Error(*repaired.error);
    results.push_back(std::move(repaired.result));
    results.back().findings = to_findings(repaired.findings);
  }
  return results;
}

std::vector<std::vector<Finding>> check_set(const std::vector<Path>& targets,
                                            const Options& options) {
  const Settings settings(options, load_catalog(options.catalog));
  std::vector<std::vector<Finding>> results;
  for (const Checked& checked : check_targets(targets, settings, whole_check()))
    results.push_back(to_findings(checked.judged().findings));
  return results;
}

RepairResult repair(const Path& target, const Options& options) {
  return repair_set({target}, options).front();
}

std::vector<Finding> check(const Path& target, const Options& options) {
  return check_set({target}, options).front();
}

std::string_view version() {
  return WHEELREPAIR_VERSION;
}

}  // namespace wheelrepair
