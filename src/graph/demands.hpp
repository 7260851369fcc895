// Whether one copy of a DLL gives its importers what they ask for.
#pragma once

#include "catalog/catalog.hpp"

namespace wheelrepair {

/// What one importer asks of a DLL.
struct Demand {
  const pe::Binary* importer = nullptr;
  const pe::Link* link = nullptr;
};

using Demands = std::vector<Demand>;
/// Gives the DLLs that one forwards to, or null.
using FindDll = std::function<const pe::Binary*(const std::string& name)>;

struct Shortfall {
  std::size_t count = 0;  ///< Of the demands that it fails.
  std::string reason;     ///< For the first.
};

Shortfall meet_demands(const Family* family, const Demands& demands, const pe::Binary& dll,
                       const FindDll& find);
/// Whether `dll` forwards this ordinal to an export that has another one in `find`'s DLL.
bool renumbers(const pe::Binary& dll, const std::string& symbol, const FindDll& find);
/// A Visual C++ runtime must be at least as new as the toolset of its importer.
bool is_runtime_too_old(const pe::Binary& runtime, const pe::Binary& importer);

}  // namespace wheelrepair
