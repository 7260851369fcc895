#include "plan/pins.hpp"

#include <fmt/format.h>

#include <numeric>
#include <ranges>

#include "gpu/support.hpp"

namespace wheelrepair {
namespace {

using KnownReleases = std::vector<const KnownRelease*>;

KnownReleases releases_with(const KnownProject& project, const Strings& dlls) {
  KnownReleases releases;
  for (const KnownRelease& release : project.releases) {
    if (std::ranges::all_of(dlls,
                            [&](const std::string& dll) { return matches_any(release.dlls, dll); }))
      releases.push_back(&release);
  }
  return releases;
}

/// What the wheel leaves to one project.
struct Use {
  Strings dlls;
  std::optional<ProjectVersion> built;  ///< The start of the version that the build used.
  std::string compiled;                 ///< That version, if the wheel refuses an older one.
};

class Pinner {
 public:
  Pinner(const Project& project, const Graph& graph, const std::vector<Version>& cards)
      : project_(project), graph_(graph), cards_(cards) {}

  Strings run(Strings texts) {
    std::vector<Requirement> all;
    for (const std::string& text : texts)
      all.push_back(Requirement::parse(text).value_or(Requirement()));
    for (std::size_t i = 0; i < texts.size(); ++i) {
      for (const std::string& name : brought_by(all[i].name)) {
        const KnownProject* const known = graph_.catalog->project_named(name);
        if (known != nullptr && !use_of(*known).dlls.empty() &&
            std::ranges::find(all, name, &Requirement::name) == all.end())
          all.push_back({.name = name, .head = name});
      }
    }
    // A project's release limits those of the projects that it brings, so it is settled first.
    std::vector<std::size_t> order(all.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](std::size_t i) { return brought_by(all[i].name).size(); });
    texts.resize(all.size());
    for (const std::size_t i : order) {
      const std::string bound = bound_for(all[i]);
      if (!bound.empty()) texts[i] = all[i].with_versions(bound);
      const auto range = bound.empty() ? std::nullopt : VersionRange::parse(bound);
      learn_from(all[i].name, range.value_or(all[i].versions));
    }
    std::erase(texts, "");
    return texts;
  }

 private:
  [[nodiscard]] Strings brought_by(const std::string& name) const {
    const KnownProject* const known = graph_.catalog->project_named(name);
    return known != nullptr ? known->required : Strings();
  }

  [[nodiscard]] Use use_of(const KnownProject& known) const {
    Use use;
    for (const Node& node : graph_.reached()) {
      if (!matches_any(known.dlls, node.name) || node.is(Supplier::user) || node.is_included)
        continue;
      use.dlls.push_back(node.name);
      use.compiled = std::max(use.compiled, project_.compiled_version(node.family));
      const std::string on_file = node.binary() != nullptr ? node.binary()->info.version : "";
      const auto version = ProjectVersion::parse(use.compiled.empty() ? on_file : use.compiled);
      if (version && !use.built && known.shared_numbers > 0)
        use.built = version->first_numbers(known.shared_numbers);
    }
    return use;
  }

  /// Empty if the requirement stays as it is.
  [[nodiscard]] std::string bound_for(const Requirement& requirement) const {
    const std::string& name = requirement.name;
    const KnownProject* const known = graph_.catalog->project_named(name);
    const Use use = known != nullptr ? use_of(*known) : Use();
    if (!requirement.url.empty()) return "";
    if (!requirement.versions.clauses.empty()) return without_older(requirement.versions, use);
    // The wheel may say which release it means.
    if (!project_.required_versions(name).clauses.empty()) return "";
    const Dependency* const other = graph_.dependencies.find(name);
    if (other != nullptr && other->project && ProjectVersion::parse(other->project->version))
      return "==" + other->project->version;
    if (limits_.contains(name)) return limits_.at(name).text();
    return use.dlls.empty() ? "" : range_for(*known, use);
  }

