#include "pe/fatbin.hpp"

#include "fuzz.hpp"

void wheelrepair::fuzz(const std::string& input) {
  MemorySource source(input);
  try {
    for (const pe::GpuTarget& target : pe::read_fatbins(source, {0, input.size()}).targets) {
      expect(!target.text().empty());
    }
  } catch (const Error&) {
    expect(false);  // Unreadable GPU code is "unknown", never a failure.
  }
}
