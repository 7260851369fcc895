// The checks. Each judges the wheel as its plan leaves it, so `check` and `repair` share them.
#pragma once

#include "check/needs.hpp"
#include "gpu/support.hpp"
#include "plan/plan.hpp"

namespace wheelrepair {

/// All that takes no further pass over the data, with the plan's own warnings. Errors come first.
Diagnostics check_plan(const Analysis& analysis, const Needs& needs,
                       const MachineSettings& machine);
/// What a repair mends without being asked, and signatures. Needs a verified inventory.
Diagnostics check_integrity(const Analysis& analysis, unsigned jobs);

// The parts of check_plan.
Diagnostics check_installable(const Analysis& analysis);
Diagnostics check_missing(const Analysis& analysis);
/// Returns the missing DLLs that it has reported.
std::set<NodeId> check_optional_parts(const Analysis& analysis, Diagnostics& findings);
Diagnostic not_found(const Analysis& analysis, NodeId id);
Diagnostics check_modules(const Analysis& analysis);
Diagnostics check_loading(const Analysis& analysis);
Diagnostics check_programs(const Analysis& analysis);
Diagnostics check_mentions(const Analysis& analysis);
Diagnostics check_projects(const Analysis& analysis);
Diagnostics check_requirements(const Analysis& analysis);
Diagnostics check_trimming(const Analysis& analysis);
Diagnostics check_folder_options(const Locations& locations);
Diagnostics check_options(const Analysis& analysis);
Diagnostics check_exports(const Analysis& analysis);
Diagnostics check_runtimes(const Analysis& analysis);
Diagnostics check_cpp_runtime(const Analysis& analysis);
Diagnostics check_compiled_with(const Analysis& analysis);
Diagnostics check_sources(const Analysis& analysis);
Diagnostics check_gpus(const Analysis& analysis, const GpuSettings& settings);

/// An error is a warning where the DLL is only presumed to be loaded, unless nothing could load.
Code unless_presumed(const Analysis& analysis, NodeId id, Code code);

/// With the chain that leads to it.
Diagnostic about_file(const Graph& graph, NodeId id, Code code, std::string message,
                      std::string hint);
Diagnostic about_file(const Graph& graph, const BinaryFile& file, Code code, std::string message,
                      std::string hint);

/// The DLLs that the wheel links or opens, and leaves to the machine by `--exclude`.
Strings list_excluded(const Analysis& analysis);

using BinaryFiles = std::vector<const BinaryFile*>;

/// The output's binaries that can be read, and run on the wheel's architecture, whether a root
/// reaches them or not. Those of its companion wheels count too.
BinaryFiles list_bundled(const Analysis& analysis);

}  // namespace wheelrepair
