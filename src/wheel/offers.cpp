#include "wheel/offers.hpp"

#include <fmt/format.h>

#include <array>
#include <list>
#include <set>

namespace wheelrepair {
namespace {

ProjectVersion public_version(const std::string& version) {
  return ProjectVersion::parse(version).value_or(ProjectVersion()).without_local();
}

struct Gathering;

/// The wheels of one version of a project, for whichever Pythons, that ask the same of the others.
struct Build {
  std::string project;
  std::string version;
  ProjectVersion number;  ///< Without the label.
  std::string label;
  std::vector<const Offer*> wheels;
  std::vector<const Requirement*> demands;       ///< All its requirements.
  std::vector<const Requirement*> requirements;  ///< Those that some other build meets.
  std::vector<Build*> pinned_by;
  std::vector<Gathering*> sets;
  bool is_entered = false;

  [[nodiscard]] bool is_other_variant_than(const Build& other) const {
    return !label.empty() && !other.label.empty() && label != other.label;
  }
};

/// A WheelSet in the making.
struct Gathering {
  WheelSet set;
  bool is_settled = false;
  std::vector<Build*> builds;
  std::map<std::string, Build*> by_project;
  /// By the project that they name, and then by their text, with how many builds have each.
  std::map<std::string, std::map<std::string, std::pair<VersionRange, int>>> demands;

  [[nodiscard]] bool all_demands(const std::string& project,
                                 const std::function<bool(const VersionRange&)>& holds) const {
    const auto found = demands.find(project);
    return found == demands.end() || std::ranges::all_of(found->second, [&](const auto& demand) {
             return demand.second.second == 0 || holds(demand.second.first);
           });
  }

  [[nodiscard]] bool has_room_for(const Build& build) const {
    const auto can_be_met = [&](const Requirement* one) {
      const auto other = by_project.find(one->name);
      if (other != by_project.end()) return one->versions.allows(other->second->version);
      return all_demands(one->name,
                         [&](const VersionRange& range) { return range.overlaps(one->versions); });
    };
    return !by_project.contains(build.project) &&
           all_demands(build.project,
                       [&](const VersionRange& range) { return range.allows(build.version); }) &&
           std::ranges::all_of(build.demands, can_be_met);
  }

  void count_demands(const Build& build, int change) {
    for (const Requirement* one : build.demands)
      demands[one->name].try_emplace(one->versions.text(), one->versions, 0).first->second.second +=
          change;
  }

  void add(Build& build) {
    builds.push_back(&build);
    by_project[build.project] = &build;
    count_demands(build, 1);
    build.sets.push_back(this);
  }

  void remove_last() {
    Build& build = *builds.back();
    count_demands(build, -1);
    by_project.erase(build.project);
    build.sets.pop_back();
    builds.pop_back();
  }

  /// Whether some project has a later version here, and none an earlier one.
  [[nodiscard]] bool is_newer_than(const Gathering& other) const {
    bool has_later = false;
    for (const Build* build : builds) {
      const auto same = other.by_project.find(build->project);
      if (same == other.by_project.end()) continue;
      if (build->number < same->second->number) return false;
      has_later |= build->number > same->second->number;
    }
    return has_later;
  }
};

class Grouper {
 public:
  Grouper(const Offers& offers, const std::vector<WheelSet>& settled) : offers_(offers) {
    for (const auto& [file, offer] : offers.all()) {
      if (!offer.is_companion) add_wheel(offer);
    }
    for (auto& [key, build] : builds_) read_requirements(build);
    for (const WheelSet& set : settled) restore(set);
  }

  std::vector<WheelSet> run() {
    std::vector<Build*> order;
    order.reserve(builds_.size());
    for (auto& [key, build] : builds_) order.push_back(&build);
    std::ranges::stable_sort(order, [](const Build* a, const Build* b) {
      if (a->requirements.empty() != b->requirements.empty()) return a->requirements.empty();
      return a->project != b->project
                 ? a->project < b->project
                 : ProjectVersion::parse(a->version) > ProjectVersion::parse(b->version);
    });
    for (Build* build : order) place(*build);
    for (Gathering* set : new_sets_) add_what_pins(*set);
    std::vector<WheelSet> sets;
    for (const Gathering* set : newest_first()) sets.push_back(finished(*set));
    add_lone_companions(sets);
    return sets;
  }

 private:
  void add_wheel(const Offer& offer) {
    const std::string version = lower(offer.name.version);
    std::set<std::string> asked;
    for (const Requirement& one : offer.requirements) {
      const std::vector<const Offer*> pinned =
          one.versions.pin() ? offers_.meeting(one) : std::vector<const Offer*>();
      if (!pinned.empty() && !pinned.front()->is_companion)
        asked.insert(one.name + one.versions.text());
    }
    const auto [entry, is_new] = builds_.try_emplace(
        {offer.project, version, wheelrepair::join({asked.begin(), asked.end()}, " ")});
    if (is_new) {
      const std::string label = version.substr(std::min(version.find('+'), version.size()));
      entry->second = {offer.project, version, public_version(version), label};
      labels_.emplace(offer.project, label);
    }
    entry->second.wheels.push_back(&offer);
    build_of_[&offer] = &entry->second;
  }

