// How severe a finding is, where that depends on more than its code.
#pragma once

#include "base/diagnostic.hpp"
#include "graph/graph.hpp"

namespace wheelrepair {

/// An error is a warning where the package may never load the binary.
Code unless_presumed(bool is_presumed, Code code);
/// That is so if the node is only presumed to be loaded, unless nothing else could load either.
Code unless_presumed(const Graph& graph, NodeId id, Code code);

/// An error stops a repair. Lesser faults within a wheel that it only passes on are for `check`.
void weigh_for_repair(const Project& project, Diagnostics& findings);

}  // namespace wheelrepair
