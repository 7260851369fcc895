#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/text.hpp"

namespace wheelrepair {

/// The values are the terminal's codes.
enum class Style : std::uint8_t {
  plain = 0,
  bold = 1,
  dim = 2,
  red = 31,
  green = 32,
  yellow = 33,
  cyan = 36
};

/// Text for a terminal. Everything added is escaped, so no name can act on the terminal.
class Page {
 public:
  explicit Page(bool colour) : colour_(colour) {}

  Page& add(std::string_view text, Style style = Style::plain) {
    const bool styled = colour_ && style != Style::plain;
    if (styled) text_ += "\x1b[" + std::to_string(static_cast<int>(style)) + 'm';
    text_ += printable(text);
    if (styled) text_ += "\x1b[0m";
    return *this;
  }

  Page& line(std::string_view text = "", Style style = Style::plain) {
    add(text, style).text_ += '\n';
    return *this;
  }

  /// Broken into lines that fit a narrow terminal.
  Page& paragraph(std::string_view indent, std::string_view text) {
    constexpr std::size_t kWidth = 78;
    std::string row;
    for (const std::string& word : split(text, " ")) {
      if (!row.empty() && indent.size() + row.size() + word.size() >= kWidth)
        add(indent).line(std::exchange(row, ""));
      row += row.empty() ? word : ' ' + word;
    }
    return add(indent).line(row);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  bool colour_;
  std::string text_;
};

}  // namespace wheelrepair
