// A program gets nothing from Python's DLL folders, so all that it needs must lie beside it.
#pragma once

#include "graph/graph.hpp"

namespace wheelrepair {

/// The bundled DLLs that it needs, with a new copy in the place of Python's C runtime.
NodeIds dlls_of_program(const Graph& graph, NodeId program, bool with_neighbours);

}  // namespace wheelrepair
