// The checks that `judge` is made of. Each reads a Graph, and changes nothing.
#pragma once

#include "check/needs.hpp"
#include "check/severity.hpp"

namespace wheelrepair {

Diagnostics check_installable(const Graph& graph);
Diagnostics check_missing(const Graph& graph);
/// Returns the missing DLLs that it has reported.
std::set<NodeId> check_optional_parts(const Graph& graph, Diagnostics& findings);
Diagnostics check_tags(const Graph& graph);
Diagnostics check_modules(const Graph& graph);
/// Whether a Python that the tags name would import the module under its file name.
bool is_importable(const BinaryFile& file, const Tags& tags);
Diagnostics check_loading(const Graph& graph);
Diagnostics check_programs(const Graph& graph);
Diagnostics check_mentions(const Graph& graph);
Diagnostics check_projects(const Graph& graph);
Diagnostics check_requirements(const Site& site, const Graph& graph);
Diagnostics check_exports(const Graph& graph);
Diagnostics check_runtimes(const Graph& graph);
Diagnostics check_cpp_runtime(const Graph& graph);
Diagnostics check_compiled_with(const Graph& graph);
Diagnostics check_gpus(const Graph& graph, const GpuSettings& settings);

/// `state` is what the message says of the DLL.
Diagnostic not_found(const Graph& graph, NodeId id, std::string_view state = "is not bundled");
/// For a DLL that no search has looked for.
std::string hint_for_missing(const Graph& graph, const Node& node);
/// The projects beside an installed one that have a DLL of this name.
Strings other_holders(const Project& project, const std::string& dll);
/// Adds to the hint of each `missing-dll` the ways that need no copy of it.
void add_ways_out(const Graph& graph, Diagnostics& findings);
/// Unset unless the DLL is such that no folder of the build machine would help.
std::optional<std::string> hint_without_a_folder(const Node& node);

/// Each `or_drop` takes a walk, and is of no use among many.
constexpr std::size_t kFewFindings = 32;
/// The end of a hint, which offers to leave out the roots that need the node. Empty if the package
/// cannot do without them.
std::string or_drop(const Graph& graph, NodeId id);

/// With the chain that leads to it.
Diagnostic about_file(const Graph& graph, NodeId id, Code code, std::string message,
                      std::string hint);
Diagnostic about_file(const Graph& graph, const BinaryFile& file, Code code, std::string message,
                      std::string hint);

/// The project's binaries that can be read, and run on its architecture, whether a root reaches
/// them or not. Those of its companion wheels count too.
BinaryFiles list_bundled(const Graph& graph);

}  // namespace wheelrepair