  /// A wheel leaves its set only if it was replaced by one with other pins, or if the variant that
  /// it is for has come since.
  void restore(const WheelSet& settled) {
    Gathering& set = sets_.emplace_back(Gathering{{settled.name}, true});
    names_.insert(settled.name);
    for (const std::string& file : settled.files) {
      const Offer& offer = offers_.all().at(file);
      if (!offer.is_companion && !has(build_of_.at(&offer)->sets, &set)) {
        Build& build = *build_of_.at(&offer);
        if (!set.has_room_for(build) || is_misplaced(build, set)) continue;
        set.add(build);
      }
      set.set.files.push_back(file);
    }
  }

  [[nodiscard]] bool is_misplaced(const Build& build, const Gathering& set) const {
    return std::ranges::any_of(build.requirements, [&](const Requirement* one) {
      const auto other = set.by_project.find(one->name);
      return other != set.by_project.end() && other->second->is_other_variant_than(build) &&
             candidates(*one, build).front()->label == build.label;
    });
  }

  void read_requirements(Build& build) {
    std::set<std::string> seen;
    for (const Offer* wheel : build.wheels) {
      for (const Requirement& one : wheel->requirements) {
        if (one.name == build.project || !seen.insert(one.name + one.versions.text()).second)
          continue;
        const std::vector<Build*> others = candidates(one, build);
        const auto pinned = one.versions.pin() ? offers_.meeting(one) : std::vector<const Offer*>();
        // The builds for two Pythons may have different companions.
        if (pinned.empty() || !pinned.front()->is_companion) build.demands.push_back(&one);
        if (!others.empty()) build.requirements.push_back(&one);
        if (!one.versions.pin()) continue;
        for (Build* other : others) other->pinned_by.push_back(&build);
      }
    }
  }

  /// The newest first. Where the requirement leaves it open, xformers+cu118 is for torch+cu118.
  [[nodiscard]] std::vector<Build*> candidates(const Requirement& requirement,
                                               const Build& requirer) const {
    std::vector<Build*> all;
    for (const Offer* offer : offers_.meeting(requirement)) {
      const auto fits = [&](const Offer* wheel) {
        return wheel->name.tags.fits_with(offer->name.tags);
      };
      if (!offer->is_companion && (all.empty() || all.back() != build_of_.at(offer)) &&
          std::ranges::any_of(requirer.wheels, fits))
        all.push_back(build_of_.at(offer));
    }
    if (!requirer.label.empty() && std::ranges::count(all, requirer.label, &Build::label) > 0)
      std::erase_if(all, [&](const Build* one) { return one->label != requirer.label; });
    return all;
  }

  /// With all that it requires, or not at all.
  bool join(Gathering& set, Build& build) {
    if (!set.has_room_for(build)) return false;
    const std::size_t start = set.builds.size();
    set.add(build);
    if (complete(set, start)) return true;
    while (set.builds.size() > start) set.remove_last();
    return false;
  }

  /// Adds what the builds from `start` on require. False if there was no room for some.
  bool complete(Gathering& set, std::size_t start) {
    bool is_whole = true;
    for (std::size_t i = start; i < set.builds.size(); ++i) {
      const Build& build = *set.builds[i];
      for (const Requirement* one : build.requirements) {
        if (set.by_project.contains(one->name)) continue;
        const std::vector<Build*> others = candidates(*one, build);
        const auto fitting = std::ranges::find_if(
            others, [&](const Build* other) { return set.has_room_for(*other); });
        is_whole &= fitting != others.end();
        if (fitting != others.end()) set.add(**fitting);
      }
    }
    return is_whole;
  }

  void place(Build& build) {
    if (std::exchange(build.is_entered, true) || !build.sets.empty()) return;
    if (build.requirements.empty()) {
      join_unrelated(build);
    } else {
      join_required(build);
    }
    if (!build.sets.empty()) return;
    Gathering& set = *new_sets_.emplace_back(&sets_.emplace_back());
    set.add(build);
    complete(set, 0);
  }

  /// What is named in one command is offered in one, as far as it can be.
  void join_unrelated(Build& build) {
    for (const bool by_label : {true, false}) {
      for (Gathering* set : new_sets_) {
        const std::string& label = set->builds.front()->label;
        const bool is_for_it =
            by_label ? label == build.label : !labels_.contains({build.project, label});
        if (is_for_it && join(*set, build)) return;
      }
    }
  }

  /// A pin fits each variant of its version. Without one, an extension is taken for the newest, and
  /// never for an earlier release that is settled.
  void join_required(Build& build) {
    const auto is_pin = [](const Requirement* one) { return one->versions.pin().has_value(); };
    const auto pin = std::ranges::find_if(build.requirements, is_pin);
    const bool is_pinned = pin != build.requirements.end();
    const std::vector<Build*> others =
        candidates(is_pinned ? **pin : *build.requirements.front(), build);
    for (Build* other : others) {
      place(*other);
      for (Gathering* set : std::vector(other->sets)) {
        if ((is_pinned || other == others.front() || !set->is_settled) && join(*set, build)) break;
      }
      if (!is_pinned && !build.sets.empty()) return;
    }
  }

