// Evaluates an expression while it parses it. What it does not understand is an unknown value.
#pragma once

#include "python/library.hpp"
#include "python/state.hpp"

namespace wheelrepair::python {

using LoopBody = std::function<Exits(bool)>;

/// What an expression needs of the statements around it.
class Surroundings {
 public:
  Surroundings() = default;
  Surroundings(const Surroundings&) = delete;
  Surroundings& operator=(const Surroundings&) = delete;
  virtual ~Surroundings() = default;

  virtual Value call(const Item& function, const Arguments& arguments) = 0;
  virtual Value attribute_of_module(const std::string& path, std::string_view name) = 0;
  /// By a name such as "a.b", or ".b" in the package "a".
  virtual Value import_module(std::string_view name, std::string_view package) = 0;
  /// `body` is told whether its element is sure to be there.
  virtual Exits for_each(const Value& list, Tokens target, const LoopBody& body) = 0;
};

/// Never empty.
Value evaluate(Tokens tokens, State& state, Surroundings& surroundings);
Value attribute(const Value& object, std::string_view name, State& state,
                Surroundings& surroundings);

}  // namespace wheelrepair::python
