#include "graph/dependencies.hpp"

#include <ranges>

#include "python/tokens.hpp"

namespace wheelrepair {
namespace {

/// Whether the project's own code loads the DLLs of a project that it requires.
bool loads_dlls_of(const Project& project, const KnownProject& known) {
  if (known.loaded_in.empty() || !project.always_requires(known.name)) return false;
  return std::ranges::any_of(project.members, [&](const auto& entry) {
    const std::string_view path = site_path(entry.second->path).value_or("");
    return std::ranges::count(path, '/') == 1 && matches_any(known.loaded_in, path) &&
           (known.loaded_sign.empty() ||
            python::uses_word(entry.second->text(), {known.loaded_sign}));
  });
}

/// Whether the family's DLLs are left to its project, should the wheel link one.
bool is_provided_to(const Project& project, const Family& family) {
  return family.role == Role::provided && project.name != family.project &&
         project.find(family.project + "/__init__.py") == nullptr &&
         (!family.only_if_required || project.required_projects.contains(family.project));
}

/// With those that the catalog says that they require, directly or not.
Strings with_known_requirements(const Catalog& catalog, const Strings& names) {
  Strings all = names;
  std::set<std::string> seen(names.begin(), names.end());
  for (const std::string& name : names) {
    const KnownProject* const known = catalog.project_named(name);
    for (const std::string& other : known != nullptr ? known->required : Strings()) {
      if (seen.insert(other).second) all.push_back(other);
    }
  }
  return all;
}

Strings always_required(const Project& project) {
  Strings names;
  for (const auto& [name, is_always] : project.required_projects) {
    if (is_always && name != project.name) names.push_back(name);
  }
  return names;
}

/// Whether a binary links anything but the project's own DLLs, and Windows' and Python's.
bool links_outside(const Catalog& catalog, const Project& project) {
  const Strings runtime =
      catalog.interpreter_runtime(project.tags, project.arch, project.oldest_python());
  std::set<DllName> linked;
  for (const BinaryFile* file : project.binaries) {
    for (const pe::Link& link : file->links()) linked.insert(link.dll);
  }
  return std::ranges::any_of(linked, [&](const DllName& dll) {
    const Family* const family = catalog.family_of(dll.text(), project.arch);
    return project.binaries_named(dll.text()).empty() && !matches_any(runtime, dll.text()) &&
           (family == nullptr || family->role == Role::library || family->role == Role::provided);
  });
}

/// Of several copies, that is not a program's.
void add_shared_dlls(const Project& project, std::map<DllName, const BinaryFile*>& dlls) {
  std::optional<LoaderModel> loader;
  const auto rank = [&](const BinaryFile* file) {
    if (!loader) loader = project.loader();
    return std::pair(!loader->may_search(site_folder(file->path)), file->is_copy());
  };
  for (const BinaryFile* file : project.binaries) {
    const bool is_shared = project.layout.own_folder
                               ? project.layout.is_own_folder(site_folder(file->path))
                               : file->runs_on(project.arch) && path_in_environment(file->path);
    if (!is_shared) continue;
    const auto [entry, is_new] = dlls.emplace(file->name, file);
    if (!is_new && rank(file) < rank(entry->second)) entry->second = file;
  }
}

}  // namespace

const KnownRelease* Dependency::newest_release() const {
  const auto published =
      std::ranges::find_if(releases.rbegin(), releases.rend(),
                           [](const KnownRelease* release) { return !release->dlls.empty(); });
  return published != releases.rend() ? *published : nullptr;
}

const BinaryFile* Dependency::find(const DllName& dll) const {
  const auto found = dlls.find(dll);
  return found != dlls.end() ? found->second : nullptr;
}

python::Borrowed Dependency::place_of(const std::string& dll) const {
  const BinaryFile* const file = find(dll);
  Strings places;
  if (file != nullptr) places.push_back(path_in_environment(file->path).value_or(file->path));
  // pip may take another release, which keeps it in another folder.
  if (is_required && (file == nullptr || !versions.pin())) {
    for (const KnownRelease* release : std::views::reverse(releases)) {
      if (!release->dlls.empty())
        add_once(places, in_folder(release->folder, file != nullptr ? file->name : dll));
    }
  }
  if (places.empty()) places.push_back(in_folder(known != nullptr ? known->folder : "", dll));
  return {name, join(places, "|")};
}

bool Dependency::has_elsewhere(const python::Borrowed& dll) const {
  if (!project) return false;
  const auto copies = project->binaries_named(name_of(dll.path));
  return !copies.empty() && std::ranges::none_of(copies, [&](const BinaryFile* copy) {
    return matches_any(dll.places(), path_in_environment(copy->path).value_or(""));
  });
}

bool extends(const Catalog& catalog, const Project& project, const std::string& name) {
  return std::ranges::any_of(catalog.families, [&](const Family& family) {
    return family.project == name && is_provided_to(project, family) && !project.binaries.empty() &&
           (project.always_requires(name) || project.links_any(family.dlls));
  });
}

Strings direct_dependencies(const Catalog& catalog, const Project& project) {
  Strings names;
  for (const Family& family : catalog.families) {
    if (is_provided_to(project, family)) add_once(names, family.project);
  }
  for (const auto& [name, version] : project.companions) names.push_back(name);
  Strings required(project.manifest.required.begin(), project.manifest.required.end());
  append(required, project.manifest.suppliers);
  if (!project.binaries.empty() || !project.companions.empty())
    append(required, always_required(project));
  append(names, with_known_requirements(catalog, required));
  return names;
}

class Dependencies::Builder {
 public:
  Builder(const Site& site, const Project& project, Dependencies& result)
      : site_(site), project_(project), result_(result) {}

