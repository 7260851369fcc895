#include "fuzz.hpp"
#include "pe/mentions.hpp"

void wheelrepair::fuzz(const std::string& input) {
  MemorySource source(input);
  const pe::Binary binary = pe::read_binary(source);
  for (const auto& entry : binary.exports.forwarder_of_symbol) {
    expect(binary.exports.forwarder(entry.first) != nullptr);
  }

  // What is found may not depend on how the file is cut into blocks.
  pe::MentionScanner whole;
  pe::MentionScanner in_pieces;
  whole.feed(input);
  for (std::size_t at = 0; at < input.size(); at += 337) in_pieces.feed(input.substr(at, 337));
  expect(whole.finish(binary) == in_pieces.finish(binary));
}
