#include "catalog/explanations.hpp"

#include <charconv>

#include "catalog/embedded.hpp"
#include "catalog/table.hpp"

namespace wheelrepair {
namespace {

/// "126", "0x7e", "0x8007007E", "C000001D", and the "-1073741795" of cmd.exe.
std::optional<std::uint32_t> error_number(std::string_view word) {
  constexpr std::size_t kStatusDigits = 8;
  const bool has_prefix = istarts_with(word, "0x");
  const bool is_hex = has_prefix || (word.size() == kStatusDigits && !is_digit(word.front()));
  if (has_prefix) word.remove_prefix(2);
  std::int64_t value = 0;
  const std::string digits(word);
  const char* const last = digits.data() + digits.size();
  const auto [end, failure] = std::from_chars(digits.data(), last, value, is_hex ? 16 : 10);
  if (failure != std::errc() || end != last || value < INT32_MIN ||
      value > std::int64_t{UINT32_MAX})
    return std::nullopt;
  const auto number = static_cast<std::uint32_t>(value);
  return number >> 16 == 0x8007 ? number & 0xffff : number;
}

std::vector<Explanation> read_explanations() {
  std::vector<Explanation> all;
  const toml::table document = parse_toml(embedded_data("findings"), "findings.toml");
  Table file(document);
  file.each_table("finding", [&](Table& table) {
    all.push_back({.name = table.text("code"),
                   .severity = table.text("severity"),
                   .meaning = table.text("meaning"),
                   .remedy = table.text("remedy"),
                   .concerns_users = table.flag("concerns_users")});
  });
  file.each_table("error", [&](Table& table) {
    Explanation& error = all.emplace_back(Explanation{.name = table.text("name"),
                                                      .meaning = table.text("meaning"),
                                                      .remedy = table.text("remedy"),
                                                      .phrases = table.strings("phrases"),
                                                      .findings = table.strings("findings")});
    for (const std::string& number : table.strings("numbers"))
      error.numbers.push_back(error_number(number).value_or(0));
  });
  return all;
}

}  // namespace

const std::vector<Explanation>& all_explanations() {
  static const std::vector<Explanation> all = read_explanations();
  return all;
}

const Explanation* explanation_of(std::string_view code) {
  const auto found = std::ranges::find(all_explanations(), code, &Explanation::name);
  return found != all_explanations().end() ? &*found : nullptr;
}

const Explanation* explanation_of_error(std::uint32_t number) {
  const auto found = std::ranges::find_if(
      all_explanations(), [&](const Explanation& one) { return has(one.numbers, number); });
  return found != all_explanations().end() ? &*found : nullptr;
}

std::vector<const Explanation*> explanations_in(std::string_view text) {
  std::vector<const Explanation*> found;
  const std::string lowered = lower(text);
  for (const std::string& word : split(lowered, " \t\r\n[]():,;\"'`")) {
    const auto number = error_number(trim(word, "."));
    const Explanation* const one = number ? explanation_of_error(*number)
                                          : explanation_of(replace_all(trim(word, "."), "_", "-"));
    if (one != nullptr) add_once(found, one);
  }
  for (const Explanation& one : all_explanations()) {
    if (std::ranges::any_of(one.phrases,
                            [&](const auto& part) { return contains(lowered, lower(part)); }))
      add_once(found, &one);
  }
  return found;
}

}  // namespace wheelrepair
