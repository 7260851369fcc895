#include "api/scan.hpp"

#include "base/error.hpp"
#include "site/layout.hpp"

namespace wheelrepair {
namespace {

Project open_target(const Path& path, const Settings& settings) {
  Project project = open_project(path);
  if (project.is_companion || settings.required_projects.contains(project.name))
    project.standing = Project::Standing::passed_on;
  // The option names a folder of the main wheel.
  project.layout = choose_layout(*settings.catalog, project,
                                 project.is_companion ? "" : settings.lib_dir, settings.lib_sdir);
  return project;
}

/// Throws Error if no project that it could be meant for has the folder.
void require_lib_dir(const Project& project, bool is_used, const Settings& settings) {
  if (settings.lib_dir.empty() || is_used || project.standing != Project::Standing::target) return;
  throw Error(fmt::format("has no folder {}, which `--lib-dir` names", settings.lib_dir),
              "give its path from the top of the wheel, such as `--lib-dir torch/lib`");
}

}  // namespace

void read_beside_requirements(Site& site, ProjectPtr& project) {
  if (!project->has_python_for_dlls()) return;
  Strings files;
  for (const auto& [name, is_always] : project->required_projects) {
    const ProjectPtr other =
        is_always && !project->companions.contains(name) ? site.find(name, *project) : nullptr;
    for (const BinaryFile* file : other ? other->binaries : BinaryFiles()) {
      if (file->kind == BinaryFile::Kind::library && !file->is_added() && site_path(file->path))
        files.emplace_back(installed_path(file->path));
    }
  }
  if (files.empty()) return;
  Project next = *project;
  next.files_of_others = std::move(files);
  next.code = read_own_code(next, usual_extent(next));
  const ProjectPtr old = std::exchange(project, share(std::move(next)));
  site.replace(old, project);
}

void Target::attempt(const std::function<void()>& work) {
  if (error) return;
  try {
    about(to_text(path), work);
  } catch (const Error& failure) {
    error = failure;
  }
}

void Target::require_no_error() const {
  if (error) throw Error(*error);
}

Scanned scan_targets(const std::vector<Path>& paths, const Settings& settings, ScanDepth depth,
                     BuildMachine* machine) {
  Scanned scanned{Site(settings.catalog)};
  // A mistake in the last target is found before gigabytes of the first are read.
  std::vector<Project> opened(paths.size());
  for (std::size_t i = 0; i < paths.size(); ++i) {
    scanned.targets.push_back({paths[i]});
    scanned.targets[i].attempt([&] { opened[i] = open_target(paths[i], settings); });
  }
  const bool is_lib_dir_used =
      std::ranges::any_of(opened, [](const Project& project) { return project.layout.is_given; });
  std::vector<ProjectPtr> projects;
  const bool verifies = depth.verify;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    scanned.targets[i].attempt([&] {
      Project& project = opened[i];
      require_lib_dir(project, is_lib_dir_used, settings);
      // A folder's repair leaves the rows of RECORD as they are, so it need not hash.
      depth.verify = verifies && (project.wheel || depth.signatures);
      if (machine != nullptr)
        depth.local_folders = machine->locations(project.arch, {}).installations();
      projects.push_back(
          share(scan(std::move(project), *settings.catalog, depth, settings.workers)));
      scanned.site.add(scanned.targets[i].project = projects.back());
    });
  }
  add_neighbours(scanned.site, projects, settings);
  for (Target& target : scanned.targets)
    target.attempt([&] { read_beside_requirements(scanned.site, target.project); });
  return scanned;
}

ProjectPtr with_premises(const Project& project, const Manifest& given) {
  Project next = project;
  Manifest& manifest = next.manifest;
  for (const std::string& pattern : given.excluded) add_once(manifest.excluded, pattern);
  if (project.standing == Project::Standing::target) {
    std::erase_if(manifest.included, std::bind_front(matches_any, given.excluded));
    for (const std::string& pattern : given.included) add_once(manifest.included, pattern);
    std::ranges::sort(manifest.included, {}, [](const std::string& name) { return lower(name); });
    manifest.analyses_libraries |= given.analyses_libraries;
    manifest.analyses_programs |= given.analyses_programs;
  }
  return share(std::move(next));
}

}  // namespace wheelrepair
