#include "api/test.hpp"

#include "api/check.hpp"
#include "base/codes.hpp"
#include "base/error.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

/// `--exclude` says that the target machine has these DLLs, so the run gets them too.
ExtraSearchPath path_to_excluded(const WheelsUnderTest& all, const Settings& settings) {
  ExtraSearchPath extra;
  Strings patterns;
  for (const Graph* one : all) append(patterns, one->project->manifest.excluded);
  if (patterns.empty()) return extra;
  const Graph& wheel = *all.front();
  std::set<std::string> lent;
  for (const SearchFolder& folder :
       find_locations(*settings.catalog, settings.search, wheel.project->arch, wheel.built_with)
           .folders) {
    for (const auto& [key, name] : folder.files) {
      if (matches_any(patterns, key) && lent.insert(key).second)
        add_once(extra.folders, folder.path);
    }
  }
  return extra;
}

/// A script that passes may just not have come to what is missing.
void warn_of_unused_faults(const Graph& wheel, const WheelsUnderTest& all, Diagnostics& findings) {
  for (Diagnostic& fault : check_missing(wheel)) {
    const auto has_it = [&](const Graph* other) {
      return std::ranges::any_of(other->project->binaries, [&](const BinaryFile* file) {
        return iequals(file->name, fault.subject);
      });
    };
    if (!fault.code.is(codes::missing_dll) || fault.severity() != Severity::error ||
        std::ranges::any_of(all, has_it) || has_subject(findings, fault.subject))
      continue;
    fault.code = fault.code.as(Severity::warning);
    fault.details.emplace_back("this run did not need it, and another may");
    findings.push_back(std::move(fault));
  }
}

/// Throws Error if they cannot be installed together.
std::vector<Checked> check_together(const std::vector<Path>& wheels, const Settings& settings) {
  if (const auto folder = std::ranges::find_if(wheels, is_folder); folder != wheels.end()) {
    throw Error(fmt::format("{} is a folder, and `test` takes wheels", to_text(*folder)),
                "name the wheels in it (DIR/*.whl); `wheelrepair doctor` takes an installed "
                "package");
  }
  std::vector<Checked> all = check_targets(wheels, settings, {});
  std::map<std::string, Path> projects;
  for (const Checked& wheel : all) {
    const auto [other, is_new] = projects.emplace(wheel.judged().graph.project->name, wheel.path);
    if (is_new) continue;
    throw Error(fmt::format("{} and {} are one project, and cannot be installed together",
                            to_text(other->second), to_text(wheel.path)),
                "test them one at a time");
  }
  return all;
}

}  // namespace

Tested test_wheels(const std::vector<Path>& wheels, const Settings& settings) {
  require_windows("test");
  const std::vector<Checked> checked = check_together(wheels, settings);
  WheelsUnderTest all;
  for (const Checked& wheel : checked) all.push_back(&wheel.judged().graph);
  Tested tested{run_trial(all, settings.trial, settings.search.environment,
                          path_to_excluded(all, settings), settings.workers)};
  tested.findings = tested.trial.of_loads;
  append(tested.findings, tested.trial.of_script);
  if (count_severity(tested.findings, Severity::error) == 0) {
    for (const Graph* wheel : all) warn_of_unused_faults(*wheel, all, tested.findings);
  }
  sort_by_severity(tested.findings);
  return tested;
}

}  // namespace wheelrepair
