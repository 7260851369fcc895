// Which DLLs may get names of their own, so that two wheels' DLLs cannot stand in for each other.
//
// One importer that needs the plain name keeps a DLL from being renamed. The C++ runtime is the
// exception: every process has rivals for it, so it is bundled under both names.
#pragma once

#include "plan/fixed_importers.hpp"

namespace wheelrepair {

struct Renaming {
  std::set<NodeId> renamed;
  std::set<NodeId> under_both_names;  ///< Runtimes that something asks for by the plain one.
  std::map<NodeId, std::string> kept_because;
  FixedImporters plain_runtime_users;
  FixedImporters denied_own_runtime;  ///< Those of them that were to get a renamed one.
};

Renaming choose_renaming(const Graph& graph, const PlanSettings& settings,
                         const Unpatchable& unpatchable);

/// The name under which the project that has a runtime uses it itself. Empty if that is the same.
std::string name_in_its_project(const Node& runtime);

}  // namespace wheelrepair
