// A user's machine may have its own CUDA or MKL. So a run gets second copies of the wheels' vendor
// DLLs, where such an installation would be found.
#pragma once

#include "run/loads.hpp"

namespace wheelrepair {

/// Below the temporary prefix.
constexpr std::string_view kDecoyFolder = "decoys";

/// Copies the installed files, and leads the toolkits' variables and the end of PATH to them.
void plant_decoys(const Testbed& testbed, Environment& environment);

}  // namespace wheelrepair
