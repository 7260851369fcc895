#include "api/environment.hpp"

#include "api/scan.hpp"
#include "base/codes.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "graph/walk.hpp"
#include "site/layout.hpp"

namespace wheelrepair {
namespace {

using InstalledPtr = std::shared_ptr<const InstalledProject>;

std::optional<ProjectVersion> version_of(const InstalledProject& project) {
  const std::string_view stem = stem_of(project.dist_info);
  return ProjectVersion::parse(stem.substr(stem.find('-') + 1));
}

/// Of two projects with one name, Python imports that of the earlier site.
std::vector<InstalledPtr> projects_with_binaries(const PythonEnvironment& environment) {
  std::map<std::string, InstalledPtr> by_name;
  for (const Path& site : environment.sites) {
    std::map<std::string, InstalledPtr> of_site;
    // An interrupted upgrade leaves two versions. The later one stays.
    for (const InstalledPtr& project : InstalledProject::all_with_binaries(site)) {
      InstalledPtr& known = of_site[project->name];
      if (!known || version_of(*known) < version_of(*project)) known = project;
    }
    by_name.merge(of_site);
  }
  std::vector<InstalledPtr> all;
  all.reserve(by_name.size());
  for (const auto& [name, project] : by_name) all.push_back(project);
  return all;
}

std::vector<Target> scan_installed(const std::vector<InstalledPtr>& installed,
                                   const Settings& settings) {
  std::vector<Target> targets(installed.size());
  Progress progress(settings.workers, "Reading", installed.size());
  for_each_largest_first(
      std::vector<std::uint64_t>(installed.size(), 1), settings.workers.jobs, [&](std::size_t i) {
        targets[i].path = to_path(installed[i]->top);
        targets[i].attempt([&] {
          Project project = open_in_environment(installed[i]);
          project.layout = choose_layout(*settings.catalog, project, "", settings.lib_sdir);
          targets[i].project =
              share(scan(std::move(project), *settings.catalog, {.goes_by_names = true}, {1}));
        });
        progress.advance(1);
      });
  return targets;
}

/// They have no binaries, but may require those that have.
void add_other_projects(const PythonEnvironment& environment, Site& site) {
  for (const Path& folder : environment.sites) {
    for (const Path& dist_info : glob(folder, "*.dist-info")) {
      if (!site.named(project_of(file_name(dist_info))).empty()) continue;
      Target other{dist_info};
      other.attempt([&] { site.add(share(open_installed(dist_info))); });
    }
  }
}

InstalledPackage read_package(const Site& site, const Target& target, const std::string& name,
                              const Settings& settings) {
  InstalledPackage package{name};
  if (target.error) {
    package.findings.push_back({codes::unread_path.as(Severity::warning), name,
                                std::string("it cannot be read: ") + target.error->what(),
                                "install " + name + " again"});
    return package;
  }
  Judgement judgement = judge(site, with_premises(*target.project, settings.premises), {});
  package.version = target.project->version;
  package.graph = std::move(judgement.graph);
  package.needs = std::move(judgement.needs);
  package.findings = std::move(judgement.findings);
  return package;
}

void judge_for_host(const Host& host, unsigned jobs, InstalledPackage& package) {
  if (!package.graph || !package.is_imported()) return;
  const Graph& graph = *package.graph;
  package.needs = find_needs(graph, host.settings_for(graph.project->arch, jobs));
  if (package.is_framework() && !package.has_gpu_code() && !host.cards.empty()) {
    const std::string brief =
        "has no CUDA, so it cannot use your " + short_name(host.cards.front());
    package.findings.push_back({.code = codes::cpu_torch.as(Severity::warning),
                                .subject = package.name,
                                .message = package.name + ' ' + brief,
                                .hint = "pip may have replaced your build; install one for CUDA",
                                .brief = brief});
  }
  append(package.findings, host.judge_cards(package.needs, package.name));
  for (Diagnostic& finding : host.judge(*graph.catalog, package.needs)) {
    if (!finding.code.is(codes::large_commit)) package.findings.push_back(std::move(finding));
  }
}

}  // namespace

std::string EnvironmentDiagnosis::lack_of_gpu() const {
  return std::ranges::any_of(packages, &InstalledPackage::has_gpu_code) ? host.lack_of_gpu() : "";
}

Diagnostics EnvironmentDiagnosis::findings() const {
  Diagnostics all;
  for (const InstalledPackage& package : packages) append(all, package.findings);
  sort_by_severity(all);
  return all;
}

EnvironmentDiagnosis diagnose_environment(const PythonEnvironment& environment,
                                          const Settings& settings,
                                          std::chrono::milliseconds time_limit) {
  EnvironmentDiagnosis diagnosis{environment, Host(settings.machine.gpus)};
  std::vector<InstalledPackage>& packages = diagnosis.packages;
  const std::vector<InstalledPtr> installed = projects_with_binaries(environment);
  std::vector<Target> targets = scan_installed(installed, settings);
  Site site(settings.catalog);
  for (const Target& target : targets) {
    if (target.project) site.add(target.project);
  }
  add_other_projects(environment, site);
  for (Target& target : targets)
    target.attempt([&] { read_beside_requirements(site, target.project); });

  const Outside outside(*settings.catalog, environment, settings.search);
  for (std::size_t i = 0; i < targets.size(); ++i)
    weigh_for_environment(
        site, outside,
        packages.emplace_back(read_package(site, targets[i], installed[i]->name, settings)));
  std::ranges::stable_partition(packages, &InstalledPackage::is_framework);
  find_conflicts(outside, packages);

  if (std::ranges::any_of(packages, &InstalledPackage::has_gpu_code) ||
      std::ranges::any_of(packages, &InstalledPackage::is_framework))
    diagnosis.host.ask_driver(time_limit);
  Progress progress(settings.workers, "Loading", packages.size());
  for (InstalledPackage& package : packages) {
    load_package(environment, time_limit, package);
    judge_for_host(diagnosis.host, settings.workers.jobs, package);
    sort_by_severity(package.findings);
    for (Diagnostic& finding : package.findings) finding.package = package.name;
    progress.advance(1);
  }
  return diagnosis;
}

}  // namespace wheelrepair
