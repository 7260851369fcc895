// How severe a finding is, where that depends on more than its code.
#pragma once

#include "base/diagnostic.hpp"
#include "graph/graph.hpp"

namespace wheelrepair {

/// An error is a warning where the package may never load the binary.
Code unless_presumed(bool is_presumed, Code code);
/// That is so if the node is only presumed to be loaded, unless nothing else could load either.
Code unless_presumed(const Graph& graph, NodeId id, Code code);

/// From what `judge` says of a planned project to what a repair says of it. An error stops the
/// repair.
void weigh_for_repair(const Project& project, Diagnostics& findings);

}  // namespace wheelrepair
