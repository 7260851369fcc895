#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace wheelrepair {

/// Of a toolkit, a linker, Python, Windows, or a GPU's compute capability.
struct Version {
  unsigned major = 0;
  unsigned minor = 0;

  /// The first "X.Y" in `text`.
  static std::optional<Version> find_in(std::string_view text);

  [[nodiscard]] std::string text() const;
  auto operator<=>(const Version&) const = default;
};

}  // namespace wheelrepair
