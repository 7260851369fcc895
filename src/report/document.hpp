// A short text with headings, lists and tables, which can be written as Markdown or as HTML.
#pragma once

#include "base/text.hpp"

namespace wheelrepair {

/// Ours, or as `code`, a name from a wheel. Only the latter may hold markup, which stays text.
struct Phrase {
  std::string text;
  bool is_code = false;
  std::string link;  ///< Only for HTML.
};

using Phrases = std::vector<Phrase>;

struct Block {
  enum class Kind : std::uint8_t { title, heading, paragraph, item, subitem, command, row };

  Kind kind = Kind::paragraph;
  Phrases phrases;  ///< One for each cell of a row, and each line of a command.
};

/// A table's first row is its head.
using Document = std::vector<Block>;

std::string to_markdown(const Document& document);
std::string to_html(const Document& document);
/// For an element's text, and for an attribute's value in double quotes.
std::string escape_html(std::string_view text);

}  // namespace wheelrepair
