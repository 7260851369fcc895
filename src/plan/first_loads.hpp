// The DLLs that must be loaded first, so that no other copy of their names gets into the process.
#pragma once

#include "graph/graph.hpp"

namespace wheelrepair {

/// Those that `loader` is not sure to load in time.
std::set<NodeId> find_unsettled_dlls(const Graph& graph, const LoaderModel& loader);

}  // namespace wheelrepair
