// Every project that `--require` leaves a DLL to gets a bound. With none given, it stands for the
// release that the build used.
#pragma once

#include "graph/graph.hpp"

namespace wheelrepair {

/// The `--require` options, and then the projects that those bring and that are left a DLL, each
/// with a version if one can be told. `graph` is that of the wheel before anything is left out of
/// it.
Strings pin_requirements(const Project& project, const Graph& graph, const Strings& requirements,
                         const std::vector<Version>& cards);

/// Whether `--require` of this project could work, for a wheel that leaves it these DLLs.
bool has_release_with(const KnownProject& project, const Strings& dlls);

}  // namespace wheelrepair
