#include "plan/name_hashes.hpp"

#include <ranges>

#include "base/parallel.hpp"

namespace wheelrepair {
namespace {

/// A name's hash covers the file and the new names of what it imports, as delvewheel's does.
/// So a DLL gets one name from both tools, if both rename the same of its imports. The DLLs of a
/// cycle have no such order, so each is named for all of them and for what they import.
class NameHashes {
 public:
  NameHashes(const Graph& graph, const NodeIds& renamed, Disk& disk, unsigned jobs)
      : graph_(graph), disk_(disk), jobs_(jobs) {
    const std::set<NodeId> is_renamed(renamed.begin(), renamed.end());
    for (const NodeId id : renamed) {
      for (const NodeId to : graph_.needs_of(id)) {
        if (!is_renamed.contains(to)) continue;
        imports_[id].push_back(to);
        importers_[to].push_back(id);
      }
    }
    for (const std::vector<Cycle>& level : find_levels(renamed)) hash_level(level);
  }

  [[nodiscard]] Strings take() { return std::move(hashes_); }

 private:
  using Cycle = NodeIds;  ///< Or a single DLL that is in none.

  /// Kosaraju's algorithm. What a level imports is in the levels before it.
  [[nodiscard]] std::vector<std::vector<Cycle>> find_levels(const NodeIds& ids) const {
    const NodeIds order = graph_.reach(ids, [&](NodeId id) { return importers_[id]; });
    // For each node that has its place, the first level that may import it.
    std::vector<std::size_t> above(graph_.nodes.size());
    const auto unplaced_imports = [&](NodeId id) {
      NodeIds imports = imports_[id];
      std::erase_if(imports, [&](NodeId to) { return above[to] > 0; });
      return imports;
    };
    std::vector<std::vector<Cycle>> levels;
    for (const NodeId id : std::views::reverse(order)) {
      if (above[id] > 0) continue;
      Cycle cycle = graph_.reach({id}, unplaced_imports);
      std::size_t level = 0;
      for (const NodeId member : cycle) {
        for (const NodeId to : imports_[member]) level = std::max(level, above[to]);
      }
      for (const NodeId member : cycle) above[member] = level + 1;
      levels.resize(std::max(levels.size(), level + 1));
      levels[level].push_back(std::move(cycle));
    }
    return levels;
  }

  /// `before` gives what precedes a file's own bytes.
  void hash_files(const NodeIds& ids, const std::function<Strings(NodeId)>& before) {
    Strings results(ids.size());
    for_each_largest_first(graph_.sizes_of(ids), jobs_, [&](std::size_t i) {
      results[i] = hash_for_name(disk_, *graph_.nodes[ids[i]].file(), before(ids[i]));
    });
    for (std::size_t i = 0; i < ids.size(); ++i) hashes_[ids[i]] = results[i];
  }

  void hash_level(const std::vector<Cycle>& level) {
    NodeIds single;
    for (const Cycle& cycle : level) {
      if (cycle.size() == 1 && !has(imports_[cycle[0]], cycle[0])) {
        single.push_back(cycle[0]);
      } else {
        hash_cycle(cycle);
      }
    }
    hash_files(single, [&](NodeId id) {
      Strings imports;
      for (const NodeId to : imports_[id]) imports.push_back(hashes_[to]);
      return imports;
    });
  }

  void hash_cycle(const Cycle& cycle) {
    hash_files(cycle, [](NodeId) { return Strings(); });
    std::set<std::string> files;
    for (const NodeId id : cycle) {
      for (const NodeId to : imports_[id])
        files.insert(lower(graph_.nodes[to].name) + '\0' + hashes_[to]);
    }
    const Strings all = {join({files.begin(), files.end()}, std::string(1, '\0'))};
    hash_files(cycle, [&](NodeId) { return Strings(all); });
  }

  const Graph& graph_;
  Disk& disk_;
  unsigned jobs_;
  // Among the renamed nodes.
  std::vector<NodeIds> imports_ = std::vector<NodeIds>(graph_.nodes.size());
  std::vector<NodeIds> importers_ = imports_;
  Strings hashes_ = Strings(graph_.nodes.size());
};

}  // namespace

Strings hash_names(const Graph& graph, const NodeIds& renamed, Disk& disk, unsigned jobs) {
  return NameHashes(graph, renamed, disk, jobs).take();
}

std::string hash_for_name(Disk& disk, const BinaryFile& file, const Strings& imports) {
  Hasher start;
  for (const std::string& digits : imports) start.update(digits + '\0');
  return to_hex(disk.digest(file, start)).substr(0, kHashDigits);
}

std::string hash_in_name(std::string_view dll) {
  const std::string_view stem = stem_of(dll);
  return lower(stem.substr(stem.rfind('-') + 1));
}

}  // namespace wheelrepair
