// A walk chooses each DLL when it first meets the name, and may learn later that the choice was
// poor. So it is repeated, which is cheap because every file is read once.
//
//   - An importer that was met too late needs an export that the chosen copy lacks. The next walk
//     knows its demands. Demands are only added, and are finite, so this ends.
//   - An added DLL mentions one in the wheel. The next walk takes that as a root.
//   - The first MKL on PATH has mkl_core but no kernels, which a later one has. The next walk bans
//     the first. Each retry bans one more installation, so this ends too; the best walk wins.
#include "resolve/resolve.hpp"

#include "resolve/walk.hpp"

namespace wheelrepair {
namespace {

std::pair<std::size_t, std::size_t> faults_of(const WalkResult& result) {
  return {result.graph.select([](const Node& node) { return node.is(NotFound::required); }).size(),
          result.shortfall};
}

}  // namespace

Graph resolve(const Subject& subject, Disk& disk, unsigned jobs) {
  const Strings local_folders = subject.locations.installations();
  using Bans = decltype(EarlierWalks::banned);
  const auto walk_until_stable = [&](const Bans& banned) {
    for (EarlierWalks earlier{.banned = banned};;) {
      const std::size_t known = earlier.known_links.size();
      WalkResult result = walk(subject, disk, earlier);
      if (earlier.known_links.size() != known) continue;
      std::vector<const BinaryFile*> chosen;
      for (const Node& node : result.graph.reached()) {
        // The build's copy of a DLL that is left to a project shows what that one opens.
        const bool stands_in = node.loan() != nullptr && !node.loan()->project->files;
        if (node.choice.chosen() != nullptr && (node.added() != nullptr || stands_in))
          chosen.push_back(&disk.read(node.choice.chosen()->path));
      }
      if (!disk.scan(chosen, local_folders, jobs)) return result;
    }
  };
  Bans best_bans;
  WalkResult best = walk_until_stable(best_bans);
  for (std::vector<Product> settled;;) {
    const auto next =
        std::ranges::find_if(best.incomplete, [&](const Product& f) { return !has(settled, f); });
    if (next == best.incomplete.end()) break;
    const Product family = settled.emplace_back(*next);
    Bans bans = best_bans;
    for (std::optional<Path> tried = best.pinned.at(family); tried;) {
      bans[family].insert(*tried);
      WalkResult other = walk_until_stable(bans);
      tried = has(other.incomplete, family) ? std::optional(other.pinned.at(family)) : std::nullopt;
      if (faults_of(other) >= faults_of(best)) continue;
      best = std::move(other);
      best_bans = bans;
    }
  }
  best.graph.link_parents();
  return std::move(best.graph);
}

}  // namespace wheelrepair
