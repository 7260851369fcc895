#include "locate/license_text.hpp"

#include "base/text.hpp"

namespace wheelrepair {
namespace {

/// Key files often start with legal words, so their syntax outweighs those.
bool has_key_syntax(std::string_view text) {
  // FlexNet's and Reprise's lines, PEM, XML signatures, and "licence key = ...".
  const Strings signs = {
      "sign=",           "sign2=",     "sig=\"",     "hostid=",  "_ck=",           "-----begin ",
      "<signaturevalue", "use_server", "licenseid=", "\"key\":", "\"signature\":", "<key>"};
  const Strings fields = {"key",         "licen?e?key", "licen?ekey",  "product?key", "api?key",
                          "serial",      "serial?n*",   "activation*", "signature",   "token",
                          "tokenserver", "password",    "*secret"};
  const std::string small = lower(text);
  if (std::ranges::any_of(signs, [&](const std::string& sign) { return contains(small, sign); }))
    return true;
  while (!text.empty()) {
    const std::string_view line = trim(take_line(text));
    const Strings words = split(line, " \t");
    const bool is_statement = words.size() > 2 &&
                              has(Strings{"FEATURE", "INCREMENT", "SERVER", "HOST"}, words[0]) &&
                              std::ranges::any_of(line, is_digit);
    const std::size_t colon = line.find_first_of(":=");
    constexpr std::size_t kLongestField = 24;
    const bool is_field = colon < kLongestField && colon + 1 < line.size() &&
                          matches_any(fields, trim(line.substr(0, colon), " \t\"'#"));
    if (is_statement || is_field) return true;
  }
  return false;
}

bool has_legal_words(std::string_view text) {
  const std::string small = lower(text);
  const Strings words = {"warrant",   "liab",      "redistribut",   "permission", "\"as is",
                         "copyright", "agreement", "public domain", "terms of",   "licensed under"};
  return std::ranges::count_if(words, [&](const std::string& w) { return contains(small, w); }) > 1;
}

/// A word such as 7F3A-91C2, or a long one of both letter cases such as base64.
bool has_code_word(std::string_view text) {
  return std::ranges::any_of(split(text, " \t\r\n"), [](const std::string& word) {
    constexpr std::size_t kShortestCode = 8;
    constexpr std::size_t kLongestWord = 32;
    const bool is_address = contains(word, "://") || has(word, '@');
    const bool is_years = matches_any({"19*-19*", "19*-20*", "20*-20*"}, word) && word.size() < 11;
    return !is_address && !is_years && word.size() >= kShortestCode &&
           (std::ranges::count_if(word, is_digit) > 3 ||
            (word.size() > kLongestWord && lower(word) != word));
  });
}

}  // namespace

bool is_license_text(std::string_view name, std::string_view content) {
  if (matches_any({"*.dat", "*.lic", "*.key", "*.bin", "*.pem", "*.dll", "*.exe"}, name))
    return false;
  // No licence manager reads these, and their words are compressed.
  if (content.starts_with("%PDF")) return iends_with(name, ".pdf");
  if (content.starts_with("PK")) return iends_with(name, ".docx");
  std::string text(content);
  std::erase(text, '\0');  // UTF-16 then shows its words too.
  if (has_key_syntax(text)) return false;
  if (has_legal_words(text)) return true;
  // A short notice, such as "MIT, see the project's page".
  const bool is_named_as_text =
      !has(name, '.') || matches_any({"*.txt", "*.md", "*.rst", "*.licen?e"}, name);
  const std::string one_line = join(split(without_bom(text), "\t\r\n"), " ");
  return is_named_as_text && printable(one_line) == one_line && !has_code_word(one_line);
}

}  // namespace wheelrepair
