// A walk chooses each DLL when it first meets the name, and may learn later that the choice was
// poor. So it is repeated, which is cheap because every file is read once.
//
//   - An importer that was met too late needs an export that the chosen copy lacks. The next walk
//     knows its demands. Demands are only added, and are finite, so this ends.
//   - An added DLL mentions one in the wheel. The next walk takes that as a root.
//   - The first MKL on PATH has mkl_core but no kernels, which a later one has. The next walk bans
//     the first. Each retry bans one more installation, so this ends too; the best walk wins.
#include "resolve/search.hpp"

#include "gpu/support.hpp"
#include "graph/walk.hpp"

namespace wheelrepair {
namespace {

/// A family and, if it is a toolkit, its major version: two of those share no file.
using Product = std::pair<const Family*, unsigned>;
using Bans = std::map<Product, std::set<Path>>;

/// The choices of one walk.
struct Choices {
  std::map<DllName, Choice> by_name;
  std::map<Product, Path> pinned;  ///< The installation of each family's first DLL.
  /// Families whose pinned installation lacks something that another has, in the order met.
  std::vector<Product> incomplete;
  std::size_t shortfall = 0;
};

class MachineFinder final : public Finder {
 public:
  MachineFinder(const Graph& start, const Locations& locations, Disk& disk,
                const Preferences& preferences, const Bans& bans)
      : start_(start), locations_(locations), disk_(disk), preferences_(preferences), bans_(bans) {}

  Found find(const Node& node, const Demands& demands, const BinaryFiles& parts) override {
    auto [wanted, product] = wanted_for(node, parts);
    wanted.demands = demands;
    const Choice& choice = choices.by_name[node.name] = choose(wanted, locations_, disk_);
    const Candidate* const winner = choice.chosen();
    if (choice.has(Verdict::Kind::other_installation) &&
        (winner == nullptr || winner->verdict.shortfall > 0))
      add_once(choices.incomplete, product);
    Found found{nullptr, choice.has(Verdict::Kind::windows_own), !choice.candidates.empty()};
    if (winner == nullptr) return found;
    found.file = &disk_.read(winner->path);
    choices.shortfall += winner->verdict.shortfall;
    if (const auto installation = installation_of(wanted, *winner->folder))
      choices.pinned.emplace(product, *installation);
    return found;
  }

  Home home_of(const Node& node, const BinaryFiles& parts) override {
    const SearchFolder* folder = nullptr;
    if (node.in_wheel()) {
      folder = find_origin(*node.file(), wanted_for(node, parts).first, locations_, disk_);
    } else if (const Candidate* const chosen = choices.by_name[node.name].chosen()) {
      folder = chosen->folder;
    }
    if (folder == nullptr) return {};
    Home home{folder->path, folder->releases};
    for (const auto& [key, name] : folder->files) home.files.push_back(key);
    return home;
  }

  Strings names_matching(const Strings& patterns, bool to_bundle) override {
    Strings names;
    for (const SearchFolder& folder : locations_.folders) {
      for (const auto& [key, name] : folder.files) {
        if (matches_any(patterns, key) && (!to_bundle || may_be_bundled(folder, name)))
          names.push_back(key);
      }
    }
    return names;
  }

  Choices choices;

 private:
  bool may_be_bundled(const SearchFolder& folder, const std::string& name) {
    if (folder.is_in_windows || start_.supplier_of(name)) return false;
    const BinaryFile& file = disk_.read(folder.path / to_path(name));
    return file.kind == BinaryFile::Kind::library && file.runs_on(start_.project->arch);
  }

  /// The first card of `--gpu` that the file, or a part beside it, is known not to run on.
  std::optional<Version> unserved_card(const Family& family, const BinaryFile& file) {
    for (const Version card : preferences_.cards) {
      for (const Path& part : parts_beside(family, file)) {
        if (fails_card(*start_.catalog, disk_.read(part), card, start_.built_with)) return card;
      }
    }
    return std::nullopt;
  }

