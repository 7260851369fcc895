#pragma once

#include "wheelrepair/wheelrepair.hpp"

namespace wheelrepair {

/// The kind of a finding, and how severe it is.
struct Code {
  std::string_view name;
  Severity severity = Severity::error;

  [[nodiscard]] constexpr Code as(Severity other) const { return {name, other}; }
  /// An error, or else a warning.
  [[nodiscard]] constexpr Code error_if(bool condition) const {
    return as(condition ? Severity::error : Severity::warning);
  }
  [[nodiscard]] constexpr bool is(const Code& other) const { return name == other.name; }
};

}  // namespace wheelrepair
