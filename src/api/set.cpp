#include "api/set.hpp"

#include "api/analyse.hpp"
#include "base/codes.hpp"
#include "base/error.hpp"
#include "plan/project_files.hpp"
#include "wheel/record.hpp"

namespace wheelrepair {
namespace {

std::optional<Path> installed_folder(const Path& site, const std::string& project) {
  for (const Path& folder : glob(site, replace_all(project, "-", "_") + "-*.dist-info")) {
    if (project_of(file_name(folder)) == project) return folder;
  }
  return file_info(site / project / "__init__.py") ? std::optional(site / project) : std::nullopt;
}

/// Reading every project beside a folder would take long, and few have DLLs for others.
bool may_lend(const Inventory& wheel, const Path& installed) {
  std::set<DllName> linked;
  for (const BinaryFile* file : wheel.site_binaries) {
    for (const pe::Link& link :
         file->binary ? std::span(file->binary->links) : std::span<const pe::Link>())
      linked.insert(link.dll);
  }
  for (const auto& [member, facts] : wheel.python_files) {
    if (!facts.loader) continue;
    for (const python::Borrowed& dll : facts.loader->borrowed) linked.insert(name_of(dll.path));
  }
  for (const Path& record : glob(installed, "RECORD")) {
    bool has_one = false;
    for_each_row(read_text_file(record),
                 [&](const RecordRow& row) { has_one |= linked.contains(name_of(row.path)); });
    return has_one;
  }
  return true;
}

}  // namespace

Set::Set(std::vector<Path> targets) : targets_(targets.size()) {
  std::ranges::transform(targets, targets_.begin(), identify);
}

Set::Target Set::identify(const Path& path) {
  try {
    if (is_folder(path)) return {path, InstalledProject::find(path)->name};
    WheelName name = WheelName::parse(file_name(path));
    return {path, canonical_name(name.distribution), name.version, std::move(name.tags)};
  } catch (const Error&) {
    return {path};
  }
}

std::vector<Path> Set::requirements_first() const {
  std::vector<Path> order;
  std::set<Path> seen;
  const std::function<void(const Target&)> visit = [&](const Target& target) {
    if (!seen.insert(target.path).second) return;
    const auto required = open_inventory(target.path).required_projects;
    for (const Target& other : targets_) {
      if (required.contains(other.project)) visit(other);
    }
    order.push_back(target.path);
  };
  std::ranges::for_each(targets_, visit);
  return order;
}

/// Among the targets or, if they hold none of its companions, beside the main wheel.
std::optional<Path> Set::find_companion(const Inventory& wheel, const std::string& name) const {
  const auto is_companion = [&](const Target& target) {
    return wheel.companions.contains(target.project) &&
           wheel.companions.at(target.project) == target.version;
  };
  const Set beside(std::ranges::any_of(targets_, is_companion)
                       ? std::vector<Path>()
                       : glob(absolute_path(wheel.path).parent_path(), "*.whl"));
  for (const Target& target : beside.targets_.empty() ? targets_ : beside.targets_) {
    if (target.project == name && is_companion(target)) return target.path;
  }
  return std::nullopt;
}

std::shared_ptr<const ProjectFiles> Set::find_project(const Inventory& wheel,
                                                      const std::string& name,
                                                      const Settings& settings, bool repairs,
                                                      bool in_environment) {
  if (wheel.wheel != nullptr && wheel.companions.contains(name)) {
    const auto companion = find_companion(wheel, name);
    return companion ? read(*companion, settings, false, true) : nullptr;
  }
  for (const Target& target : targets_) {
    if (target.project == name && target.tags.fits_with(wheel.tags))
      return read(target.path, settings, repairs, true);
  }
  if (const auto beside =
          wheel.project ? installed_folder(wheel.project->site.folder(), name) : std::nullopt) {
    const bool is_wanted =
        in_environment || wheel.companions.contains(name) || may_lend(wheel, *beside);
    return is_wanted ? read(*beside, settings, false, true) : nullptr;
  }
  for (const Path& prefix :
       repairs&& in_environment ? python_prefixes({}, settings.search) : std::vector<Path>()) {
    for (const Path& site : glob(prefix, "Lib/site-packages")) {
      if (const auto folder = installed_folder(site, name))
        return read(*folder, settings, false, false);
    }
  }
  return nullptr;
}

/// Null if it cannot be read: a target is reported in its turn, and any other is not our concern.
std::shared_ptr<const ProjectFiles> Set::read(const Path& path, const Settings& settings,
                                              bool repairs, bool is_certain) {
  if (projects_.contains({path, repairs})) return projects_.at({path, repairs});
  // Projects may require each other. What is read within such a cycle depends on where it was
  // entered, so it is not kept.
  const bool met_before = std::exchange(met_cycle_, has(being_read_, path));
  if (met_cycle_) return nullptr;
  Settings own = settings;
  own.workers.progress = nullptr;
  own.lib_dir.clear();
  std::shared_ptr<const ProjectFiles> files;
  being_read_.push_back(path);
  try {
    files = std::make_shared<const ProjectFiles>(files_for_others(
        *analyse(path, own, repairs ? Purpose::show : Purpose::doctor), is_certain));
  } catch (const Error&) {
    files.reset();
  }
  being_read_.pop_back();
  if (!met_cycle_) projects_[{path, repairs}] = files;
  met_cycle_ |= met_before;
  return files;
}

Strings Set::own_projects(const Settings& settings) const {
  Strings projects;
  for (const Target& target : targets_) {
    if (!target.project.empty() && !settings.leaves_alone(target.project, target.version))
      add_once(projects, target.project);
  }
  return projects;
}

VersionChange Set::change_of(const Target& target, const Settings& settings) {
  const bool stays =
      target.version.empty() || settings.leaves_alone(target.project, target.version);
  return {target.version,
          stays ? target.version : settings.versions.relabel(target.project, target.version)};
}

SetVersions Set::versions_for(const Inventory& wheel, const Settings& settings,
                              bool repairs) const {
  const auto change = [&](const Target& target) {
    return repairs ? change_of(target, settings) : VersionChange{target.version, target.version};
  };
  if (wheel.wheel == nullptr) return {};
  const Target own = identify(wheel.path);
  SetVersions versions{change(own)};
  for (const Target& target : targets_) {
    if (target.project != own.project && !target.version.empty() &&
        target.tags.fits_with(wheel.tags))
      versions.others.emplace(target.project, change(target));
  }
  if (settings.leaves_alone(own.project, own.version)) return versions;
  versions.pinned = versions.others;
  versions.pinned.emplace(own.project, versions.own);
  std::erase_if(versions.pinned, [](const auto& entry) { return !entry.second.changes(); });
  return versions;
}

void Set::require_distinct_versions(const Settings& settings) const {
  std::map<std::string, const Target*> by_output;
  for (const Target& target : targets_) {
    if (target.version.empty()) continue;
    const std::string name =
        WheelName::with_version(file_name(target.path), change_of(target, settings).after);
    const Target* const other = by_output.try_emplace(lower(name), &target).first->second;
    if (other->version == target.version) continue;
    throw UsageError(fmt::format("{} and {} would both become {}", to_text(other->path),
                                 to_text(target.path), name),
                     "repair them one at a time, each with its own `--local-version`");
  }
}

void Set::remove_replaced() const {
  for (const Path& input : replaced_) try_remove(input);
}

void Set::settle_unused_options(const Analysis& analysis, Diagnostics& findings) {
  const auto is_unused = [](const Diagnostic& finding) {
    return finding.code.is(codes::option_unused);
  };
  Diagnostics own;
  std::ranges::copy_if(findings, std::back_inserter(own), is_unused);
  std::erase_if(findings, is_unused);
  // No option applies to a companion, or to a wheel that `--require` names.
  if (!analysis.is_left_alone) {
    if (unused_)
      std::erase_if(
          own, [&](const Diagnostic& finding) { return !has_subject(*unused_, finding.subject); });
    unused_ = std::move(own);
  }
  if (++settled_ < targets_.size() || !unused_) return;
  append(findings, *unused_);
  unused_.reset();
}

Diagnostics Set::compare_with_earlier(const Analysis& analysis, unsigned jobs) {
  if (std::ranges::adjacent_find(targets_, std::not_equal_to(), &Target::project) == targets_.end())
    return {};
  LoadedDlls own = list_loaded(analysis, jobs);
  Diagnostics findings = check_namesakes(own, loaded_);
  loaded_.merge(own);
  return findings;
}

std::vector<Path> Set::outputs_required_by(const Inventory& wheel) const {
  std::vector<Path> wheels;
  for (const Target& target : targets_) {
    if (outputs_.contains(target.path) && target.tags.fits_with(wheel.tags) &&
        wheel.required_projects.contains(target.project))
      append(wheels, outputs_.at(target.path));
  }
  return wheels;
}

}  // namespace wheelrepair
