#include "base/version.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace wheelrepair {

std::optional<Version> Version::find_in(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  for (auto start = text.find_first_of(kDigits); start != std::string_view::npos;) {
    const std::size_t dot = text.find_first_not_of(kDigits, start);
    if (dot == std::string_view::npos) break;
    const std::string_view rest = text.substr(dot + 1);
    const auto major = parse_number(text.substr(start, dot - start));
    const auto minor = parse_number(rest.substr(0, rest.find_first_not_of(kDigits)));
    if (text[dot] == '.' && major && minor) {
      return Version{static_cast<unsigned>(*major), static_cast<unsigned>(*minor)};
    }
    start = text.find_first_of(kDigits, dot);
  }
  return std::nullopt;
}

std::string Version::text() const {
  return fmt::format("{}.{}", major, minor);
}

}  // namespace wheelrepair
