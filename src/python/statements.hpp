// Follows statements as Python would, but takes both ways where a condition is not known.
#pragma once

#include "python/expression.hpp"

namespace wheelrepair::python {

/// It leaves imports to the class that derives from it.
class Statements : public Surroundings {
 public:
  explicit Statements(const Sources& sources) : state_(sources) {}

  Value call(const Item& function, const Arguments& arguments) override;
  Exits for_each(const Value& list, Tokens target, const LoopBody& body) override;

 protected:
  struct Function {
    Scope* scope = nullptr;
    std::size_t statement = 0;
    std::map<std::string_view, Value> defaults;
    std::size_t runs = 0;
    bool is_running = false;
  };

  virtual void run_import(Tokens tokens) = 0;
  /// Other code has given a module's variable a value.
  virtual void spoil_attribute(const std::string& path, std::string_view name) = 0;
  /// Before each statement.
  virtual void come_to(const Statement& statement) = 0;
  /// With `scope` as the current one.
  Exits run_in(Scope& scope);
  Value run_function(Function& function, const Arguments& arguments);

  State state_;
  std::deque<Function> functions_;

 private:
  /// A statement, and each `elif`, `else`, `except` and `finally` that belongs to it.
  using Clauses = std::vector<std::size_t>;

  [[nodiscard]] const Statement& statement(std::size_t at) const {
    return state_.scope->script->statements[at];
  }
  Value value_of(Tokens tokens) { return evaluate(tokens, state_, *this); }
  Exits run_block(std::size_t first, std::size_t end);
  Exits run_body(std::size_t head, bool is_sure = true);
  Exits run_statement(const Clauses& clauses, bool is_decorated);
  Exits run_if(const Clauses& clauses);
  Exits run_loop(const Clauses& clauses);
  Exits run_try(const Clauses& clauses);
  Exits run_with(std::size_t head);
  void define(std::size_t head, bool is_decorated);
  Exits run_simple(Tokens tokens);
  void run_assignment(Tokens tokens);
  void assign(Tokens target, const Value& value);
  void store(Tokens target, const Value& value);

  Value result_;  ///< What the current function may return.
};

}  // namespace wheelrepair::python
