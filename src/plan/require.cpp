// `--require`.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "plan/edits.hpp"
#include "plan/pins.hpp"

namespace wheelrepair {
namespace {

Requirement parsed(const std::string& text) {
  return Requirement::parse(text).value_or(Requirement());
}

ProjectPtr with_requirements(const Project& project, Strings texts) {
  Project next = project;
  for (const std::string& text : texts) next.manifest.required.insert(parsed(text).name);
  // A bare name adds nothing to a requirement that the wheel has.
  std::erase_if(texts, [&](const std::string& text) {
    const Requirement added = parsed(text);
    return added.versions.clauses.empty() && added.extras.empty() && added.url.empty() &&
           project.always_requires(added.name);
  });
  edit_metadata(next,
                [&](const std::string& text) { return add_headers(text, "Requires-Dist", texts); });
  return share(std::move(next));
}

void check_added(const Project& project, const Strings& texts, Diagnostics& warnings) {
  std::map<std::string, VersionRange> ranges;
  for (const Requirement& requirement : project.requirements) {
    if (project.installers.always_need(requirement))
      append(ranges[requirement.name].clauses, requirement.versions.clauses);
  }
  for (const std::string& text : texts) {
    const Requirement added = parsed(text);
    const VersionRange all = std::exchange(ranges[added.name], {});
    if (!project.installers.always_need(added)) {
      warnings.push_back({codes::unmet_requirement, added.name,
                          fmt::format("pip would not always install {} with this wheel: {}",
                                      added.name, added.marker_text),
                          "leave the marker out of `--require`"});
    } else if (!all.overlaps(VersionRange())) {
      warnings.push_back(
          {codes::unmet_requirement, added.name,
           fmt::format("no version of {} is {}, as the wheel and `--require` together ask",
                       added.name, all.text()),
           fmt::format("pass `--require {}` alone, to keep the wheel's own range", added.name)});
    }
  }
}

}  // namespace

ProjectPtr require(Planner& planner, const ProjectPtr& project) {
  const PlanSettings& settings = planner.settings;
  if (settings.requirements.empty()) return project;
  // The DLLs that the build used tell which releases will do.
  const Search used = planner.search(with_requirements(*project, settings.requirements));
  const Strings pinned =
      pin_requirements(*project, used.graph, settings.requirements, settings.preferences.cards);
  ProjectPtr next = with_requirements(*project, pinned);
  check_added(*next, pinned, planner.notes.warnings);
  return next;
}

}  // namespace wheelrepair
