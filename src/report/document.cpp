#include "report/document.hpp"

#include <fmt/format.h>

#include <map>

namespace wheelrepair {
namespace {

/// Longer than any run of backticks in `text`.
std::string fence_for(std::string_view text, std::size_t length) {
  while (contains(text, std::string(length, '`'))) ++length;
  std::string fence(length, '`');
  return fence;
}

/// In a code span, no markup, link or mention has any effect.
std::string phrase_in_markdown(const Phrase& phrase) {
  std::string text = printable(phrase.text);
  if (!phrase.is_code) return text;
  const std::string fence = fence_for(text, 1);
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", text);
}

std::string phrase_in_html(const Phrase& phrase) {
  const std::string text = escape_html(printable(phrase.text));
  const std::string shown = phrase.is_code ? "<code>" + text + "</code>" : text;
  return phrase.link.empty()
             ? shown
             : fmt::format(R"(<a href="{}">{}</a>)", escape_html(phrase.link), shown);
}

Strings phrases_of(const Block& block, std::string (*write)(const Phrase&)) {
  Strings texts(block.phrases.size());
  std::ranges::transform(block.phrases, texts.begin(), write);
  return texts;
}

/// Items and rows that follow each other are one list or table.
std::string_view container_of(const Document& document, std::size_t index) {
  if (index >= document.size()) return "";
  const Block::Kind kind = document[index].kind;
  if (kind == Block::Kind::row) return "table";
  return kind == Block::Kind::item || kind == Block::Kind::subitem ? "ul" : "";
}

bool is_first_of_container(const Document& document, std::size_t index) {
  return container_of(document, index).empty() ||
         container_of(document, index - 1) != container_of(document, index);
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string escaped = replace_all(text, "&", "&amp;");
  for (const auto& [from, to] : {std::pair("<", "&lt;"), {">", "&gt;"}, {"\"", "&quot;"}})
    escaped = replace_all(escaped, from, to);
  return escaped;
}

std::string to_markdown(const Document& document) {
  using enum Block::Kind;
  const std::map<Block::Kind, std::string> markers = {
      {title, "# "}, {heading, "## "}, {paragraph, ""}, {item, "- "}, {subitem, "  - "}};
  std::string text;
  for (std::size_t i = 0; i < document.size(); ++i) {
    const Block& block = document[i];
    Strings parts = phrases_of(block, phrase_in_markdown);
    if (i > 0 && is_first_of_container(document, i)) text += '\n';
    if (block.kind == command) {
      text += fmt::format("{0}\n{1}\n{0}\n", fence_for(join(parts, ""), 3), join(parts, "\n"));
    } else if (block.kind == row) {
      for (std::string& cell : parts) cell = replace_all(cell, "|", "\\|");
      text += fmt::format("| {} |\n", join(parts, " | "));
      if (is_first_of_container(document, i))
        text += fmt::format("|{}|\n", join(Strings(parts.size(), "---"), "|"));
    } else {
      text += markers.at(block.kind) + join(parts, "") + '\n';
    }
  }
  return text;
}

std::string to_html(const Document& document) {
  using enum Block::Kind;
  const std::map<Block::Kind, std::pair<std::string, std::string>> tags = {
      {title, {"<h2>", "</h2>"}},
      {heading, {"<h3>", "</h3>"}},
      {paragraph, {"<p>", "</p>"}},
      {item, {"<li>", "</li>"}},
      {subitem, {R"(<li class="sub">)", "</li>"}},
      {command, {"<pre>", "</pre>"}},
      {row, {"<tr><td>", "</td></tr>"}}};
  std::string text;
  for (std::size_t i = 0; i < document.size(); ++i) {
    const Block& block = document[i];
    const std::string_view container = container_of(document, i);
    if (!container.empty() && is_first_of_container(document, i))
      text += fmt::format("<{}>\n", container);
    const auto& [start, end] = tags.at(block.kind);
    const std::string_view between = block.kind == command ? "\n" : "";
    text += fmt::format(
        "{}{}{}\n", start,
        join(phrases_of(block, phrase_in_html), block.kind == row ? "</td><td>" : between), end);
    if (!container.empty() && is_first_of_container(document, i + 1))
      text += fmt::format("</{}>\n", container);
  }
  return text;
}

}  // namespace wheelrepair
