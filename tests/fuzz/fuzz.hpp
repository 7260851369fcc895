// Each target defines `fuzz`. Error is the one right way to refuse an input.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/error.hpp"

namespace wheelrepair {

void fuzz(const std::string& input);

inline void expect(bool property) {
  if (!property) std::abort();
}

}  // namespace wheelrepair

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is one source file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    wheelrepair::fuzz({data, data + size});
  } catch (const wheelrepair::Error&) {
    return 0;
  }
  return 0;
}
