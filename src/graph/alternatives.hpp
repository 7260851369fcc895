// Back ends of which a package loads one: torchaudio's modules for FFmpeg 4, 5 and 6, or
// bitsandbytes' library for each release of CUDA.
#pragma once

#include "graph/graph.hpp"

namespace wheelrepair {

/// Each list has binaries of one folder whose names differ only in a number, and that are built for
/// different releases of a DLL or for different cards. Nothing links them, and no import is sure to
/// load them. Libraries such as x_cpu.dll join the list of x_cuda11.dll and x_cuda12.dll.
std::vector<BinaryFiles> find_alternatives(const Graph& graph);

/// The name in lower case, without what tells the releases of one DLL apart.
std::string without_version(std::string_view dll);

}  // namespace wheelrepair
