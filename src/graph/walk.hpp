// The walk from a project's roots over all that they need.
#pragma once

#include "graph/demands.hpp"
#include "graph/graph.hpp"

namespace wheelrepair {

/// Where a walk gets the DLLs that its Site lacks. This one has none.
class Finder {
 public:
  struct Found {
    const BinaryFile* file = nullptr;  ///< Null if no copy will do.
    bool is_windows_own = false;
    bool has_copies = false;
  };

  /// The folder that a DLL comes from, or came from.
  struct Home {
    Path folder;  ///< Empty if there is none.
    Releases releases;
    Strings files;
  };

  Finder() = default;
  Finder(const Finder&) = delete;
  Finder& operator=(const Finder&) = delete;
  virtual ~Finder() = default;

  /// `parts` are the members of the node's family.
  virtual Found find(const Node& /*node*/, const Demands& /*demands*/,
                     const BinaryFiles& /*parts*/) {
    return {};
  }
  virtual Home home_of(const Node& /*node*/, const BinaryFiles& /*parts*/) { return {}; }
  /// In lower case, and in the order of the search. `to_bundle` leaves out what could not be.
  virtual Strings names_matching(const Strings& /*patterns*/, bool /*to_bundle*/) { return {}; }
};

/// What walks have learnt of the importers. A later one may ask for what an earlier one did not.
struct KnownDemands {
  std::map<DllName, Demands> by_dll;
  std::set<const pe::Link*> links;
  bool was_asked = false;  ///< A choice depended on them.
};

/// One pass. `start` has no nodes.
Graph walk(const Graph& start, Finder& finder, KnownDemands& demands);

/// The project as it is installed in the Site, with nothing taken from this machine.
Graph link(const Site& site, const ProjectPtr& project);

}  // namespace wheelrepair
