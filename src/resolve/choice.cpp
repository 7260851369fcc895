#include "resolve/choice.hpp"

#include "base/error.hpp"
#include "graph/cpp_runtime.hpp"
#include "site/build_settings.hpp"

namespace wheelrepair {
namespace {

using enum Verdict::Kind;

std::optional<Release> release_at(const SearchFolder& folder, const Wanted& wanted) {
  return wanted.release ? release_in(folder.releases, wanted.release->toolkit) : std::nullopt;
}

/// Whether the folder is known to be of the wheel's release, and not merely possibly.
bool is_right_release(const Wanted& wanted, const SearchFolder& folder) {
  const auto release = release_at(folder, wanted);
  return wanted.release && release && release->agrees_with(*wanted.release) &&
         (release->minor || !wanted.family->is_in_toolkit());
}

std::optional<Verdict> wrong_release(const Wanted& wanted, const SearchFolder& folder) {
  const auto release = release_at(folder, wanted);
  if (!wanted.release || !release || folder.is_explicit()) return std::nullopt;
  if (wanted.family->is_in_toolkit() ? release->agrees_with(*wanted.release)
                                     : release->major == wanted.release->major) {
    return std::nullopt;
  }
  return Verdict{unfit, fmt::format("it belongs to {}, and the wheel was built with {}",
                                    release->text(), wanted.release->text())};
}

std::optional<Verdict> licence_objection(const Wanted& wanted, const SearchFolder& folder) {
  const auto rule =
      wanted.family != nullptr ? wanted.family->redistributable : Redistributable::yes;
  if (rule == Redistributable::never) return Verdict{forbidden, "it may not be redistributed"};
  for (const Path& part : folder.path) {
    if (!matches_any(wanted.forbidden_folders, to_text(part))) continue;
    return Verdict{forbidden,
                   fmt::format("files under {} may not be redistributed", to_text(part))};
  }
  if (folder.kind != SearchFolder::Kind::windows) return std::nullopt;
  if (rule == Redistributable::not_from_windows)
    return Verdict{forbidden, "Visual Studio's copy may not be redistributed"};
  return std::nullopt;
}

/// For a name that is, or may be, Windows' own. `verdict` is how well this copy would serve.
std::optional<Verdict> windows_objection(const Wanted& wanted, const SearchFolder& folder,
                                         const BinaryFile& file, const Verdict& verdict) {
  const bool is_listed = wanted.family != nullptr && wanted.family->gives_way_to_copies;
  if (wanted.is_included || wanted.is_guest_of_windows || (wanted.family != nullptr && !is_listed))
    return std::nullopt;
  const bool is_windows_copy =
      is_listed ? folder.is_in_windows : folder.kind == SearchFolder::Kind::windows;
  if (verdict.shortfall > 0 && (is_listed || is_windows_copy))
    return Verdict{unfit, verdict.reason};
  if (!is_windows_copy) return std::nullopt;
  if (const std::string& maker = file.binary->info.company;
      !is_listed && !wanted.may_be_windows_own && !istarts_with(maker, "Microsoft")) {
    return Verdict{stray, fmt::format("it is in the Windows folder, but {}",
                                      maker.empty() ? "does not say that it is Microsoft's"
                                                    : "is from " + maker)};
  }
  return Verdict{windows_own, "it is in the Windows folder, so it is taken to be the system's"};
}

/// Whether Windows' own copy is used although `best` is usable.
bool prefers_windows(const Wanted& wanted, const Choice& choice, const Candidate& best) {
  if (wanted.family == nullptr || !wanted.family->gives_way_to_copies || wanted.is_included) {
    return best.verdict.shortfall > 0 && choice.has(windows_own);
  }
  if (best.folder->is_explicit()) return false;
  const auto is_windows_copy = [](const Candidate& c) { return c.folder->is_in_windows; };
  if (std::ranges::any_of(choice.candidates, is_windows_copy)) return choice.has(windows_own);
  return wanted.family->foreign_symbols.empty();
}

std::optional<Verdict> wrong_installation(const Wanted& wanted, const SearchFolder& folder) {
  const auto installation = installation_of(wanted, folder);
  if (!installation) return std::nullopt;
  if (wanted.banned.contains(*installation)) {
    return Verdict{unfit,
                   fmt::format("this installation of {} is incomplete", wanted.family->name)};
  }
  if (!wanted.pinned || wanted.pinned == installation) return std::nullopt;
  return Verdict{other_installation,
                 fmt::format("the rest of {} comes from {}, and installations are not mixed",
                             wanted.family->name, to_text(*wanted.pinned))};
}

bool is_same_build(const BinaryFile& a, const BinaryFile& b) {
  return a.binary && b.binary && a.size == b.size && a.version() == b.version();
}

/// Releases share file names, so a part that was copied by hand is the only sign of which is meant.
void compare_with_parts(const Wanted& wanted, const SearchFolder& folder, const BinaryFile& file,
                        Disk& disk, Verdict& verdict) {
  for (const BinaryFile* part : wanted.parts_in_wheel) {
    const bool have_versions = !file.version().empty() && !part->version().empty();
    if (wanted.family->same_version && have_versions && file.version() != part->version()) {
      verdict = {unfit, fmt::format("it is version {}, and the wheel's {} is {}", file.version(),
                                    lower(part->name), part->version())};
      return;
    }
    // Only a file that is never edited can be compared with its installation's.
    const auto copy = wanted.family->never_edit && wanted.family->installation != Installation::any
                          ? folder.find(part->name)
                          : std::nullopt;
    if (verdict.unlike_part != nullptr || !copy || is_same_build(disk.read(*copy), *part)) continue;
    verdict = {usable, "it is from another release than the wheel's " + part->label,
               verdict.shortfall + 1, part};
  }
}

/// In search order, but a folder of the right release comes before one that only might be.
std::vector<Candidate> list_candidates(const Wanted& wanted, const Locations& locations) {
  std::vector<Candidate> candidates;
  for (const SearchFolder& folder : locations.folders) {
    if (const auto path = folder.find(wanted.name)) candidates.push_back({*path, &folder});
  }
  std::ranges::stable_partition(candidates, [&](const Candidate& candidate) {
    return !wanted.release || candidate.folder->is_explicit() ||
           candidate.folder->kind == SearchFolder::Kind::build_variable ||
           is_right_release(wanted, *candidate.folder);
  });
  return candidates;
}

}  // namespace

std::optional<Path> installation_of(const Wanted& wanted, const SearchFolder& folder) {
  if (wanted.family == nullptr || wanted.family->installation == Installation::any)
    return std::nullopt;
  if (wanted.family->installation == Installation::folder) return folder.path;
  // People keep single files of a toolkit in a folder of their own.
  const auto release = release_in(folder.releases, wanted.family->toolkit);
  const bool supplements = folder.kind == SearchFolder::Kind::add_path &&
                           (!release || (wanted.release && release->agrees_with(*wanted.release)));
  return supplements ? std::nullopt : std::optional(folder.root);
}

Verdict appraise(const Wanted& wanted, const SearchFolder& folder, Disk& disk) {
  if (const auto objection = wrong_release(wanted, folder)) return *objection;
  const BinaryFile& file = disk.read(folder.find(wanted.name).value_or(Path()));
  if (!file.binary) return {unfit, file.defect};
  if (!file.runs_on(wanted.arch)) {
    return {unfit, fmt::format("it is {}, and the wheel is {}", to_string(file.binary->arch),
                               to_string(wanted.arch))};
  }
  const Shortfall unmet =
      meet_demands(wanted.family, wanted.demands, *file.binary, [&](const std::string& name) {
        const auto beside = folder.find(name);
        return beside ? disk.read(*beside).binary.get() : nullptr;
      });
  Verdict verdict{usable, unmet.reason, unmet.count};
  if (const auto card = wanted.unserved_card ? wanted.unserved_card(file) : std::nullopt) {
    verdict = {usable, "it has no code for compute capability " + card->text(),
               verdict.shortfall + 1};
  }
  // That fails on every card, so it counts for more than a card that is lacking.
  if (is_older_release(file.version(), wanted.compiled_version)) {
    verdict = {usable,
               fmt::format("it is version {}, and the wheel was compiled with {}", file.version(),
                           wanted.compiled_version),
               verdict.shortfall + 2};
  }
  if (wanted.considers_neighbours && !folder.is_explicit() &&
      breaks_new_code(wanted.family, file) && verdict.shortfall++ == 0) {
    verdict.reason = fmt::format("it is version {}, which newer packages crash on", file.version());
  }
  compare_with_parts(wanted, folder, file, disk, verdict);
  if (verdict.kind != usable) return verdict;
  if (const auto objection = wanted.is_included ? std::nullopt : licence_objection(wanted, folder))
    return *objection;
  if (const auto objection = windows_objection(wanted, folder, file, verdict)) return *objection;
  return wrong_installation(wanted, folder).value_or(verdict);
}

Choice choose(const Wanted& wanted, const Locations& locations, Disk& disk) {
  Choice choice{list_candidates(wanted, locations)};
  Candidate* best = nullptr;
  for (Candidate& candidate : choice.candidates) {
    // Windows' copy is always judged, since it may beat an earlier one.
    const bool may_beat = candidate.folder->is_in_windows && wanted.family != nullptr &&
                          wanted.family->gives_way_to_copies;
    const bool is_settled = best != nullptr && best->verdict.shortfall == 0 && !may_beat;
    const Verdict& verdict = candidate.verdict =
        is_settled ? Verdict{not_needed, "it comes later in the search order"}
                   : appraise(wanted, *candidate.folder, disk);
    if (verdict.kind == usable && (best == nullptr || verdict.shortfall < best->verdict.shortfall))
      best = &candidate;
  }
  if (best == nullptr) return choice;
  if (prefers_windows(wanted, choice, *best)) {
    if (best->verdict.shortfall == 0)
      best->verdict.reason = "Windows has its own, and no option names this folder";
    return choice;
  }
  choice.winner = best - choice.candidates.data();
  if (best->verdict.shortfall > 0) {
    best->verdict.reason.insert(0, "the best there is, although ");
  } else if (wanted.release && is_right_release(wanted, *best->folder)) {
    best->verdict.reason = fmt::format("the first copy for {}, which the wheel was built with",
                                       wanted.release->text());
  } else {
    best->verdict.reason = "the first usable copy in the search order";
  }
  return choice;
}

const SearchFolder* find_origin(const BinaryFile& part, const Wanted& wanted,
                                const Locations& locations, Disk& disk) {
  for (const Candidate& candidate : list_candidates(wanted, locations)) {
    if (!wrong_release(wanted, *candidate.folder) && is_same_build(disk.read(candidate.path), part))
      return candidate.folder;
  }
  return nullptr;
}

}  // namespace wheelrepair
