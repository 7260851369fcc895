// The C++ runtime. A process has one DLL of each name, so whichever package loads `msvcp140.dll`
// first decides for all the others, and new code crashes on an old one.
#pragma once

#include "graph/demands.hpp"
#include "graph/graph.hpp"

namespace wheelrepair {

inline bool is_cpp_runtime(const Node& node) {
  return node.family != nullptr && node.family->is_cpp_runtime(node.name);
}

/// Whether the link asks for more than every release of the runtime serves alike.
bool depends_on_release(const Family& runtime, const pe::Link& link);
/// Whether the importer is so new that it crashes on the runtimes that `breaks_new_code`.
bool is_new_code(const Family& runtime, const Demand& demand);
/// By its version resource. False for a file that is no C++ runtime.
bool breaks_new_code(const Family* family, const BinaryFile& file);
/// Whether C++ streams pass through the link, so that both ends need one copy of the runtime.
bool passes_streams(const Catalog& catalog, const pe::Link& link);
/// Its import of a runtime's C++ library, mangled or not. May be null.
const pe::Link* find_cpp_library(const Catalog& catalog, const pe::Binary& binary);

}  // namespace wheelrepair
