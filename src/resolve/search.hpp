// The walk that takes from this machine what a Site lacks.
#pragma once

#include "base/diagnostic.hpp"
#include "graph/graph.hpp"
#include "resolve/build_machine.hpp"
#include "resolve/choice.hpp"

namespace wheelrepair {

/// What makes one copy of a DLL better than another, beyond its importers.
struct Preferences {
  std::vector<Version> cards;  ///< A library that serves these wins.
  /// The wheel's DLLs are to stay as they are, or it is for a Windows that new runtimes refuse.
  bool accepts_old_runtime = false;
};

/// It points into its BuildMachine.
struct Search {
  Graph graph;
  const Locations* locations = nullptr;
  std::map<DllName, Choice> choices;

  /// Empty if that name was not searched for.
  [[nodiscard]] const Choice& choice_of(const Node& node) const;
  [[nodiscard]] NodeIds found() const { return graph.supplied_by(Supplier::machine); }
  /// Of one of those.
  [[nodiscard]] const SearchFolder& folder_of(const Node& node) const {
    return *choice_of(node).chosen()->folder;
  }
};

Search search(const Site& site, const ProjectPtr& project, BuildMachine& machine,
              const Preferences& preferences, unsigned jobs);

// What only the search knows.
/// Says where the DLLs that `judged` lacks were looked for, and why the copies there would not do.
void explain_missing(const Search& search, const Graph& judged, Diagnostics& findings);
/// Doubts about the copies that it takes.
Diagnostics check_sources(const Search& search);
/// Folders and roots that had no effect, or were overruled.
Diagnostics check_search_options(const Search& search);
Diagnostics check_folder_options(const Locations& locations);

}  // namespace wheelrepair
