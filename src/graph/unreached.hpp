// The binaries that no root reaches. They are linked up too, but nothing is searched for them.
#pragma once

#include "graph/members.hpp"

namespace wheelrepair {

/// Completes a graph of the reached nodes, of which `node_of_name` has those that are not members.
/// Every node gets its mentions.
void add_unreached(const Members& members, std::map<DllName, NodeId> node_of_name, Graph& graph);

}  // namespace wheelrepair