  /// A second xformers for one torch makes a new set, which gets that torch's torchvision too.
  void add_what_pins(Gathering& set) {
    for (std::size_t i = 0; i < set.builds.size(); ++i) {
      const Build& pinned = *set.builds[i];
      for (Build* other : pinned.pinned_by) {
        if (!other->is_other_variant_than(pinned)) join(set, *other);
      }
    }
  }

  [[nodiscard]] std::vector<const Gathering*> newest_first() const {
    std::vector<const Gathering*> order;
    for (const Gathering& set : sets_) {
      const auto comes_before = [&](const Gathering* other) {
        return set.is_settled || other->is_newer_than(set) ||
               (!other->is_settled && !set.is_newer_than(*other));
      };
      order.insert(std::find_if(order.rbegin(), order.rend(), comes_before).base(), &set);
    }
    return order;
  }

  std::string new_name(const Offer& offer) {
    std::string stem = lower(offer.project + '-' + offer.name.version);
    std::ranges::replace_if(stem, [](char c) { return !is_word_char(c) && c != '.'; }, '-');
    std::string name = stem;
    for (int count = 2; !names_.insert(name).second; ++count)
      name = fmt::format("{}-{}", stem, count);
    return name;
  }

  WheelSet finished(const Gathering& gathering) {
    WheelSet set = gathering.set;
    std::set<std::string> files(set.files.begin(), set.files.end());
    const auto add = [&](const Offer& offer) {
      if (files.insert(offer.file).second) set.files.push_back(offer.file);
    };
    for (const Build* build : gathering.builds) {
      for (const Offer* wheel : build->wheels) {
        add(*wheel);
        for (const Requirement& one : wheel->requirements) {
          if (!one.versions.pin()) continue;
          for (const Offer* other : offers_.meeting(one)) {
            if (other->is_companion) add(*other);
          }
        }
      }
    }
    if (set.name.empty()) set.name = new_name(offers_.all().at(set.files.front()));
    return set;
  }

  void add_lone_companions(std::vector<WheelSet>& sets) {
    std::set<std::string> placed;
    for (const WheelSet& set : sets) placed.insert(set.files.begin(), set.files.end());
    for (const auto& [file, offer] : offers_.all()) {
      if (!placed.contains(file)) sets.push_back({new_name(offer), {file}});
    }
  }

  const Offers& offers_;
  std::map<std::array<std::string, 3>, Build> builds_;  ///< By project, version and pins.
  std::map<const Offer*, Build*> build_of_;
  std::set<std::pair<std::string, std::string>> labels_;  ///< Each project with each of its own.
  std::list<Gathering> sets_;                             ///< The settled ones first.
  std::vector<Gathering*> new_sets_;
  std::set<std::string> names_;
};

}  // namespace

Offer::Offer(std::string its_file, bool companion, const Strings& required)
    : file(std::move(its_file)),
      name(WheelName::parse(file)),
      project(canonical_name(name.distribution)),
      is_companion(companion) {
  for (const std::string& text : required) {
    if (auto requirement = Requirement::parse(text))
      requirements.push_back(std::move(*requirement));
  }
}

void Offers::add(Offer offer) {
  const std::string file = offer.file;
  const auto [entry, is_new] = by_file_.insert_or_assign(file, std::move(offer));
  if (!is_new) return;
  const Offer& added = entry->second;
  const auto version = ProjectVersion::parse(added.name.version);
  Strings& files = by_project_[added.project][public_version(added.name.version)];
  const auto is_later = [&](const std::string& other) {
    return ProjectVersion::parse(by_file_.at(other).name.version) >= version;
  };
  files.insert(std::ranges::partition_point(files, is_later), file);
}

std::vector<const Offer*> Offers::meeting(const Requirement& requirement) const {
  std::vector<const Offer*> found;
  const auto versions = by_project_.find(requirement.name);
  if (versions == by_project_.end()) return found;
  auto range = std::pair(versions->second.begin(), versions->second.end());
  if (const auto pin = requirement.versions.pin())
    range = versions->second.equal_range(pin->without_local());
  while (range.second != range.first) {
    for (const std::string& file : (--range.second)->second) {
      const Offer& offer = by_file_.at(file);
      if (requirement.versions.allows(offer.name.version)) found.push_back(&offer);
    }
  }
  return found;
}

std::vector<WheelSet> group_offers(const Offers& offers, const std::vector<WheelSet>& settled) {
  return Grouper(offers, settled).run();
}

std::string identity_of_wheel(const std::string& file) {
  const std::size_t dash = std::min(file.find('-'), file.size());
  return canonical_name(file.substr(0, dash)) + '/' + lower(file.substr(dash));
}

}  // namespace wheelrepair
