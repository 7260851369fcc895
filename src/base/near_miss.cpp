#include <numeric>
#include <tuple>
#include <utility>

#include "base/text.hpp"

namespace wheelrepair {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      diagonal = std::exchange(
          row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c == b[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> near_miss(std::string_view word, const Strings& candidates) {
  constexpr std::size_t kTellingStart = 4;
  const std::string typed = lower(trim(word, "-"));
  // A slip of the finger comes first; then a shared start, as in "cuda-path" for "cuda-root".
  std::optional<std::pair<std::tuple<bool, std::size_t, std::size_t>, std::string>> best;
  for (const std::string& candidate : candidates) {
    const std::string name = lower(trim(candidate, "-"));
    const auto shared =
        static_cast<std::size_t>(std::ranges::mismatch(typed, name).in1 - typed.begin());
    const std::size_t distance = edit_distance(typed, name);
    const bool is_slip = distance <= std::min<std::size_t>(2, typed.size() / 2);
    if (!is_slip && shared < std::max(kTellingStart, typed.size() / 2)) continue;
    const std::tuple rank(!is_slip, is_slip ? distance : typed.size() - shared, distance);
    if (!best || rank < best->first) best = {rank, candidate};
  }
  return best ? std::optional(best->second) : std::nullopt;
}

}  // namespace wheelrepair