  /// The release is the wheel's, unless the name itself belongs to another major version.
  std::pair<Wanted, Product> wanted_for(const Node& node, const BinaryFiles& parts) {
    const Family* const family = node.family;
    std::optional<Release> release =
        family != nullptr ? release_in(start_.built_with, family->toolkit) : std::nullopt;
    const auto own =
        release && family->is_in_toolkit() ? family->toolkit->release_of(node.name) : std::nullopt;
    if (own && release && own->major != release->major) release = own;
    const Product product(family, release ? release->major : 0);
    Wanted wanted{.name = node.name,
                  .family = family,
                  .arch = start_.project->arch,
                  .is_included = node.is_included,
                  .release = release,
                  .parts_in_wheel = parts,
                  .forbidden_folders = start_.catalog->nonredistributable_folders,
                  .compiled_version = start_.project->compiled_version(family),
                  .considers_neighbours = !preferences_.accepts_old_runtime};
    wanted.is_guest_of_windows = matches_any(start_.catalog->guests_of_windows, node.name);
    wanted.may_be_windows_own = has(start_.catalog->unconfirmed_windows_dlls, lower(node.name));
    if (choices.pinned.contains(product)) wanted.pinned = choices.pinned.at(product);
    if (bans_.contains(product)) wanted.banned = bans_.at(product);
    // A toolkit's release is given, but a library for it comes in many.
    if (family != nullptr && family->toolkit != nullptr && !family->is_in_toolkit())
      wanted.unserved_card = [this, family](const auto& dll) {
        return unserved_card(*family, dll);
      };
    return {wanted, product};
  }

  const Graph& start_;
  const Locations& locations_;
  Disk& disk_;
  const Preferences& preferences_;
  const Bans& bans_;
};

struct Attempt {
  Graph graph;
  Choices choices;

  [[nodiscard]] std::pair<std::size_t, std::size_t> faults() const {
    return {graph.select([](const Node& node) { return node.is(NotFound::required); }).size(),
            choices.shortfall};
  }

  /// With the build's copy of a DLL that is left to a project, which shows what that one opens.
  [[nodiscard]] BinaryFiles files_of_machine() const {
    BinaryFiles files;
    for (const Node& node : graph.reached()) {
      const bool stands_in = node.is(Supplier::project) && !node.dependency->project;
      if (node.content != nullptr && (node.is(Supplier::machine) || stands_in))
        files.push_back(node.content);
    }
    return files;
  }
};

}  // namespace

const Choice& Search::choice_of(const Node& node) const {
  static const Choice none;
  const auto choice = node.in_wheel() ? choices.end() : choices.find(node.name);
  return choice != choices.end() ? choice->second : none;
}

Search search(const Site& site, const ProjectPtr& project, BuildMachine& machine,
              const Preferences& preferences, unsigned jobs) {
  const Graph start(site, project);
  const Locations& locations = machine.locations(project->arch, start.built_with);
  const Strings local_folders = locations.installations();
  const auto walk_until_stable = [&](const Bans& bans) {
    for (KnownDemands demands;;) {
      const std::size_t known = demands.links.size();
      MachineFinder finder(start, locations, machine.disk, preferences, bans);
      Attempt attempt{walk(start, finder, demands), std::move(finder.choices)};
      if (demands.links.size() == known &&
          !machine.disk.scan(attempt.files_of_machine(), local_folders, jobs))
        return attempt;
    }
  };
  Bans best_bans;
  Attempt best = walk_until_stable(best_bans);
  for (std::vector<Product> settled;;) {
    const std::vector<Product>& incomplete = best.choices.incomplete;
    const auto next =
        std::ranges::find_if(incomplete, [&](const Product& one) { return !has(settled, one); });
    if (next == incomplete.end()) break;
    const Product family = settled.emplace_back(*next);
    Bans bans = best_bans;
    for (std::optional<Path> tried = best.choices.pinned.at(family); tried;) {
      bans[family].insert(*tried);
      Attempt other = walk_until_stable(bans);
      tried.reset();
      if (has(other.choices.incomplete, family)) tried = other.choices.pinned.at(family);
      if (other.faults() >= best.faults()) continue;
      best = std::move(other);
      best_bans = bans;
    }
  }
  return {std::move(best.graph), &locations, std::move(best.choices.by_name)};
}

}  // namespace wheelrepair
