// What a freezer would miss of a project's DLLs, since it follows only ordinary imports.
#pragma once

#include "graph/graph.hpp"

namespace wheelrepair {

/// The DLLs, and those with folders of data, that no chain of such imports from a module brings.
NodeIds hidden_from_freezers(const Graph& graph);

/// Whether this repair adds any, to a project that has a module and can have a hook.
bool adds_what_freezers_miss(const Graph& graph);

/// Gives the project a PyInstaller hook for all that `loader` serves, and returns the module that
/// its snippets are to name. That is empty for a source tree, which has no entry points.
std::string put_freezer_hook(Project& project, const python::Loader& loader);

}  // namespace wheelrepair
