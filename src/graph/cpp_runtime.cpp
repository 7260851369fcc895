#include "graph/cpp_runtime.hpp"

namespace wheelrepair {

bool depends_on_release(const Family& runtime, const pe::Link& link) {
  return !std::ranges::all_of(link.symbols, [&](const std::string& symbol) {
    return matches_any(runtime.stable_symbols, symbol);
  });
}

bool is_new_code(const Family& runtime, const Demand& demand) {
  const Version linker = demand.importer->image.linker;
  return runtime.breaks_older_since && linker.major == runtime.breaks_older_since->major &&
         linker >= *runtime.breaks_older_since && depends_on_release(runtime, *demand.link);
}

bool breaks_new_code(const Family* family, const BinaryFile& file) {
  const std::optional<Version> version = Version::find_in(file.version());
  return family != nullptr && iequals(file.name, family->cpp_library) && version &&
         version < family->breaks_older_since;
}

bool passes_streams(const Catalog& catalog, const pe::Link& link) {
  return std::ranges::any_of(catalog.families, [&](const Family& family) {
    return !family.stream_symbols.empty() && !family.is_cpp_runtime(link.dll) &&
           std::ranges::any_of(link.symbols, [&](const std::string& symbol) {
             return matches_any(family.stream_symbols, symbol);
           });
  });
}

const pe::Link* find_cpp_library(const Catalog& catalog, const pe::Binary& binary) {
  const auto link = std::ranges::find_if(binary.links, [&](const pe::Link& one) {
    return std::ranges::any_of(catalog.families, [&](const Family& family) {
      return !family.cpp_library.empty() && iequals(unmangled(one.dll), family.cpp_library);
    });
  });
  return link != binary.links.end() ? &*link : nullptr;
}

}  // namespace wheelrepair
