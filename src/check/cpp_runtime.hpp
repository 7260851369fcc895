#pragma once

#include "base/diagnostic.hpp"
#include "graph/graph.hpp"

namespace wheelrepair {

/// Why a binary's imports keep their names.
struct Hindrance {
  std::string reason;
  std::string remedy;  ///< Empty if no option helps.
};

using Hindrances = std::map<std::string, Hindrance>;  ///< By the binary's label.

/// Binaries that take whichever C++ runtime of that name was loaded first. One finding stands for
/// all. `denied` are those that a repair meant to give a copy of their own.
Diagnostics check_shared_runtime(const Graph& graph, const Hindrances& denied = {});

}  // namespace wheelrepair
