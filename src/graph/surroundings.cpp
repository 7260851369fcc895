// What a project can count on before any of its binaries is looked at: the start of its Graph.
#include "graph/graph.hpp"
#include "python/tokens.hpp"

namespace wheelrepair {
namespace {

using python::Action;

/// Of the DLLs that the project holds or imports.
Releases releases_in_names(const Project& project, const Toolkit& toolkit) {
  Releases releases;
  const auto consider = [&](std::string_view dll) {
    if (const auto release = toolkit.release_of(dll)) releases.push_back(*release);
  };
  for (const BinaryFile* file : project.binaries) {
    consider(file->name);
    for (const pe::Link& link : file->links()) consider(link.dll);
  }
  std::ranges::stable_partition(releases, [](const Release& one) { return one.minor.has_value(); });
  return releases;
}

/// `extended` are the releases of the projects that this one extends.
Releases find_releases(const Catalog& catalog, const Project& project, const Releases& extended) {
  Releases releases;
  for (const Toolkit& toolkit : catalog.toolkits) {
    const Releases named = releases_in_names(project, toolkit);
    std::optional<Release> release = release_in(named, &toolkit);
    if (const auto theirs = release_in(extended, &toolkit)) {
      // A wheel with a back end for each of several releases opens the one that fits.
      const auto fits = [&](const Release& ours) { return ours.agrees_with(*theirs); };
      const bool is_exact = release && release->minor && release->major == theirs->major;
      if (named.empty() || (std::ranges::any_of(named, fits) && !is_exact)) release = theirs;
    }
    if (const Member* const file = project.find(toolkit.stated_in_file)) {
      if (const auto version = python::assigned_version(file->text(), toolkit.stated_in_variable))
        release = Release{&toolkit, version->major, version->minor};
    }
    if (release) releases.push_back(*release);
  }
  return releases;
}

/// Tells the loader model what other projects' packages do when they are imported.
class Imports {
 public:
  Imports(const Dependencies& dependencies, LoaderModel& loader)
      : dependencies_(dependencies), loader_(loader) {}

  /// `cause` imports `package`. What that imports in turn runs too.
  void add(const std::string& package, const Action& cause) {
    if (!seen_.emplace(package, cause.on_import_of, cause.must_succeed()).second) return;
    for (const Dependency* dependency : dependencies_.all()) {
      const Project* const project = dependency->project.get();
      const Member* const init =
          project != nullptr ? project->find(package + "/__init__.py") : nullptr;
      if (init == nullptr) continue;
      if (init->python) {
        for (const std::string& folder : init->python->loader.value_or(python::Loader()).folders)
          add_action({.kind = Action::Kind::registers, .path = folder, .is_sure = true}, cause);
      }
      // Its functions may open anything, as cffi's do, but only for whoever calls them.
      for (Action action : project->code.actions) {
        const bool is_on_import = action.on_import_of == package || action.on_import_of == "";
        action.is_sure &= is_on_import;
        if (action.kind != Action::Kind::imports && !action.is_plain &&
            (is_on_import || (action.may_run_early && action.is_exact())))
          add_action(std::move(action), cause);
      }
    }
  }

 private:
  void add_action(Action action, const Action& cause) {
    action.on_import_of = cause.on_import_of;
    action.is_sure &= cause.must_succeed();
    action.may_run_early = false;
    loader_.add(action);
    if (action.kind == Action::Kind::imports_project) add(action.path, action);
  }

  const Dependencies& dependencies_;
  LoaderModel& loader_;
  std::set<std::tuple<std::string, std::optional<std::string>, bool>> seen_;
};

LoaderModel model_loader(const Project& project, const Dependencies& dependencies) {
  LoaderModel loader(project.layout);
  Imports imports(dependencies, loader);
  for (const Member* file : project.python_files()) {
    if (const auto& snippet = file->python->loader) loader.add(*snippet);
  }
  // Modules may be installed into another project's package, as PySide6's add-ons are.
  for (const BinaryFile* file : project.binaries) {
    const std::string package(package_of(file->path));
    if (file->kind == BinaryFile::Kind::module && project.find(package + "/__init__.py") == nullptr)
      imports.add(package, {.on_import_of = package, .is_sure = true});
  }
  for (const Action& action : project.code.actions) {
    loader.add(action);
    if (action.kind == Action::Kind::imports_project) imports.add(action.path, action);
  }
  return loader;
}

}  // namespace

Releases releases_of(const Catalog& catalog, const Project& project) {
  return find_releases(catalog, project, {});
}

Graph::Graph(const Site& site, ProjectPtr its_project)
    : catalog(site.catalog()),
      project(std::move(its_project)),
      dependencies(site, *project, project->loader()),
      interpreter_dlls_(
          catalog->interpreter_runtime(project->tags, project->arch, project->oldest_python())) {
  loader = model_loader(*project, dependencies);
  for (const auto& [name, is_always] : project->required_projects) {
    if (is_always && !site.find(name, *project)) unseen_requirements.push_back(name);
  }
  Releases extended;
  for (const Dependency* dependency : dependencies.all()) {
    if (dependency->loads_all_on_import())
      append(extended, releases_of(*catalog, *dependency->project));
  }
  built_with = find_releases(*catalog, *project, extended);
}

std::optional<Supplier> Graph::supplier_of(std::string_view dll) const {
  if (matches_any(project->manifest.excluded, dll)) return Supplier::user;
  if (matches_any(interpreter_dlls_, dll)) return Supplier::interpreter;
  if (dependencies.owner_of(dll) != nullptr) return Supplier::project;
  const Family* const family = family_of(dll);
  if (family == nullptr || family->role == Role::library || family->role == Role::provided)
    return std::nullopt;
  if (family->role == Role::interpreter) return Supplier::interpreter;
  return family->role == Role::driver ? Supplier::driver : Supplier::system;
}

}  // namespace wheelrepair
