// data/findings.toml: what each finding's code, and each error of Windows, means.
#pragma once

#include "base/text.hpp"

namespace wheelrepair {

struct Explanation {
  std::string name;      ///< A finding's code, or an error as people know it.
  std::string severity;  ///< Empty for an error of Windows.
  std::string meaning;
  std::string remedy;
  bool concerns_users = false;  ///< Else only the wheel's builder can act on it.

  // Of an error.
  std::vector<std::uint32_t> numbers;
  Strings phrases;   ///< That its message holds.
  Strings findings;  ///< The codes that name its cause.
};

/// They are parsed when first asked for.
const std::vector<Explanation>& all_explanations();
/// Null if there is none.
const Explanation* explanation_of(std::string_view code);
const Explanation* explanation_of_error(std::uint32_t number);
/// For all that `text` names: codes, numbers in any spelling, or a pasted message.
std::vector<const Explanation*> explanations_in(std::string_view text);

}  // namespace wheelrepair
