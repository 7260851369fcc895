#include "api/analyse.hpp"

#include "resolve/build_settings.hpp"
#include "resolve/cpp_runtime.hpp"
#include "resolve/pins.hpp"
#include "resolve/trim.hpp"

namespace wheelrepair {
namespace {

/// A repair goes by its own `--exclude`s alone, so that it can bundle what an earlier one left out.
ClosureSettings closure_for(const Analysis& analysis, const Settings& settings) {
  ClosureSettings closure = analysis.is_left_alone
                                ? ClosureSettings{.exclude = settings.closure.exclude}
                                : settings.closure;
  if (!analysis.searched) append(closure.exclude, analysis.inventory.excluded);
  return closure;
}

/// Which other projects the wheel can count on, and what importing them does.
void read_surroundings(Analysis& analysis, const Settings& settings) {
  analysis.model_loader();
  analysis.projects =
      Projects(analysis, analysis.trim.requirements, settings.search,
               [&](const std::string& name, bool in_environment) {
                 return settings.set->find_project(analysis.inventory, name, settings,
                                                   analysis.searched, in_environment);
               });
  analysis.model_loader();
}

}  // namespace

std::unique_ptr<const Analysis> analyse(const Path& target, const Settings& settings,
                                        Purpose purpose,
                                        std::shared_ptr<const InstalledProject> project) {
  return analyse(open_inventory(target, std::move(project)), settings, purpose);
}

std::unique_ptr<const Analysis> analyse(Inventory opened, const Settings& settings,
                                        Purpose purpose) {
  auto analysis = std::make_unique<Analysis>();
  const Catalog& catalog = *(analysis->catalog = settings.catalog);
  Inventory& inventory = analysis->inventory = std::move(opened);
  const Layout& layout = analysis->layout =
      choose_layout(catalog, inventory, settings.lib_dir, settings.lib_sdir);
  const bool repairs = purpose == Purpose::show || purpose == Purpose::repair;
  analysis->is_left_alone =
      inventory.is_companion ||
      settings.leaves_alone(canonical_name(inventory.distribution), inventory.version);
  analysis->versions = settings.set->versions_for(inventory, settings, repairs);
  const bool plans = repairs && !analysis->is_left_alone;
  const bool verifies =
      purpose == Purpose::check || (purpose == Purpose::repair && inventory.wheel != nullptr);
  analysis->searched = plans || purpose == Purpose::why;
  analysis->disk = Disk(settings.disk_memory, purpose == Purpose::repair);
  analysis->closure = closure_for(*analysis, settings);
  analysis->no_mangle = settings.plan.no_mangle;
  analysis->mangle_existing = settings.plan.mangle_existing;
  if (plans && inventory.project) settings.require_fit_for_folder();
  if (plans) analysis->trim = settings.trim;

  const Listings listings;
  const auto locate = [&] {
    return analysis->searched ? find_locations(catalog, settings.search, inventory.arch,
                                               analysis->built_with, listings)
                              : Locations();
  };
  const auto make_graph = [&](bool is_for_plan) {
    analysis->find_releases();
    analysis->locations = locate();  // Now for the wheel's true architecture and releases.
    if (is_for_plan) take_newer_runtimes(*analysis, analysis->disk);
    return resolve(*analysis, analysis->disk, settings.workers.jobs);
  };

  // A package that the catalog knows loads its DLLs from its `__init__.py`. The rest of its code
  // matters only if DLLs leave.
  const bool reads_all_python = !layout.own_folder || !settings.lib_dir.empty() ||
                                !settings.trim.requirements.empty() || settings.max_size > 0 ||
                                !settings.plan.mangle_existing.empty();
  inventory.arch = inventory.tags.arch().value_or(Arch::x64);
  scan(inventory,
       {.verify = verifies,
        .signatures = purpose == Purpose::check,
        .mentions = purpose != Purpose::doctor,
        .all_python = reads_all_python,
        .local_folders = locate().installations()},
       settings.workers);
  if (verifies) analysis->record = audit_record(inventory);
  analysis->compiled_with = read_build_settings(catalog, inventory);
  if (!inventory.site_binaries.empty()) {
    analysis->own_code = read_own_code(
        inventory, reads_all_python ? CodeExtent::imported : CodeExtent::top_packages);
  }
  read_surroundings(*analysis, settings);
  if (!analysis->trim.requirements.empty()) {
    analysis->trim.requirements = pin_requirements(*analysis, make_graph(false));
    read_surroundings(*analysis, settings);
  }
  if (trim_wheel(*analysis)) read_surroundings(*analysis, settings);
  analysis->graph = make_graph(plans);
  analysis->nothing_loads = analysis->graph.nothing_loads();
  analysis->plan =
      plans ? decide(*analysis, settings.plan, settings.workers) : leave_as_is(*analysis);
  return analysis;
}

Assessment assess(const Analysis& analysis, const Settings& settings) {
  Assessment result{find_needs(analysis, settings.machine)};
  result.findings = check_plan(analysis, result.needs, settings.machine);
  settings.set->settle_unused_options(analysis, result.findings);
  append(result.findings, settings.set->compare_with_earlier(analysis, settings.workers.jobs));
  sort_by_severity(result.findings);
  return result;
}

}  // namespace wheelrepair