  void run(const LoaderModel& loader) {
    for (const auto& [name, dll] : loader.borrowed()) borrowed_from_.insert(dll.project);
    for (const std::string& name : direct_dependencies(catalog_, project_)) add(name);
    note_reasons();
    const Strings required = with_known_requirements(catalog_, always_required(project_));
    const std::set<std::string> installed(required.begin(), required.end());
    for (const auto& [name, dependency] : result_.by_name_) {
      const ProjectPtr other = site_.find(name, project_);
      // That some torch is installed says nothing of a wheel that does not use it.
      if (other && (other->standing != Project::Standing::neighbour || dependency->is_extended ||
                    dependency->is_required || dependency->is_indirect || installed.contains(name)))
        attach(*dependency, other);
    }
    if (!loader.borrowed().empty() || links_outside(catalog_, project_)) add_indirect();
    index(loader);
  }

 private:
  Dependency& add(const std::string& name) {
    std::shared_ptr<Dependency>& dependency = result_.by_name_[name];
    if (dependency) return *dependency;
    dependency = std::make_shared<Dependency>();
    dependency->name = name;
    dependency->known = catalog_.project_named(name);
    result_.in_order_.push_back(dependency.get());
    return *dependency;
  }

  void note_reasons() {
    for (const Requirement& requirement : project_.requirements) {
      if (result_.by_name_.contains(requirement.name) &&
          project_.installers.always_need(requirement))
        append(add(requirement.name).versions.clauses, requirement.versions.clauses);
    }
    for (const Family& family : catalog_.families) {
      if (!is_provided_to(project_, family)) continue;
      append(add(family.project).loaded_dlls, family.dlls);
      add(family.project).is_extended = extends(catalog_, project_, family.project);
    }
    for (const KnownProject& known : catalog_.projects) {
      if (!loads_dlls_of(project_, known)) continue;
      // What it requires lies in the same folder.
      for (const std::string& name : with_known_requirements(catalog_, {known.name})) {
        if (const KnownProject* const other = catalog_.project_named(name))
          append(add(name).loaded_dlls, other->dlls);
      }
    }
    const Manifest& manifest = project_.manifest;
    for (const auto& [name, version] : project_.companions) add(name).is_companion = true;
    for (const std::string& name : manifest.suppliers) add(name).is_indirect = true;
    for (const std::string& name :
         with_known_requirements(catalog_, {manifest.required.begin(), manifest.required.end()}))
      add(name).is_required = true;
    for (const auto& [name, dependency] : result_.by_name_) {
      if (dependency->known == nullptr) continue;
      for (const KnownRelease& release : dependency->known->releases) {
        if (release.versions.overlaps(dependency->versions))
          dependency->releases.push_back(&release);
      }
    }
  }

