// The Python files that run before a wheel's binaries load, and so can carry the snippet.
#pragma once

#include "plan/plan.hpp"

namespace wheelrepair {

struct SnippetSites {
  Strings files;           ///< Members, of which some may have to be created.
  BinaryFiles bare_roots;  ///< Those that no such file precedes.
  Diagnostics warnings;
};

SnippetSites find_snippet_sites(const Graph& graph, const PlanSettings& settings);

}  // namespace wheelrepair
