// Chooses among the copies of a DLL on this machine.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "plan/graph.hpp"
#include "wheel/inventory.hpp"

namespace wheelrepair {

/// What one importer asks of a DLL.
struct Demand {
  const pe::Binary* importer = nullptr;
  const pe::Link* link = nullptr;
};

/// A Visual C++ runtime must be at least as new as the toolset of its importer.
bool is_runtime_too_old(const pe::Binary& runtime, const pe::Binary& importer);

/// The state of one try at taking each family from one installation.
struct Installations {
  std::set<std::pair<const Family*, Path>> banned;
  std::map<const Family*, Path> pinned;  ///< By the family's first DLL.
  /// Families whose pinned installation lacks something that another has, in the order met.
  std::vector<const Family*> lacking;
  std::size_t unmet_demands = 0;
};

class Finder {
 public:
  Finder(const Inventory& inventory, const Locations& locations, std::optional<Toolkit> toolkit);

  /// Sets the node's origin and candidates and, if it is found, its file.
  void find(Node& node, const std::vector<Demand>& demands, Installations& installations);

  /// The first folder that holds the same build of a DLL that is in the wheel; may be null.
  const SearchFolder* folder_of_twin(const Node& node);

 private:
  struct Loaded {
    FileSnapshot file;
    std::shared_ptr<const pe::Binary> binary;
    std::string defect;
  };

  const Loaded& load(const Path& path);
  [[nodiscard]] std::vector<Candidate> list_candidates(const Node& node) const;
  [[nodiscard]] std::string wrong_toolkit(const Node& node, const SearchFolder& folder) const;
  std::string objection(const Node& node, Candidate& candidate);
  [[nodiscard]] std::optional<Path> installation_of(const Node& node,
                                                    const SearchFolder& folder) const;
  [[nodiscard]] bool is_twin(const Path& path, std::size_t member);
  std::string unlike_member(const Node& node, const SearchFolder& folder);
  void choose(Node& node, Candidate& winner, Installations& installations);

  const Inventory& inventory_;
  std::optional<Toolkit> toolkit_;
  std::multimap<std::string_view, const SearchFolder*> folders_by_file_;
  /// For families whose parts must have one version: a part in the wheel, and its version.
  std::map<const Family*, std::pair<std::string, std::string>> version_in_wheel_;
  /// The members that are never edited, and so can be compared with their installation.
  std::multimap<const Family*, std::size_t> parts_in_wheel_;
  std::map<Path, Loaded> loaded_;
};

}  // namespace wheelrepair