  /// pip keeps any release that is installed already, if the range allows it.
  static std::string without_older(const VersionRange& given, const Use& use) {
    const auto compiled = Version::find_in(use.compiled);
    const bool allows_both = compiled && given.overlaps('<' + compiled->text()) &&
                             given.overlaps(">=" + compiled->text());
    return allows_both ? given.text() + ",>=" + compiled->text() : "";
  }

  [[nodiscard]] std::string range_for(const KnownProject& known, const Use& use) const {
    KnownReleases releases = releases_with(known, use.dlls);
    // cuSPARSE imports names that only the nvJitLink of its own toolkit, or a later one, has.
    const Version oldest =
        oldest_toolkits_.contains(known.name) ? oldest_toolkits_.at(known.name) : Version();
    const auto is_too_old = [&](const KnownRelease* release) {
      return release->toolkit && *release->toolkit < oldest;
    };
    if (!std::ranges::all_of(releases, is_too_old)) std::erase_if(releases, is_too_old);
    // A file's version that comes before every release is of another numbering, and says nothing.
    const bool is_known = use.built && (releases.empty() || !use.compiled.empty() ||
                                        known.releases.front().versions.overlaps(fmt::format(
                                            "<={}.9999", use.built->first_numbers(1).text())));
    if (!is_known) return releases.empty() ? "" : likeliest(releases, oldest).versions.text();
    std::string same = "==" + use.built->text() + ".*";
    // If that release was never published, the next one serves what was built against it.
    for (const KnownRelease* release : releases) {
      if (!release->versions.overlaps(">=" + use.built->text())) continue;
      const bool has_same = release->versions.overlaps(same);
      return has_same && !release->versions.pin() ? same : release->versions.text();
    }
    return same;
  }

  /// That of the wheel's toolkit, else the newest that serves the cards, else the newest.
  [[nodiscard]] const KnownRelease& likeliest(const KnownReleases& releases,
                                              Version toolkit) const {
    const Catalog& catalog = *graph_.catalog;
    const auto built = release_in(graph_.built_with, catalog.fatbin_toolkit);
    if (built && built->minor) toolkit = std::max(toolkit, Version{built->major, *built->minor});
    for (const KnownRelease* release : releases) {
      if (toolkit != Version() && release->toolkit >= toolkit) return *release;
    }
    for (const KnownRelease* release : std::views::reverse(releases)) {
      if (std::ranges::all_of(cards_, [&](Version card) {
            return serves(catalog, *release, card, graph_.built_with);
          }))
        return *release;
    }
    return *releases.back();
  }

  /// What the release that pip would take asks of the projects that it brings.
  void learn_from(const std::string& name, VersionRange range) {
    const KnownProject* const known = graph_.catalog->project_named(name);
    if (known == nullptr) return;
    append(range.clauses, project_.required_versions(name).clauses);
    for (const KnownRelease& release : std::views::reverse(known->releases)) {
      if (release.dlls.empty() || !release.versions.overlaps(range)) continue;
      for (const Requirement& other : release.required) limits_.emplace(other.name, other.versions);
      for (const std::string& other : known->required)
        oldest_toolkits_[other] =
            std::max(oldest_toolkits_[other], release.toolkit.value_or(Version()));
      return;
    }
  }

  const Project& project_;
  const Graph& graph_;
  const std::vector<Version>& cards_;
  std::map<std::string, VersionRange> limits_;      ///< By project.
  std::map<std::string, Version> oldest_toolkits_;  ///< By project.
};

}  // namespace

bool has_release_with(const KnownProject& project, const Strings& dlls) {
  return project.releases.empty() || !releases_with(project, dlls).empty();
}

Strings pin_requirements(const Project& project, const Graph& graph, const Strings& requirements,
                         const std::vector<Version>& cards) {
  return Pinner(project, graph, cards).run(requirements);
}

}  // namespace wheelrepair
