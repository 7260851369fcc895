#include "python/statements.hpp"

#include <utility>

namespace wheelrepair::python {
namespace {

bool starts_with_any(const Statement& statement, std::initializer_list<std::string_view> words) {
  return has(words, statement.tokens[0].text);
}

/// With their defaults. `head` is that of a `def`.
std::vector<Tokens> parameters_of(Tokens head) {
  const auto open =
      static_cast<std::size_t>(std::ranges::find(head, "(", &Token::text) - head.begin());
  if (open == head.size()) return {};
  std::vector<Tokens> all =
      split_tokens(inside(head.subspan(open, step_over(head, open) - open)), ",");
  std::erase_if(all, [](Tokens one) { return one.empty() || one[0].is("/"); });
  return all;
}

/// A call of such a function does not run it.
bool is_lazy(const Script& script, std::size_t head) {
  const auto body = std::span(script.statements).subspan(head, script.statements[head].end - head);
  return body[0].tokens[0].is("async") || std::ranges::any_of(body, [](const Statement& one) {
           return std::ranges::find(one.tokens, "yield", &Token::text) != one.tokens.end();
         });
}

}  // namespace

Exits Statements::run_in(Scope& scope) {
  Scope* const outer = std::exchange(state_.scope, &scope);
  const std::size_t line = state_.line;
  const Exits exits = run_block(scope.first, scope.end);
  state_.scope = outer;
  state_.line = line;
  return exits;
}

Exits Statements::run_block(std::size_t first, std::size_t end) {
  if (!state_.enter(0)) {
    result_ = either(std::move(result_), unknown_value());
    return kGoesOn | kReturns;
  }
  Exits exits = kGoesOn;
  std::optional<State::Mark> may_have_left;
  bool is_decorated = false;
  for (std::size_t at = first; at < end && (exits & kGoesOn) != 0;) {
    Clauses clauses;
    do {
      clauses.push_back(std::exchange(at, statement(at).end));
    } while (at < end && starts_with_any(statement(at), {"elif", "else", "except", "finally"}));
    exits = (exits & ~kGoesOn) | run_statement(clauses, is_decorated);
    is_decorated = statement(clauses[0]).tokens[0].is("@");
    if (exits != kGoesOn && !may_have_left) may_have_left = state_.mark();
  }
  if (may_have_left) state_.doubt(*may_have_left);
  state_.leave();
  return exits;
}

Exits Statements::run_body(std::size_t head, bool is_sure) {
  const State::Mark start = state_.mark();
  const Exits exits = run_block(head + 1, statement(head).end);
  if (!is_sure) state_.doubt(start);
  return exits;
}

Exits Statements::run_statement(const Clauses& clauses, bool is_decorated) {
  const std::size_t at = clauses[0];
  const Statement& head = statement(at);
  const Tokens tokens = head.tokens;
  for (const std::size_t clause : clauses) come_to(statement(clause));
  state_.line = head.line;
  if (tokens[0].is("if")) return run_if(clauses);
  if (starts_with_any(head, {"for", "while"})) return run_loop(clauses);
  if (tokens[0].is("try")) return run_try(clauses);
  if (tokens[0].is("with")) return run_with(at);
  if (tokens.size() > 1 && (starts_with_any(head, {"def", "class"}) || tokens[1].is("def"))) {
    define(at, is_decorated);
    return kGoesOn;
  }
  if (head.end == at + 1 && clauses.size() == 1 && tokens[0].kind != Token::Kind::unread)
    return run_simple(tokens);
  state_.give_up();  // `match`, say.
  result_ = either(std::move(result_), unknown_value());
  return kGoesOn | kContinues | kBreaks | kReturns;
}

Exits Statements::run_if(const Clauses& clauses) {
  Exits exits = 0;
  std::optional<State::Mark> may_have_chosen;
  std::optional<bool> truth;
  for (std::size_t i = 0; i < clauses.size() && truth != true; ++i) {
    const Tokens head = statement(clauses[i]).tokens;
    state_.line = statement(clauses[i]).line;
    truth = head[0].is("else") ? true : truth_of(value_of(head.subspan(1)));
    if (!truth && !may_have_chosen) may_have_chosen = state_.mark();
    if (truth != false) exits |= run_body(clauses[i], !may_have_chosen);
  }
  if (may_have_chosen) state_.doubt(*may_have_chosen);
  return truth == true ? exits : exits | kGoesOn;
}

Exits Statements::for_each(const Value& list, Tokens target, const LoopBody& body) {
  const auto any_rounds = [&] {
    return state_.repeat([&] {
      assign(target, any_element(list));
      return body(false);
    });
  };
  List* const known = exact_list(list);
  if (known == nullptr || known->is_lost) state_.risk();
  // Without an order, any rounds may come before each.
  const bool is_ordered = known != nullptr && known->is_ordered;
  Exits exits = is_ordered ? kGoesOn : any_rounds();
  std::optional<State::Mark> may_have_left;
  for (std::size_t i = 0; known != nullptr && i < known->elements.size(); ++i) {
    if ((exits & (kBreaks | kReturns)) != 0 && !may_have_left) may_have_left = state_.mark();
    const List::Element element = known->elements[i];
    if (!is_ordered && !element.is_sure && element.value == unknown_value()) continue;
    const State::Mark start = state_.mark();
    assign(target, element.value);
    const Exits round = body(element.is_sure);
    if (!element.is_sure) state_.doubt(start);
    if (!is_ordered) state_.doubt_changes(start);
    exits |= round;
    if (!is_ordered || !element.is_sure || (round & (kGoesOn | kContinues)) != 0) continue;
    exits &= ~kGoesOn;
    break;
  }
  if (known != nullptr) known->use();
  if (is_ordered && !known->is_ordered) exits |= any_rounds();
  if (may_have_left) state_.doubt(*may_have_left);
  return exits;
}

Exits Statements::run_loop(const Clauses& clauses) {
  const Tokens head = Tokens(statement(clauses[0]).tokens).subspan(1);
  const Tokens target = split_tokens(head, "in")[0];
  Exits exits = 0;
  if (statement(clauses[0]).tokens[0].is("for") && target.size() < head.size()) {
    exits = for_each(value_of(head.subspan(target.size() + 1)), target,
                     [&](bool) { return run_body(clauses[0]); });
  } else {
    exits = state_.repeat(
        [&] { return truth_of(value_of(head)) == false ? kGoesOn : run_body(clauses[0]); });
  }
  const Exits after = (exits & kReturns) | ((exits & kBreaks) != 0 ? kGoesOn : 0);
  if ((exits & kGoesOn) == 0) return after;
  return after | (clauses.size() > 1 ? run_body(clauses[1], after == 0) : kGoesOn);
}

Exits Statements::run_try(const Clauses& clauses) {
  const State::Mark start = state_.mark();
  const Exits body = run_body(clauses[0]);
  const State::Mark end = state_.mark();
  const bool may_raise = state_.had_risk(start);
  if (may_raise) state_.doubt_changes(start);
  Exits handled = 0;
  Exits exits = body;
  for (const std::size_t at : std::span(clauses).subspan(1)) {
    const Tokens head = statement(at).tokens;
    if (head[0].is("except") && may_raise) {
      if (head.size() > 2 && head[head.size() - 2].is("as")) assign(head.last(1), unknown_value());
      handled |= run_body(at, false);
    } else if (head[0].is("else") && (body & kGoesOn) != 0) {
      exits = (body & ~kGoesOn) | run_body(at, body == kGoesOn && handled == 0);
    } else if (head[0].is("finally")) {
      const State::Mark last = state_.mark();
      if (state_.had_risk(start)) state_.doubt_changes(start);
      const Exits leaves = run_body(at) & ~kGoesOn;
      if (leaves != 0) state_.catch_exceptions(start, last);  // Its `return` ends an exception.
      exits |= leaves;
    }
  }
  if (handled != 0) state_.catch_exceptions(start, end);
  return exits | handled;
}

Exits Statements::run_with(std::size_t head) {
  Value managers;
  std::optional<State::Mark> start;  // From here on, one of them may suppress an exception.
  for (const Tokens part : split_tokens(Tokens(statement(head).tokens).subspan(1), ",")) {
    const std::vector<Tokens> sides = split_tokens(part, "as");
    const Value manager = value_of(sides[0]);
    append(managers, manager);
    if (sides.size() == 2) assign(sides[1], either(manager, unknown_value()));
    if (start || (manager.size() == 1 && manager[0].kind == Item::Kind::handle)) continue;
    state_.risk();
    start = state_.mark();
  }
  const Exits exits = run_body(head);
  state_.escape(managers);
  if (!start || !state_.had_risk(*start)) return exits;
  state_.doubt_changes(*start);
  state_.catch_exceptions(*start, state_.mark());
  return exits | kGoesOn;
}

void Statements::define(std::size_t head, bool is_decorated) {
  const Tokens tokens = statement(head).tokens;
  Scope* outer = state_.scope;
  while (outer->kind == Scope::Kind::class_body) outer = outer->outer;
  Value value = unknown_value();
  if (tokens[0].is("class")) {
    if (tokens.size() > 2) state_.skip(tokens.subspan(2));
    run_in(state_.new_scope(
        {Scope::Kind::class_body, outer->script, outer, head + 1, statement(head).end}));
  } else {
    Function function{outer, head};
    for (const Tokens parameter : parameters_of(tokens)) {
      const std::vector<Tokens> sides = split_tokens(parameter, "=");
      if (sides.size() > 1)
        state_.escape(function.defaults[parameter[0].text] = value_of(sides[1]));
    }
    value = {{Item::Kind::function, std::to_string(functions_.size())}};
    functions_.push_back(std::move(function));
  }
  if (is_decorated) {
    state_.escape(value);
    value = either(value, unknown_value());
  }
  state_.bind(tokens[tokens[0].is("async") && tokens.size() > 2 ? 2 : 1].text, value,
              *state_.scope);
}

Value Statements::call(const Item& function, const Arguments& arguments) {
  Function& called = functions_[parse_number(function.text).value_or(0)];
  const Script& script = *called.scope->script;
  const std::size_t most_runs = script.handles_dlls ? 64 : 4;
  if (!called.is_running && called.runs++ < most_runs && !is_lazy(script, called.statement))
    return run_function(called, arguments);
  state_.escape({function});
  return call_foreign(state_, "", arguments);
}

Value Statements::run_function(Function& function, const Arguments& arguments) {
  const Script& script = *function.scope->script;
  const Statement& head = script.statements[function.statement];
  Scope& scope = state_.new_scope(
      {Scope::Kind::function, &script, function.scope, function.statement + 1, head.end});
  Arguments left = arguments;
  bool is_by_position = true;
  for (const Tokens parameter : parameters_of(head.tokens)) {
    const std::string_view name = parameter[0].is("*") ? parameter.back().text : parameter[0].text;
    is_by_position &= !parameter[0].is("*");
    Value value = unknown_value();
    if (const auto named = left.named.find(name); named != left.named.end()) {
      value = left.named.extract(named).mapped();
    } else if (is_by_position && !left.values.empty()) {
      value = left.values.front();
      left.values.erase(left.values.begin());
    } else if (function.defaults.contains(name)) {
      value = either(function.defaults.at(name), left.is_complete ? Value() : value);
    } else {
      state_.risk();
    }
    state_.bind(name, value, scope);
  }
  if (!left.values.empty() || !left.named.empty()) call_foreign(state_, "", left);
  Value outer_result = std::exchange(result_, {});
  function.is_running = true;
  if ((run_in(scope) & kGoesOn) != 0) result_ = either(std::move(result_), name_value("None"));
  function.is_running = false;
  const Value result = std::exchange(result_, std::move(outer_result));
  return result.empty() ? unknown_value() : result;
}

Exits Statements::run_simple(Tokens tokens) {
  const Token& first = tokens[0];
  const Tokens rest = tokens.subspan(1);
  if (first.is("continue")) return kContinues;
  if (first.is("break")) return kBreaks;
  if (first.is("return")) {
    const Value value = rest.empty() ? name_value("None") : value_of(rest);
    result_ = either(std::move(result_), value);
    return kReturns;
  }
  if (first.is("import") || first.is("from")) {
    run_import(tokens);
  } else if (first.is("del")) {
    for (const Tokens target : split_tokens(rest, ",")) assign(target, {});
  } else if (first.is("raise") || first.is("assert") || first.is("@") || first.is("yield")) {
    const State::Mark start = state_.mark();
    state_.escape(value_of(split_tokens(rest, "from")[0]));
    state_.doubt(start);
    state_.risk();
  } else if (!first.is("pass") && !first.is("global") && !first.is("nonlocal")) {
    run_assignment(tokens);
  }
  return first.is("raise") ? 0 : kGoesOn;
}

void Statements::run_assignment(Tokens tokens) {
  for (const std::string_view symbol : {"+=", "/=", "-=", "*=", "%=", "|=", "&="}) {
    const std::vector<Tokens> sides = split_tokens(tokens, symbol);
    if (sides.size() != 2) continue;
    const Value old = value_of(sides[0]);
    const Value more = value_of(sides[1]);
    const Value result = operate(old, symbol.substr(0, 1), more, state_.sources);
    if (!is_exact(result)) call_foreign(state_, "", {{old, more}});
    return assign(sides[0], result);
  }
  const std::vector<Tokens> sides = split_tokens(tokens, "=");
  const Value value = value_of(sides.back());
  for (const Tokens target : std::span(sides).first(sides.size() - 1)) assign(target, value);
}

void Statements::assign(Tokens target, const Value& value) {
  if (target.empty() || !state_.enter(target.size())) return;
  std::vector<Tokens> parts = split_tokens(target, ",");
  const bool is_enclosed = target[0].opens_bracket() && step_over(target, 0) == target.size();
  if (target.size() == 1 || target[1].is(":")) {
    if (value.empty()) value_of(target);  // `del` raises for a name that is not bound.
    state_.bind(target[0].text, value, *state_.scope);
  } else if (parts.size() > 1 || is_enclosed || target[0].is("*")) {
    if (parts.size() == 1)
      parts = split_tokens(is_enclosed ? inside(target) : target.subspan(1), ",");
    const List* const list = exact_list(value);
    const bool fits = list != nullptr && list->is_exact() && parts.size() > 1 &&
                      list->elements.size() == parts.size();
    if (!fits) call_foreign(state_, "", {{value}});
    for (std::size_t i = 0; i < parts.size(); ++i)
      assign(parts[i], fits ? Value(list->elements[i].value) : unknown_value());
  } else {
    store(target, value);
  }
  state_.leave();
}

/// Into an attribute or an element.
void Statements::store(Tokens target, const Value& value) {
  std::size_t last = 0;
  for (std::size_t at = 0; at < target.size(); at = step_over(target, at)) {
    if (target[at].is(".") || target[at].is("[")) last = at;
  }
  const Value object = value_of(target.first(last));
  const Value key =
      last > 0 && target[last].is("[") ? value_of(inside(target.subspan(last))) : Value();
  if (object == name_value("os.environ") && iequals(exact_text(key).value_or("PATH"), "PATH")) {
    // Before Python 3.8, that is how a folder is registered.
    const bool is_old = state_.sources.newest_python < Version{3, 8};
    for (const Item& item : value) {
      for (const std::string& folder : split(item.as_text(), ";")) {
        state_.record({.kind = is_old ? Action::Kind::registers : Action::Kind::puts_on_path,
                       .is_sure = value.size() == 1 && is_exact(key),
                       .is_caught = true},
                      text_value(folder));
      }
    }
  }
  for (const Item& item : object) {
    if (item.kind == Item::Kind::module) spoil_attribute(item.text, target.back().text);
  }
  call_foreign(state_, "", {{object, value}});
}

}  // namespace wheelrepair::python
