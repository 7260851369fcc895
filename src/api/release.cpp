#include "api/release.hpp"

#include "api/check.hpp"
#include "base/codes.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "site/sbom.hpp"

namespace wheelrepair {
namespace {

std::string own_license(std::string_view metadata) {
  // Some put the whole text there, which the folded lines' indents then part from its title.
  const std::string text = first_header(metadata, "License").value_or("");
  return first_header(metadata, "License-Expression").value_or(text.substr(0, text.find("    ")));
}

void add_licenses(const Graph& graph, ReleasedWheel& wheel) {
  const Project& project = *graph.project;
  if (!project.is_companion)
    wheel.licenses[own_license(wheel.metadata)].insert(project.distribution);
  for (const BinaryFile* file : project.binaries) {
    const Family* const family = graph.family_of(file->name);
    if (is_component(*file)) {
      const Origin& dll = *file->origin;
      wheel.licenses[dll.license].insert(dll.package.empty() ? dll.name : dll.package);
    } else if (family != nullptr && family->role == Role::library) {
      wheel.licenses[family->license].insert(family->name);  // The build has copied it itself.
    }
  }
}

void add_judgement(const Judgement& judgement, const Settings& settings, ReleasedWheel& released) {
  add_licenses(judgement.graph, released);
  released.needs = judgement.needs;
  released.findings = judgement.findings;
  // Too little is known of what earlier ones lack to promise them unasked.
  released.windows = settings.machine.windows.value_or(
      settings.catalog->windows.find("10").value_or(WindowsRelease()));
  const Needs::WindowsImport* const newest = released.needs.oldest_windows();
  if (newest != nullptr && released.windows.is_older_than(newest->since))
    released.windows = newest->since;
}

/// The wheels of a command, each once, before any is judged.
class Shelf {
 public:
  void add(const Path& path) {
    if (is_folder(path))
      fail("{}: a release is made of wheels, and this is a folder", to_text(path));
    if (!paths_.insert(absolute_path(path)).second) return;
    const Project project = about(to_text(path), [&] { return open_project(path); });
    const FileSnapshot& file = project.wheel->file();
    const std::string sha256 = to_hex(digest_of(*file.open()));
    const auto [same, is_new] = hashes_.emplace(identity_of_wheel(file_name(path)), sha256);
    if (same->second != sha256) fail("two different wheels are named {}", file_name(path));
    if (!is_new) return;
    wheels.push_back({.file = file,
                      .sha256 = sha256,
                      .name = WheelName::parse(file_name(path)),
                      .is_companion = project.is_companion,
                      .requirements = sure_requirements(project.installers, project.requirements),
                      .metadata = project.read_in_dist_info("METADATA")});
    offers.add({file_name(path), project.is_companion, wheels.back().requirements});
    for (const auto& [name, version] : project.companions) {
      const std::string pattern = fmt::format("{}-{}-*.whl", replace_all(name, "-", "_"), version);
      append(companions, listings_.glob(absolute_path(path).parent_path(), pattern));
    }
  }

  std::vector<ReleasedWheel> wheels;
  Offers offers;
  std::vector<Path> companions;  ///< That lie beside their wheels.

 private:
  std::set<Path> paths_;
  std::map<std::string, std::string> hashes_;
  Listings listings_;
};

/// PyPI has no version with a label, and would replace a project that the command or the index has.
void add_unmet(const Offers& named, const Offers& listed, ReleasedWheel& wheel) {
  const Offer& offer = named.all().at(file_name(wheel.file.path));
  for (const Requirement& requirement : offer.requirements) {
    const auto pin = requirement.versions.pin();
    const bool is_ours = (pin && pin->has_local()) || named.has_project(requirement.name) ||
                         listed.has_project(requirement.name);
    if (!is_ours || requirement.name == offer.project) continue;
    std::vector<const Offer*> others = named.meeting(requirement);
    append(others, listed.meeting(requirement));
    // A wheel for another Python says nothing against PyPI's for this one.
    const auto serves = [&](const Offer* other) {
      return !pin || !pin->has_local() || other->name.tags.fits_with(offer.name.tags);
    };
    std::erase_if(wheel.findings, [&](const Diagnostic& finding) {
      return finding.subject == requirement.name &&
             (finding.code.is(codes::missing_wheel) || finding.code.is(codes::unmet_requirement));
    });
    if (std::ranges::any_of(others, serves)) continue;
    const bool is_companion = contains(requirement.name, kCompanionInfix);
    wheel.findings.insert(
        wheel.findings.begin(),
        {is_companion ? codes::missing_wheel : codes::unmet_requirement, requirement.name,
         fmt::format("it requires {}{}, which is not among the wheels", requirement.name,
                     requirement.versions.text()),
         is_companion ? "put that companion wheel beside it"
                      : "name that wheel too, or repair the two together with `--set-version`"});
  }
}

}  // namespace

Strings sure_requirements(const Installers& installers, const std::vector<Requirement>& all) {
  Strings texts;
  for (const Requirement& requirement : all) {
    // Where markers choose among several, none holds for the whole wheel.
    if (requirement.url.empty() &&
        (installers.always_need(requirement) ||
         (installers.may_need(requirement, {}) && requirement.versions.pin() &&
          std::ranges::count(all, requirement.name, &Requirement::name) == 1)))
      texts.push_back(requirement.name + requirement.versions.text());
  }
  return texts;
}

std::vector<ReleasedWheel> describe_for_release(const std::vector<Path>& wheels,
                                                const Offers& listed, const Settings& settings) {
  Shelf shelf;
  for (const Path& wheel : wheels) shelf.add(wheel);
  for (const Path& companion : std::vector(shelf.companions)) shelf.add(companion);
  std::map<std::string, ReleasedWheel*> by_name;
  for (ReleasedWheel& wheel : shelf.wheels) by_name[file_name(wheel.file.path)] = &wheel;
  std::set<std::string> judged;
  for (const WheelSet& set : group_offers(shelf.offers)) {
    std::vector<Path> paths;
    paths.reserve(set.files.size());
    for (const std::string& file : set.files) paths.push_back(by_name.at(file)->file.path);
    for (const Checked& checked : check_targets(paths, settings, {})) {
      ReleasedWheel& wheel = *by_name.at(file_name(checked.path));
      if (judged.insert(file_name(checked.path)).second) {
        add_judgement(checked.judged(), settings, wheel);
      } else {
        // With a second torch, it may lack an export.
        std::ranges::copy_if(checked.judged().findings, std::back_inserter(wheel.findings),
                             [](const Diagnostic& f) { return f.severity() == Severity::error; });
      }
    }
  }
  for (ReleasedWheel& wheel : shelf.wheels) add_unmet(shelf.offers, listed, wheel);
  return std::move(shelf.wheels);
}

}  // namespace wheelrepair
