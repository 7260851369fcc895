// The projects that no target is, but that are at hand: beside the targets, or installed.
#include "api/scan.hpp"
#include "base/error.hpp"
#include "graph/dependencies.hpp"
#include "site/layout.hpp"

namespace wheelrepair {
namespace {

class NeighbourFinder {
 public:
  NeighbourFinder(Site& site, const std::vector<ProjectPtr>& targets, const Settings& settings)
      : site_(site), settings_(settings) {
    for (const ProjectPtr& target : targets) {
      for (const BinaryFile* file : target->binaries) {
        for (const pe::Link& link : file->links()) linked_.insert(link.dll);
      }
    }
  }

  void add_for(const Project& target) {
    if (target.wheel) add_companion_wheels(target);
    std::vector<Path> sites = environment_;
    if (target.installed) sites.insert(sites.begin(), target.installed->site.folder());
    for (const std::string& name : direct_dependencies(*settings_.catalog, target)) {
      const bool is_extended = extends(*settings_.catalog, target, name);
      // A wheel that does not use torch may still lie beside one.
      if (is_extended || !is_provider(name) || target.always_requires(name))
        add_installed(name, target, sites, is_extended);
    }
    if (target.standing != Project::Standing::target || std::exchange(has_required_, true)) return;
    for (const Path& folder : settings_.search.add_path) {
      for (Path up = absolute_path(folder); up.has_relative_path(); up = up.parent_path())
        sites.insert(sites.end() - std::ssize(environment_), up);
    }
    for (const std::string& name : settings_.required_projects)
      add_installed(name, target, sites, false);
  }

 private:
  [[nodiscard]] bool is_provider(const std::string& name) const {
    return std::ranges::find(settings_.catalog->families, name, &Family::project) !=
           settings_.catalog->families.end();
  }

  /// Null if it cannot be read, which is not this command's concern.
  ProjectPtr read(const Path& path, const std::function<Project(const Path&)>& open) {
    if (!read_.insert(path).second) return nullptr;
    try {
      Project project = open(path);
      project.standing = Project::Standing::neighbour;
      project.layout = choose_layout(*settings_.catalog, project, "", settings_.lib_sdir);
      // Following all the imports of every installed project would take long.
      ScanDepth depth;
      if (std::ranges::none_of(project.members, [&](const auto& member) {
            return member.first.ends_with(".dll") && linked_.contains(name_of(member.first));
          }))
        depth.code = CodeExtent::top_packages;
      ProjectPtr scanned =
          share(scan(std::move(project), *settings_.catalog, depth, {settings_.workers.jobs}));
      site_.add(scanned);
      return scanned;
    } catch (const Error&) {
      return nullptr;
    }
  }

  /// If the targets hold any of its companions, they should hold all.
  void add_companion_wheels(const Project& wheel) {
    for (const auto& [name, version] : wheel.companions) {
      const ProjectPtr found = site_.find(name, wheel);
      if (found && found->standing != Project::Standing::neighbour) return;
    }
    for (const auto& [name, version] : wheel.companions) {
      const std::string pattern = fmt::format("{}-{}-*.whl", replace_all(name, "-", "_"), version);
      for (const Path& path : listings_.glob(absolute_path(wheel.path).parent_path(), pattern))
        read(path, open_project);
    }
  }

  /// Its .dist-info folder.
  std::optional<Path> find_in(const Path& site, const std::string& name) {
    const auto [listing, is_new] = installed_.try_emplace(site);
    if (is_new) {
      for (const Path& folder : glob(site, "*.dist-info"))
        listing->second.emplace(project_of(file_name(folder)), folder);
    }
    const auto found = listing->second.find(name);
    return found != listing->second.end() ? std::optional(found->second) : std::nullopt;
  }

  void add_installed(const std::string& name, const Project& requirer,
                     const std::vector<Path>& sites, bool is_extended) {
    const ProjectPtr known = site_.find(name, requirer);
    if (known && (known->standing != Project::Standing::neighbour || known->wheel)) return;
    for (const Path& site : sites) {
      std::optional<Path> folder = find_in(site, name);
      // conda installs torch with no RECORD, and people copy DLLs into it.
      if (!folder && is_extended && file_info(site / name / "__init__.py")) folder = site / name;
      if (!folder) continue;
      const ProjectPtr project = read(*folder, is_extended ? open_project : open_installed);
      if (!project) return;
      for (const auto& [other, is_always] : project->required_projects) {
        if (is_always) add_installed(other, *project, sites, false);
      }
      return;
    }
  }

  Site& site_;
  const Settings& settings_;
  const std::vector<Path> environment_ = site_folders({}, settings_.search);
  const Listings listings_;
  std::set<DllName> linked_;
  std::map<Path, std::map<std::string, Path>> installed_;  ///< By site, and then by project.
  std::set<Path> read_;
  bool has_required_ = false;
};

}  // namespace

void add_neighbours(Site& site, const std::vector<ProjectPtr>& targets, const Settings& settings) {
  NeighbourFinder neighbours(site, targets, settings);
  for (const ProjectPtr& target : targets) neighbours.add_for(*target);
}

}  // namespace wheelrepair
