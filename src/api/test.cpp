#include "api/test.hpp"

#include "api/analyse.hpp"
#include "base/codes.hpp"
#include "base/error.hpp"

namespace wheelrepair {
namespace {

/// `--exclude` says that the target machine has these DLLs, so the run gets them too.
ExtraSearchPath path_to_excluded(const WheelsUnderTest& all, const Settings& settings) {
  ExtraSearchPath extra;
  Strings patterns;
  for (const Analysis* one : all) append(patterns, one->closure.exclude);
  if (patterns.empty()) return extra;
  const Analysis& wheel = *all.front();
  std::set<std::string> lent;
  for (const SearchFolder& folder :
       find_locations(*settings.catalog, settings.search, wheel.inventory.arch, wheel.built_with)
           .folders) {
    for (const auto& [key, name] : folder.files) {
      if (matches_any(patterns, key) && lent.insert(key).second)
        add_once(extra.folders, folder.path);
    }
  }
  return extra;
}

/// A script that passes may just not have come to what is missing.
void warn_of_unused_faults(const Analysis& wheel, const WheelsUnderTest& all,
                           Diagnostics& findings) {
  for (Diagnostic& fault : check_missing(wheel)) {
    const auto has_it = [&](const Analysis* other) {
      return std::ranges::any_of(other->inventory.site_binaries, [&](const BinaryFile* file) {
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

}  // namespace

std::vector<std::unique_ptr<const Analysis>> analyse_together(const std::vector<Path>& wheels,
                                                              const Settings& settings) {
  Settings own = settings;
  own.set = std::make_shared<Set>(wheels);
  std::vector<std::unique_ptr<const Analysis>> analyses;
  std::map<std::string, Path> projects;
  for (const Path& wheel : wheels) {
    if (is_folder(wheel)) {
      throw Error(fmt::format("{} is a folder, and `test` takes wheels", to_text(wheel)),
                  "name the wheels in it (DIR/*.whl); `wheelrepair doctor` takes an installed "
                  "package");
    }
    analyses.push_back(about(to_text(wheel), [&] { return analyse(wheel, own, Purpose::doctor); }));
    const auto [other, is_new] =
        projects.emplace(canonical_name(analyses.back()->inventory.distribution), wheel);
    if (is_new) continue;
    throw Error(fmt::format("{} and {} are one project, and cannot be installed together",
                            to_text(other->second), to_text(wheel)),
                "test them one at a time");
  }
  return analyses;
}

Tested test_wheels(const std::vector<Path>& wheels, const Settings& settings) {
  require_windows("test");
  const auto analyses = analyse_together(wheels, settings);
  WheelsUnderTest all;
  for (const auto& analysis : analyses) all.push_back(analysis.get());
  Tested tested{run_trial(all, settings.trial, settings.search.environment,
                          path_to_excluded(all, settings), settings.workers)};
  tested.findings = tested.trial.of_loads;
  append(tested.findings, tested.trial.of_script);
  if (count_severity(tested.findings, Severity::error) == 0) {
    for (const Analysis* wheel : all) warn_of_unused_faults(*wheel, all, tested.findings);
  }
  sort_by_severity(tested.findings);
  return tested;
}

}  // namespace wheelrepair
