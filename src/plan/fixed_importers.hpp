// The importers that no new name can reach.
#pragma once

#include "plan/plan.hpp"

namespace wheelrepair {

/// Each reason is a sentence about one of its imports: "a.dll needs it and is signed".
using FixedImporters = std::map<NodeId, Hindrance>;
using Unpatchable = std::map<const BinaryFile*, std::string>;

/// The binaries whose imports must all keep their names, reached or not.
FixedImporters find_fixed_importers(const Graph& graph, const PlanSettings& settings,
                                    const Unpatchable& unpatchable);
/// Those, and all that exchange C++ streams with one of them.
FixedImporters find_plain_runtime_users(const Graph& graph, FixedImporters fixed);

}  // namespace wheelrepair
