#include "python/prologue.hpp"

#include "fuzz.hpp"
#include "python/snippet.hpp"

void wheelrepair::fuzz(const std::string& input) {
  const std::size_t at = python::prologue_end(input);
  expect(at <= input.size());
  const std::string snippet = python::make_snippet({.folders = {"pkg.libs"}}, 1);
  const std::string once = python::insert_snippet(input, snippet, false);
  if (contains(input, "delvewheel")) return;
  expect(once.starts_with(input.substr(0, at)) && once.ends_with(input.substr(at)));
  expect(python::snippet_registers(python::inspect_source(once).snippet, "pkg.libs"));
  expect(python::insert_snippet(once, snippet, false) == once);
}
