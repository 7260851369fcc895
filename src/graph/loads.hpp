// From the graph to the loader model's questions.
#pragma once

#include "graph/graph.hpp"

namespace wheelrepair {

/// An edge to a member that the loader does not get past. One that leads back to `importer` stands
/// for Python code that opens that by name.
struct Blocked {
  NodeId importer = 0;
  Edge edge;
  Obstacle obstacle;
};

/// An edge to a member, as the loader meets it.
Load load_of(const Graph& graph, NodeId importer, const Edge& edge);
/// In Python's process.
std::vector<Blocked> find_blocked(const Graph& graph, const LoaderModel& loader);

/// What keeps the binary at that path from importing another project's DLL. Unset if nothing does.
std::optional<Obstacle> obstacle_to(const LoaderModel& loader, const BinaryFile& dll,
                                    std::string_view importer);
/// The same. `dll` must be at hand.
std::optional<Obstacle> obstacle_between(const Graph& graph, const Node& importer, const Node& dll);
/// Whether `--require` leaves the DLL to a project, and no snippet loads it from there yet.
bool awaits_snippet(const Graph& graph, const Node& node);
/// Sets `needs_snippet`. A wheel without `loading_code` only holds DLLs, for others to open.
void mark_what_needs_a_snippet(Graph& graph, bool has_loading_code);

}  // namespace wheelrepair
