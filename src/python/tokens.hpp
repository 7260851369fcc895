// Python source as statements of tokens. It accepts any text, so a file may use any version's
// syntax.
#pragma once

#include <set>
#include <span>

#include "base/text.hpp"
#include "base/version.hpp"

namespace wheelrepair::python {

struct Token {
  enum class Kind : std::uint8_t { word, string, symbol, unread };

  Kind kind = Kind::symbol;
  std::string_view text;  ///< As written: a string has its prefix and quotes.

  [[nodiscard]] bool is(std::string_view other) const { return text == other; }
  [[nodiscard]] bool opens_bracket() const { return is("(") || is("[") || is("{"); }
  /// A string's text between its quotes, with a bar for each escape but `\\` and the quotes'.
  [[nodiscard]] std::string value() const;
  [[nodiscard]] bool has_prefix(char letter) const;
};

using Tokens = std::span<const Token>;

/// The index after the token at `at`, or after the bracket that it opens. A lambda goes to the end.
std::size_t step_over(Tokens tokens, std::size_t at);
/// The parts between those of these tokens that are in no bracket.
std::vector<Tokens> split_tokens(Tokens tokens, std::string_view separator);
inline Tokens inside(Tokens brackets) {
  return brackets.size() < 2 ? Tokens() : brackets.subspan(1, brackets.size() - 2);
}

/// A simple statement, or the head of a block without its colon.
struct Statement {
  std::vector<Token> tokens;  ///< Never empty.
  std::size_t line = 0;
  std::size_t end = 0;  ///< The index of the first statement after it and its block.
};

/// The tokens point into `source`. Comments are left out. What lies beyond about a megabyte of
/// code is one `unread` token: only tables are that long.
std::vector<Statement> read_statements(std::string_view source);

/// Whether the code has one of these names, or a string with no spaces that has it as a word.
/// So "Library" is in `"Library/bin"`, but not in `LoadLibrary`, a comment or a docstring.
bool uses_word(std::string_view source, const Strings& words);

/// The names, in lower case and with no folder, that may be those of DLLs without their extension:
/// every short string, and the `a` of `cdll.a`.
std::set<std::string> possible_stems(std::string_view source);

/// The last token of the last `name = ...` or `name: Optional[str] = ...`.
std::optional<Token> assigned_token(std::string_view source, std::string_view name);
/// From `name = '11.8'`.
std::optional<Version> assigned_version(std::string_view source, std::string_view name);

}  // namespace wheelrepair::python