  /// A release that pip would replace says nothing of the one that it installs.
  [[nodiscard]] bool is_other_release(const Dependency& dependency, const Project& other) const {
    if (dependency.versions.allows(other.version)) return false;
    // Once the snippet is written, it is judged against what is there.
    const bool is_sure = is_sure_neighbour(project_, other);
    if (!dependency.is_required) return !dependency.is_extended && !is_sure;
    return dependency.known != nullptr && !dependency.known->folder.empty() &&
           !(is_sure && borrowed_from_.contains(dependency.name));
  }

  void attach(Dependency& dependency, const ProjectPtr& other) {
    if (is_other_release(dependency, *other)) return;
    requirers_.push_back(other);
    add_shared_dlls(*other, dependency.dlls);
    for (const auto& [name, version] : other->companions) {
      if (ProjectPtr companion = site_.find(name, *other))
        add_shared_dlls(*dependency.companions.emplace_back(std::move(companion)), dependency.dlls);
    }
    const auto fits = [&](const auto& dll) { return dll.second->runs_on(project_.arch); };
    if (std::ranges::none_of(dependency.dlls, fits)) {
      dependency.dlls.clear();
      return;
    }
    dependency.project = other;
    dependency.is_certain = dependency.is_required || is_sure_neighbour(project_, *other);
  }

  /// What those at hand require in turn.
  void add_indirect() {
    std::size_t next = 0;
    while (next < requirers_.size()) {  // `attach` adds to them.
      const ProjectPtr requirer = requirers_[next++];
      if (!project_.always_requires(requirer->name) && !add(requirer->name).is_indirect &&
          !add(requirer->name).is_extended)
        continue;
      for (const std::string& name : always_required(*requirer)) {
        if (name == project_.name || requirer->companions.contains(name) ||
            result_.by_name_.contains(name))
          continue;
        const ProjectPtr other = site_.find(name, *requirer);
        if (!other) continue;
        Dependency& dependency = add(name);
        dependency.is_indirect = true;
        dependency.versions = requirer->required_versions(name);
        attach(dependency, other);
      }
    }
  }

  void index(const LoaderModel& loader) {
    for (const Dependency* dependency : result_.in_order_) {
      if (dependency->known != nullptr || !dependency->loaded_dlls.empty())
        result_.in_catalog_.push_back(dependency);
      for (const auto& [name, file] : dependency->dlls) result_.at_hand_.emplace(name, dependency);
    }
    for (const auto& [name, dll] : loader.borrowed()) {
      if (const Dependency* const dependency = result_.find(dll.project))
        result_.in_snippets_.emplace(name, dependency);
    }
  }

  const Site& site_;
  const Catalog& catalog_ = *site_.catalog();
  const Project& project_;
  Dependencies& result_;
  std::set<std::string> borrowed_from_;
  std::vector<ProjectPtr> requirers_;  ///< At hand, with or without DLLs.
};

Dependencies::Dependencies(const Site& site, const Project& project, const LoaderModel& loader) {
  Builder(site, project, *this).run(loader);
}

const Dependency* Dependencies::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second.get() : nullptr;
}

const Dependency* Dependencies::owner_of(std::string_view dll) const {
  if (const auto found = in_snippets_.find(dll); found != in_snippets_.end()) return found->second;
  for (const Dependency* dependency : in_catalog_) {
    if (matches_any(dependency->loaded_dlls, dll)) return dependency;
  }
  return nullptr;
}

const Dependency* Dependencies::required_for(std::string_view dll) const {
  if (has(dll, '*')) return nullptr;
  for (auto [entry, last] = at_hand_.equal_range(dll); entry != last; ++entry) {
    if (entry->second->is_required) return entry->second;
  }
  for (const Dependency* dependency : in_catalog_) {
    if (dependency->is_required && !dependency->project && dependency->known != nullptr &&
        !dependency->known->folder.empty() && matches_any(dependency->known->dlls, dll))
      return dependency;
  }
  return nullptr;
}

std::vector<const Dependency*> Dependencies::holders_of(std::string_view dll) const {
  std::vector<const Dependency*> holders;
  for (auto [entry, last] = at_hand_.equal_range(dll); entry != last; ++entry) {
    const Dependency& dependency = *entry->second;
    if (dependency.find(dll)->binary && !dependency.is_companion &&
        (dependency.is_extended || dependency.loaded_dlls.empty()))
      holders.push_back(&dependency);
  }
  return holders;
}

}  // namespace wheelrepair
