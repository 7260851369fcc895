#include "resolve/project.hpp"

#include <ranges>

#include "python/tokens.hpp"
#include "resolve/subject.hpp"

namespace wheelrepair {
namespace {

using Reason = Project::Claim::Reason;

bool is_always_required(const Inventory& inventory, const std::string& name) {
  const auto required = inventory.required_projects.find(name);
  return required != inventory.required_projects.end() && required->second;
}

/// Whether pip installs it with the wheel, on Windows.
bool is_installed_with(const Subject& subject, const std::string& name) {
  // Each lists all that it requires, directly or not.
  return is_always_required(subject.inventory, name) ||
         std::ranges::any_of(subject.catalog->projects, [&](const KnownProject& other) {
           return has(other.required, name) && is_always_required(subject.inventory, other.name);
         });
}

bool is_loaded_by(const Inventory& inventory, const KnownProject& project) {
  for (std::size_t i = 0; i < inventory.members.size(); ++i) {
    const std::string_view path = site_path(inventory.members[i].name).value_or("");
    if (std::ranges::count(path, '/') == 1 && matches_any(project.loaded_in, path) &&
        (project.loaded_sign.empty() ||
         python::uses_word(inventory.read_text(i), {project.loaded_sign})))
      return true;
  }
  return false;
}

bool is_itself(const Inventory& inventory, const std::string& project) {
  return canonical_name(inventory.distribution) == project ||
         inventory.find(project + "/__init__.py");
}

std::vector<const KnownRelease*> releases_within(const KnownProject* known,
                                                 const VersionRange& range) {
  std::vector<const KnownRelease*> releases;
  for (const KnownRelease& release :
       known != nullptr ? std::span(known->releases) : std::span<const KnownRelease>()) {
    if (release.versions.overlaps(range)) releases.push_back(&release);
  }
  return releases;
}

/// Where pip may put the project's DLLs, the newest release's folder first.
void add_known_folders(const Project& project, Strings& folders) {
  for (const KnownRelease* release : std::views::reverse(project.releases)) {
    if (!release->dlls.empty()) add_once(folders, release->folder);
  }
}

}  // namespace

VersionRange allowed_versions(const Subject& subject, const Strings& requirements,
                              std::string_view name) {
  VersionRange range = subject.inventory.required_versions(name);
  for (const std::string& text : requirements) {
    const auto requirement = Requirement::parse(text);
    if (requirement && requirement->name == name)
      append(range.clauses, requirement->versions.clauses);
  }
  return range;
}

void Loan::place(const Strings& folders, std::string_view name) {
  Strings paths = folders;
  for (std::string& one : paths) one = in_folder(one, name);
  path = join(paths, "|");
}

Strings Loan::folders() const {
  Strings all = places();
  for (std::string& one : all) one = std::string(folder_of(one));
  return all;
}

const KnownRelease* Project::newest_release() const {
  const auto published =
      std::ranges::find_if(releases.rbegin(), releases.rend(),
                           [](const KnownRelease* release) { return !release->dlls.empty(); });
  return published != releases.rend() ? *published : nullptr;
}

const BinaryFile* Project::find(const DllName& dll) const {
  return files && files->dlls.contains(dll) ? &files->dlls.at(dll) : nullptr;
}

Projects::Projects(const Subject& subject, const Strings& requirements,
                   const SearchSettings& search, const FindProject& find) {
  const Inventory& inventory = subject.inventory;
  add_claims_of_catalog(subject);
  add_claims_of_snippets(subject);
  for (const auto& [name, version] : inventory.companions) add(name).is_companion = true;
  for (const auto& [name, is_always] : inventory.required_projects) {
    if (is_always && !inventory.site_binaries.empty() &&
        canonical_name(inventory.distribution) != name)
      add(name);
  }
  for (const KnownProject& known : subject.catalog->projects) {
    if (!inventory.site_binaries.empty() && is_installed_with(subject, known.name)) add(known.name);
  }
  for (Project& project : projects_) {
    project.versions = allowed_versions(subject, requirements, project.name);
    project.releases =
        releases_within(subject.catalog->project_named(project.name), project.versions);
    project.files = find(project.name, project.is_extended);
    const auto fits = [&](const auto& dll) { return dll.second.runs_on(inventory.arch); };
    if (project.files && std::ranges::none_of(project.files->dlls, fits)) project.files.reset();
  }
  for (const std::string& text : requirements)
    add_requirement(subject, required_name(text), requirements, search, find);
}

Project& Projects::add(const std::string& name) {
  const auto found = std::ranges::find(projects_, name, &Project::name);
  return found != projects_.end() ? *found : projects_.emplace_back(Project{name});
}

const Project* Projects::find(std::string_view name) const {
  const auto found = std::ranges::find(projects_, name, &Project::name);
  return found != projects_.end() ? &*found : nullptr;
}

void Projects::add_claims_of_catalog(const Subject& subject) {
  const Inventory& inventory = subject.inventory;
  for (const Family& family : subject.catalog->families) {
    if (family.role != Role::provided || is_itself(inventory, family.project)) continue;
    const bool is_required =
        is_always_required(inventory, family.project) && !inventory.site_binaries.empty();
    if (family.only_if_required && !inventory.required_projects.contains(family.project)) continue;
    Project& project = add(family.project);
    project.claims.push_back({Reason::catalog, family.dlls});
    project.is_extended |= is_required || inventory.links_any(family.dlls);
  }
  for (const KnownProject& known : subject.catalog->projects) {
    if (!is_always_required(inventory, known.name) || !is_loaded_by(inventory, known)) continue;
    // What it requires lies in the same folder.
    for (const KnownProject& other : subject.catalog->projects) {
      if (&other == &known || has(known.required, other.name))
        add(other.name).claims.push_back({Reason::catalog, other.dlls});
    }
  }
}

void Projects::add_claims_of_snippets(const Subject& subject) {
  for (const auto& [name, dll] : subject.loader.borrowed()) {
    const auto provides = [&, &project = dll.project](const Family& family) {
      return family.project == project;
    };
    if (is_installed_with(subject, dll.project) ||
        std::ranges::any_of(subject.catalog->families, provides))
      add(dll.project)
          .claims.push_back({Reason::snippet,
                             {std::string(name_of(dll.path))},
                             Loan{.path = dll.path}.folders()});
  }
}

void Projects::add_requirement(const Subject& subject, const std::string& required,
                               const Strings& all, const SearchSettings& search,
                               const FindProject& find) {
  Strings names = {required};
  if (const KnownProject* const known = subject.catalog->project_named(required))
    append(names, known->required);
  for (const std::string& name : names) {
    Project& project = add(name);
    const KnownProject* const known = subject.catalog->project_named(name);
    const VersionRange& range = project.versions = allowed_versions(subject, all, name);
    project.releases = releases_within(known, range);
    if (!project.files) project.files = find(name, false);
    if (!project.files) project.files = read_installed_project(name, search);
    // Another release says nothing of the one that is required.
    const bool has_facts = known != nullptr && !known->folder.empty();
    if (project.files && has_facts && !range.allows(project.files->version)) project.files.reset();
    if (project.files) {
      for (const auto& [dll, file] : project.files->dlls) {
        Strings folders = {std::string(folder_of(file.label))};
        if (!range.pin()) add_known_folders(project, folders);
        project.claims.push_back({Reason::required, {file.name}, folders});
      }
    } else if (has_facts) {
      Strings folders;
      add_known_folders(project, folders);
      project.claims.push_back(
          {Reason::required, known->dlls, folders.empty() ? Strings{known->folder} : folders});
    }
  }
}

std::optional<Loan> Projects::claimed(std::string_view dll, Reason reason) const {
  for (const Project& project : projects_) {
    for (const Project::Claim& claim : project.claims) {
      if (claim.reason != reason || !matches_any(claim.patterns, dll)) continue;
      Loan loan{.project = &project, .file = project.find(dll)};
      if (reason != Reason::catalog)
        loan.place(claim.folders, iequals(claim.patterns[0], dll) ? claim.patterns[0] : dll);
      loan.is_followed =
          reason == Reason::required || (project.is_companion && loan.file != nullptr);
      return loan;
    }
  }
  return std::nullopt;
}

std::optional<Loan> Projects::loan_of(std::string_view dll) const {
  const auto loan = claimed(dll, Reason::snippet);
  return loan ? loan : claimed(dll, Reason::catalog);
}

std::optional<Loan> Projects::new_loan_of(std::string_view dll) const {
  return has(dll, '*') ? std::nullopt : claimed(dll, Reason::required);
}

std::vector<Loan> Projects::offers_of(std::string_view dll) const {
  std::vector<Loan> offers;
  for (const Project& project : projects_) {
    const BinaryFile* const file = project.find(dll);
    if (file != nullptr && file->binary && !project.is_companion &&
        (project.is_extended || project.claims.empty() ||
         project.claims[0].reason != Reason::catalog))
      offers.push_back({.project = &project, .path = file->label, .file = file, .is_offer = true});
  }
  return offers;
}

}  // namespace wheelrepair
