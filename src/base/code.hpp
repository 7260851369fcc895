#pragma once

#include "wheelrepair/wheelrepair.hpp"

namespace wheelrepair {

/// The kind of a finding, and how severe it is.
struct Code {
  std::string_view name;
  Severity severity = Severity::error;
  /// No DLL mends it, and the wheel may still be of use, so it does not stop a repair.
  bool is_beyond_repair = false;

  [[nodiscard]] constexpr Code as(Severity other) const { return {name, other, is_beyond_repair}; }
  [[nodiscard]] constexpr Code beyond_repair() const { return {name, severity, true}; }
  /// An error, or else a warning.
  [[nodiscard]] constexpr Code error_if(bool condition) const {
    return as(condition ? Severity::error : Severity::warning);
  }
  [[nodiscard]] constexpr bool is(const Code& other) const { return name == other.name; }
};

}  // namespace wheelrepair
