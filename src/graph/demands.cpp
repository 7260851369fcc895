#include "graph/demands.hpp"

#include <fmt/format.h>

namespace wheelrepair {

bool renumbers(const pe::Binary& dll, const std::string& symbol, const FindDll& find) {
  const pe::Forwarder* const forwarder =
      symbol.starts_with('#') ? dll.exports.forwarder(symbol) : nullptr;
  const pe::Binary* const target = forwarder != nullptr ? find(forwarder->dll()) : nullptr;
  return target != nullptr && !target->exports.is_ordinal_of(symbol, forwarder->symbol);
}

Shortfall meet_demands(const Family* family, const Demands& demands, const pe::Binary& dll,
                       const FindDll& find) {
  Shortfall shortfall;
  const auto fall_short = [&](const std::string& reason) {
    if (shortfall.count++ == 0) shortfall.reason = reason;
  };
  for (const auto& [importer, link] : demands) {
    if (family != nullptr && family->follows_linker && is_runtime_too_old(dll, *importer)) {
      fall_short(fmt::format("it is from Visual C++ {}, older than its importer's {}",
                             dll.image.linker.text(), importer->image.linker.text()));
    }
    for (const std::string& symbol : link->symbols) {
      if (!dll.exports.has(symbol)) fall_short("it does not export " + symbol);
      if (family != nullptr && family->fixed_ordinals && renumbers(dll, symbol, find)) {
        fall_short(fmt::format("it gives ordinal {} to another function", symbol.substr(1)));
      }
    }
  }
  return shortfall;
}

bool is_runtime_too_old(const pe::Binary& runtime, const pe::Binary& importer) {
  // Within one Visual Studio release, such as 14.40 to 14.49, the redistributable's linker lags.
  const auto release = [](Version linker) { return Version{linker.major, linker.minor / 10}; };
  return runtime.image.linker.major == importer.image.linker.major &&
         release(runtime.image.linker) < release(importer.image.linker);
}

}  // namespace wheelrepair
