// The few parts of Python's standard library that the reader knows, by their full names.
#pragma once

#include "python/values.hpp"

namespace wheelrepair::python {

class State;

struct Arguments {
  std::vector<Value> values;
  std::map<std::string, Value, std::less<>> named;
  bool is_complete = true;  ///< Else there may be any others, as with `*args`.

  [[nodiscard]] Value at(std::size_t i) const {
    return i < values.size() ? values[i] : unknown_value();
  }
};

/// Whether it, or the module of this name, is sure to be there.
bool is_known_name(const std::string& name);
/// The value of `os.name`, `sys.prefix` and the like, or else the name itself.
Value foreign_value(const std::string& name);
/// Unset if that is not known.
std::optional<bool> has_attribute(const std::string& name, const Sources& sources);

/// What a function of this name does, whoever's it is. Unset unless it is about DLLs.
std::optional<Action::Kind> action_of_call(std::string_view function);
/// Whether the file has such a call.
bool handles_dlls(std::string_view source);

/// A call of any function that is not the wheel's. A method has a name such as "<str>.lower" or
/// "<Path>.glob", and its object is the first argument.
Value call_foreign(State& state, const std::string& function, const Arguments& given);

}  // namespace wheelrepair::python
