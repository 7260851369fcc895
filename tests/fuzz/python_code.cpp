#include "fuzz.hpp"
#include "python/actions.hpp"
#include "python/tokens.hpp"

namespace wheelrepair {

void fuzz(const std::string& input) {
  const char* end = input.data();
  for (const python::Statement& statement : python::read_statements(input)) {
    for (const python::Token& token : statement.tokens) {
      expect(token.text.data() >= end, "tokens follow each other");
      end = token.text.data() + token.text.size() + (planted("tokens follow each other") ? 9 : 0);
    }
  }
  python::read_own_code({.files = {"pkg/__init__.py", "pkg/a.py", "a.pth"},
                         .also_run = {"pkg/a.py"},
                         .binaries = {"pkg/m.pyd", "pkg/lib/a.dll"},
                         .has_snippet = true,
                         .read = [&](const std::string&) { return input; }});
}

}  // namespace wheelrepair
