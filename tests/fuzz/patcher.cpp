#include "fuzz.hpp"
#include "pe/patch.hpp"

void wheelrepair::fuzz(const std::string& input) {
  MemorySource source(input);
  const pe::Binary binary = pe::read_binary(source);
  pe::Edits edits{.clear_load_flags = true};
  // The input's length decides whether the names fit in the slack.
  for (const pe::Link& link : binary.links) {
    edits.renames[lower(link.dll)] = std::string(input.size() % 2 == 0 ? 4 : 240, 'n') + ".dll";
  }
  const pe::Patch patch = pe::plan_patch(source, binary, edits);
  std::string output;
  pe::write_patched(source, patch, [&](std::uint64_t offset, std::string_view bytes) {
    expect(offset <= output.size());
    output.replace(offset, bytes.size(), bytes);
  });
  expect(output.size() == patch.size);
  MemorySource patched(output);
  pe::reread_patched(patched, binary, edits);
}
