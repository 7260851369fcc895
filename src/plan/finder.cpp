#include "plan/finder.hpp"

#include "base/error.hpp"

namespace wheelrepair {
namespace {

using Kind = SearchFolder::Kind;

bool follows_toolkit(const Node& node) {
  return node.family != nullptr &&
         (node.family->installation == Installation::cuda_toolkit || node.family->same_cuda_major);
}

std::string licence_objection(const Node& node, const Candidate& candidate) {
  const Redistributable rule =
      node.family != nullptr ? node.family->redistributable : Redistributable::yes;
  if (rule == Redistributable::never) return "it may not be redistributed";
  for (const Path& part : candidate.folder->path) {
    if (matches_any(catalog().nonredistributable_folders, to_text(part))) {
      return fmt::format("files under {} may not be redistributed", to_text(part));
    }
  }
  if (rule == Redistributable::not_from_windows && candidate.folder->kind == Kind::windows) {
    return "Visual Studio's copy may not be redistributed";
  }
  return {};
}

/// How many demands `dll` fails, and one of them in words.
std::pair<std::size_t, std::string> shortfall(const Node& node, const pe::Binary& dll,
                                              const std::vector<Demand>& demands) {
  std::size_t count = 0;
  std::string reason;
  for (const auto& [importer, link] : demands) {
    if (node.family != nullptr && node.family->follows_linker &&
        is_runtime_too_old(dll, *importer)) {
      ++count;
      reason = fmt::format("it is from Visual C++ {}, older than its importer's {}",
                           dll.image.linker.text(), importer->image.linker.text());
    }
    for (const std::string& symbol : link->symbols) {
      if (!dll.exports.has(symbol) && count++ == 0) reason = "it does not export " + symbol;
    }
  }
  return {count, reason};
}

}  // namespace

bool is_runtime_too_old(const pe::Binary& runtime, const pe::Binary& importer) {
  // Within one Visual Studio release, such as 14.40 to 14.49, the redistributable's linker lags.
  const auto release = [](Version linker) { return Version{linker.major, linker.minor / 10}; };
  return runtime.image.linker.major == importer.image.linker.major &&
         release(runtime.image.linker) < release(importer.image.linker);
}

Finder::Finder(const Inventory& inventory, const Locations& locations,
               std::optional<Toolkit> toolkit)
    : inventory_(inventory), toolkit_(toolkit) {
  for (const SearchFolder& folder : locations.folders) {
    for (const auto& file : folder.files) folders_by_file_.emplace(file.first, &folder);
  }
  for (const auto& [name, member] : inventory.binaries_by_name) {
    const Family* const family = catalog().family_of(name);
    const auto& binary = inventory.binaries.at(member).binary;
    if (family == nullptr || !binary) continue;
    if (family->same_version && !binary->info.version.empty()) {
      version_in_wheel_.try_emplace(family, name, binary->info.version);
    }
    if (family->never_edit && family->installation != Installation::any) {
      parts_in_wheel_.emplace(family, member);
    }
  }
}

const Finder::Loaded& Finder::load(const Path& path) {
  const auto [entry, is_new] = loaded_.try_emplace(path);
  Loaded& loaded = entry->second;
  if (!is_new) return loaded;
  try {
    loaded.file = FileSnapshot::take(path);
    loaded.binary = std::make_shared<const pe::Binary>(pe::read_binary(*loaded.file.open()));
  } catch (const Error& error) {
    loaded.defect = error.what();
  }
  return loaded;
}

std::vector<Candidate> Finder::list_candidates(const Node& node) const {
  std::vector<Candidate> candidates;
  const auto [first, last] = folders_by_file_.equal_range(lower(node.name));
  for (auto entry = first; entry != last; ++entry) {
    candidates.push_back(
        {.path = entry->second->find(node.name).value_or(Path()), .folder = entry->second});
  }
  if (toolkit_ && follows_toolkit(node)) {
    // A folder that is known to match comes before one that only might.
    std::ranges::stable_partition(candidates, [&](const Candidate& candidate) {
      const std::optional<Toolkit>& cuda = candidate.folder->cuda;
      return candidate.folder->is_explicit() || (cuda && cuda->agrees_with(*toolkit_) &&
                                                 (cuda->minor || node.family->same_cuda_major));
    });
  }
  return candidates;
}

std::string Finder::wrong_toolkit(const Node& node, const SearchFolder& folder) const {
  if (!toolkit_ || !folder.cuda || !follows_toolkit(node) || folder.is_explicit()) return {};
  const bool agrees = node.family->same_cuda_major ? folder.cuda->major == toolkit_->major
                                                   : folder.cuda->agrees_with(*toolkit_);
  if (agrees) return {};
  return fmt::format("it belongs to {}, and the wheel was built with {}", folder.cuda->text(),
                     toolkit_->text());
}

std::string Finder::objection(const Node& node, Candidate& candidate) {
  if (std::string wrong = wrong_toolkit(node, *candidate.folder); !wrong.empty()) return wrong;
  const Loaded& loaded = load(candidate.path);
  if (!loaded.binary) return loaded.defect;
  if (!loaded.binary->runs_on(inventory_.arch)) {
    return fmt::format("it is {}, and the wheel is {}", to_string(loaded.binary->arch),
                       to_string(inventory_.arch));
  }
  const std::string& version = loaded.binary->info.version;
  if (const auto part = version_in_wheel_.find(node.family);
      part != version_in_wheel_.end() && !version.empty() && version != part->second.second) {
    return fmt::format("it is version {}, and the wheel's {} is {}", version, part->second.first,
                       part->second.second);
  }
  std::string forbidden = node.is_included ? "" : licence_objection(node, candidate);
  candidate.forbidden = !forbidden.empty();
  return forbidden;
}

std::optional<Path> Finder::installation_of(const Node& node, const SearchFolder& folder) const {
  if (node.family == nullptr || node.family->installation == Installation::any) return std::nullopt;
  if (node.family->installation == Installation::folder) return folder.path;
  // People keep single files, CUPTI above all, in a folder of their own.
  const bool supplements = folder.kind == Kind::add_path &&
                           (!folder.cuda || (toolkit_ && folder.cuda->agrees_with(*toolkit_)));
  return supplements ? std::nullopt : std::optional(folder.root);
}

bool Finder::is_twin(const Path& path, std::size_t member) {
  const Loaded& loaded = load(path);
  return loaded.binary && loaded.file.info.size == inventory_.members[member].size &&
         loaded.binary->info.version == inventory_.binaries.at(member).binary->info.version;
}

/// Releases share file names, so a part that was copied by hand is the only sign of which is meant.
std::string Finder::unlike_member(const Node& node, const SearchFolder& folder) {
  const auto [first, last] = parts_in_wheel_.equal_range(node.family);
  for (auto part = first; part != last; ++part) {
    const std::string& name = inventory_.members[part->second].name;
    const auto copy = folder.find(name_of(name));
    if (copy && !is_twin(*copy, part->second)) return name;
  }
  return {};
}

void Finder::choose(Node& node, Candidate& winner, Installations& installations) {
  const Loaded& loaded = load(winner.path);
  node.origin = Origin::added;
  node.name = file_name(winner.path);
  node.binary = loaded.binary;
  node.file = loaded.file;
  node.folder = winner.folder;
  node.unlike_member = unlike_member(node, *winner.folder);
  winner.chosen = true;
  if (const auto installation = installation_of(node, *winner.folder)) {
    installations.pinned.emplace(node.family, *installation);
  }
  if (!winner.verdict.empty()) {
    winner.verdict = "the best there is, although " + winner.verdict;
  } else if (toolkit_ && follows_toolkit(node) && winner.folder->cuda &&
             winner.folder->cuda->agrees_with(*toolkit_) &&
             (winner.folder->cuda->minor || node.family->same_cuda_major)) {
    winner.verdict =
        fmt::format("the first copy for {}, which the wheel was built with", toolkit_->text());
  } else {
    winner.verdict = "the first usable copy in the search order";
  }
}

void Finder::find(Node& node, const std::vector<Demand>& demands, Installations& installations) {
  node.candidates = list_candidates(node);
  Candidate* best = nullptr;
  std::size_t fewest_unmet = 0;
  bool in_windows = false;
  for (Candidate& candidate : node.candidates) {
    if (best != nullptr && fewest_unmet == 0) {
      candidate.verdict = "it comes later in the search order";
      continue;
    }
    candidate.verdict = objection(node, candidate);
    if (!candidate.verdict.empty()) continue;
    if (candidate.folder->kind == Kind::windows && node.family == nullptr && !node.is_included) {
      candidate.verdict = "it is in the Windows folder, so it is taken to be the system's";
      in_windows = true;
      continue;
    }
    if (const auto installation = installation_of(node, *candidate.folder)) {
      const auto pin = installations.pinned.find(node.family);
      if (installations.banned.contains({node.family, *installation})) {
        candidate.verdict = fmt::format("this installation of {} is incomplete", node.family->name);
        continue;
      }
      if (pin != installations.pinned.end() && pin->second != *installation) {
        candidate.verdict =
            fmt::format("the rest of {} comes from {}, and installations are not mixed",
                        node.family->name, to_text(pin->second));
        candidate.is_elsewhere = true;
        continue;
      }
    }
    auto [unmet, reason] = shortfall(node, *load(candidate.path).binary, demands);
    if (const std::string part = unlike_member(node, *candidate.folder); !part.empty()) {
      ++unmet;
      reason = "it is from another release than the wheel's " + part;
    }
    candidate.verdict = std::move(reason);
    if (best == nullptr || unmet < fewest_unmet) {
      best = &candidate;
      fewest_unmet = unmet;
    }
  }
  if (std::ranges::any_of(node.candidates, &Candidate::is_elsewhere) &&
      (best == nullptr || fewest_unmet > 0)) {
    add_once(installations.lacking, node.family);
  }
  installations.unmet_demands += fewest_unmet;
  node.origin = in_windows ? Origin::system : Origin::missing;
  if (best != nullptr) choose(node, *best, installations);
}

const SearchFolder* Finder::folder_of_twin(const Node& node) {
  for (const Candidate& candidate : list_candidates(node)) {
    if (wrong_toolkit(node, *candidate.folder).empty() && is_twin(candidate.path, node.member)) {
      return candidate.folder;
    }
  }
  return nullptr;
}

}  // namespace wheelrepair
