#include "python/expression.hpp"

#include <utility>

namespace wheelrepair::python {
namespace {

/// The last of these operators that is in no bracket.
std::optional<std::size_t> find_operator(Tokens tokens,
                                         std::initializer_list<std::string_view> any) {
  std::optional<std::size_t> found;
  for (std::size_t at = 0; at < tokens.size(); at = step_over(tokens, at)) {
    if (has(any, tokens[at].text)) found = at;
  }
  return found;
}

/// Whether it may be any number of elements or arguments. A lambda takes in all that follows it.
bool is_spread(Tokens part) {
  return part[0].is("*") || find_operator(part, {"lambda"});
}

class Expression {
 public:
  Expression(State& state, Surroundings& around) : state_(state), around_(around) {}

  Value evaluate(Tokens tokens) {
    if (tokens.empty() || !state_.enter(tokens.size())) return unknown_value();
    Value value = parse(tokens);
    state_.leave();
    return value;
  }

  Value attribute(const Value& object, std::string_view name) {
    return for_alternatives(object, [&](const Item& item) { return attribute_of(item, name); });
  }

 private:
  /// From the operators that bind least to those that bind most.
  Value parse(Tokens tokens) {
    if (tokens[0].is("lambda")) return skip(tokens);
    if (tokens.size() == 1) return atom(tokens);
    if (find_operator(tokens, {"for"})) return generator(tokens);
    if (find_operator(tokens, {","})) return elements(tokens, true);
    if (const auto at = find_operator(tokens, {":"})) return operation(tokens, *at);
    if (tokens[1].is(":=")) return assign_inline(tokens);
    if (find_operator(tokens, {"else"})) return conditional(tokens);
    for (const std::string_view word : {"or", "and"}) {
      if (const auto at = find_operator(tokens, {word})) return logical(tokens, *at);
    }
    if (tokens[0].is("not")) return negated(evaluate(tokens.subspan(1)));
    auto at = find_operator(tokens, {"==", "!=", "<", "<=", ">", ">=", "in", "is"});
    if (!at) at = find_operator(tokens, {"+", "-", "|", "&", "^"});
    if (!at) at = find_operator(tokens, {"/", "%", "*"});
    return at ? operation(tokens, *at) : primary(tokens);
  }

  Value skip(Tokens tokens) {
    state_.skip(tokens);
    return unknown_value();
  }

  Value lose(const Value& value) {
    state_.escape(value);
    state_.risk();
    return unknown_value();
  }

  Value perhaps(Tokens tokens) {
    const State::Mark start = state_.mark();
    Value value = evaluate(tokens);
    state_.doubt(start);
    return value;
  }

  Value for_alternatives(const Value& value, const std::function<Value(const Item&)>& work) {
    Value result;
    for (const Item& item : value) {
      const State::Mark start = state_.mark();
      result = either(std::move(result), work(item));
      if (value.size() > 1) state_.doubt(start);
    }
    return result;
  }

  static Value negated(const Value& value) {
    const auto truth = truth_of(value);
    return truth_value(truth ? std::optional(!*truth) : std::nullopt);
  }

  Value assign_inline(Tokens tokens) {
    Value value = evaluate(tokens.subspan(2));
    Scope* scope = state_.scope;
    while (scope->kind == Scope::Kind::comprehension) scope = scope->outer;
    state_.bind(tokens[0].text, value, *scope);
    return value;
  }

  Value elements(Tokens tokens, bool is_ordered) {
    std::vector<List::Element> all;
    bool is_complete = true;
    for (const Tokens part : split_tokens(tokens, ",")) {
      if (part.empty()) continue;
      all.push_back({evaluate(part)});
      is_complete &= !is_spread(part);
    }
    Value list = state_.new_list(std::move(all), is_ordered);
    if (!is_complete) state_.escape(list);
    return list;
  }

  /// `ELEMENT for NAME in LIST [if FILTER]`
  Value comprehension(Tokens tokens, bool is_ordered) {
    const std::vector<Tokens> parts = split_tokens(tokens, "for");
    const Tokens target = split_tokens(parts[1], "in")[0];
    if (parts.size() > 2 || target.size() == parts[1].size()) return skip(tokens);
    const std::vector<Tokens> filters = split_tokens(parts[1].subspan(target.size() + 1), "if");
    const Value source = evaluate(filters[0]);
    const List* const from = exact_list(source);
    std::vector<List::Element> all;
    Scope* const outer = state_.scope;
    state_.scope = &state_.new_scope({Scope::Kind::comprehension, outer->script, outer});
    around_.for_each(source, target, [&](bool is_there) {
      const std::optional<bool> passes =
          filters.size() == 1 ? true
                              : truth_of(filters.size() == 2 ? evaluate(filters[1]) : skip(tokens));
      if (passes != false)
        all.push_back({passes ? evaluate(parts[0]) : perhaps(parts[0]), passes && is_there});
      return kGoesOn;
    });
    state_.scope = outer;
    return state_.new_list(std::move(all), is_ordered && from != nullptr && from->is_ordered);
  }

  /// Nothing says that it is ever run to its end.
  Value generator(Tokens tokens) {
    const State::Mark start = state_.mark();
    Value list = comprehension(tokens, false);
    state_.doubt(start);
    state_.escape(list);
    return list;
  }

  Value conditional(Tokens tokens) {
    const Tokens first = split_tokens(tokens, "else").front();
    const Tokens otherwise = tokens.subspan(first.size() + 1);
    const std::vector<Tokens> parts = split_tokens(first, "if");
    const auto truth = truth_of(evaluate(parts.back()));
    if (truth) return evaluate(*truth ? parts.front() : otherwise);
    const Value chosen = perhaps(parts.front());
    return either(chosen, perhaps(otherwise));
  }

  Value logical(Tokens tokens, std::size_t at) {
    const bool settles = tokens[at].is("or");
    Value left = evaluate(tokens.first(at));
    const auto truth = truth_of(left);
    if (truth) return *truth == settles ? left : evaluate(tokens.subspan(at + 1));
    const Value right = perhaps(tokens.subspan(at + 1));
    return !settles && right == truth_value(false) ? right : either(left, right);
  }

  Value operation(Tokens tokens, std::size_t at) {
    Tokens left = tokens.first(at);
    Tokens right = tokens.subspan(at + 1);
    const bool not_in = !left.empty() && left.back().is("not");
    const bool is_not = tokens[at].is("is") && !right.empty() && right[0].is("not");
    if (not_in) left = left.first(at - 1);
    if (is_not) right = right.subspan(1);
    const Value first = evaluate(left);
    // `a < b < c` is no comparison of a truth, and its end is not always evaluated.
    const bool is_chain =
        find_operator(left, {"==", "!=", "<", "<=", ">", ">=", "in", "is"}).has_value();
    const Value second = is_chain ? perhaps(right) : evaluate(right);
    const Value result =
        is_chain ? unknown_value() : operate(first, tokens[at].text, second, state_.sources);
    if (!is_exact(result)) state_.risk();
    if (result == unknown_value() && !tokens[at].is("in") && !tokens[at].is("is")) {
      state_.escape(first);
      state_.escape(second);
    }
    return not_in || is_not ? negated(result) : result;
  }

  Value f_string(const std::string& text) {
    Value result = text_value("");
    const auto add = [&](const Value& part) {
      result = combine(result, part, Item::Kind::text, std::plus<std::string>());
    };
    for (std::size_t at = 0; at < text.size();) {
      const std::size_t open = std::min(text.find('{', at), text.size());
      const std::size_t close = std::min(text.find('}', open), text.size());
      add(text_value(text.substr(at, open - at)));
      if (close < text.size()) {
        const auto inner =
            read_statements(std::string_view(text).substr(open + 1, close - open - 1));
        add(inner.empty() ? unknown_value() : evaluate(inner[0].tokens));
      }
      at = close + 1;
    }
    if (!is_exact(result)) state_.risk();
    return result;
  }

  Value brackets(Tokens tokens) {
    const Tokens content = inside(tokens);
    if (tokens[0].is("(") && !content.empty()) return evaluate(content);
    const bool is_list = !tokens[0].is("{");
    if (!state_.enter(tokens.size())) return unknown_value();
    const Value list = find_operator(content, {"for"}) ? comprehension(content, is_list)
                                                       : elements(content, is_list);
    state_.leave();
    const bool is_dict = !is_list && (content.empty() || find_operator(content, {":", "*"}));
    return is_dict ? lose(list) : list;
  }

  Value atom(Tokens tokens) {
    const Token& token = tokens[0];
    if (token.opens_bracket()) return brackets(tokens);
    if (token.kind == Token::Kind::word)
      return is_digit(token.text[0]) ? name_value(token.text)
                                     : state_.look_up(token.text, *state_.scope);
    constexpr std::size_t kLongestPath = 300;
    if (token.kind != Token::Kind::string || token.has_prefix('b')) return unknown_value();
    if (token.has_prefix('f')) return f_string(token.value());
    const std::string text =
        token.text.size() > kLongestPath ? std::string(1, kUnknown) : token.value();
    return has(text, kUnknown) ? unknown_value() : text_value(text);
  }

  Arguments arguments(Tokens brackets) {
    Arguments all;
    if (find_operator(inside(brackets), {"for"})) return {{evaluate(inside(brackets))}};
    for (const Tokens part : split_tokens(inside(brackets), ",")) {
      if (part.empty()) continue;
      const bool is_named = part.size() > 2 && part[1].is("=");
      const Value value = evaluate(part.subspan(is_named ? 2 : 0));
      all.is_complete &= !is_spread(part);
      if (is_named) {
        all.named.emplace(part[0].text, value);
      } else {
        all.values.push_back(all.is_complete ? value : lose(value));
      }
    }
    return all;
  }

  Value attribute_of(const Item& item, std::string_view name) {
    if (item.kind == Item::Kind::module) return around_.attribute_of_module(item.text, name);
    if (item.kind == Item::Kind::spec && name == "origin") return text_value(item.text);
    if (item.kind == Item::Kind::path && (name == "parent" || name == "name"))
      return call_foreign(state_, "<Path>." + std::string(name), {{{item}}});
    if (item.kind == Item::Kind::path && name == "parents") {
      std::vector<List::Element> all;
      for (std::string up = normal_path(item.text + "/.."); !has(up, kUnknown);
           up = normal_path(up.append("/..")))
        all.push_back({{{Item::Kind::path, up}}});
      return state_.new_list(std::move(all));
    }
    const bool is_foreign = item.kind == Item::Kind::name && !has(item.text, kUnknown);
    const std::string full =
        (is_foreign ? item.text : lose({item})[0].text) + '.' + std::string(name);
    if (has_attribute(full, state_.sources) != true) state_.risk();
    if ((item.text == "ctypes.cdll" || item.text == "ctypes.windll") && !is_known_name(full))
      state_.record({.kind = Action::Kind::opens, .is_sure = true}, text_value(name));
    return foreign_value(full);
  }

  /// `getattr` and `hasattr`.
  Value ask_for_attribute(bool wants_value, const Arguments& given) {
    const Value object = given.at(0);
    const auto name = exact_text(given.at(1));
    const bool is_foreign = name && is_exact(object) && object[0].kind == Item::Kind::name;
    const auto is_there =
        is_foreign ? has_attribute(object[0].text + '.' + *name, state_.sources) : std::nullopt;
    if (!is_there) state_.risk();
    if (!wants_value) return truth_value(is_there);
    if (is_there == false && given.values.size() > 2) return given.at(2);
    if (!name) state_.skip({});
    const Value value = name ? attribute(object, *name) : lose(object);
    return is_there == true ? value : either(value, given.at(2));
  }

  Value import_by_name(const Arguments& given) {
    const auto name = exact_text(given.at(0));
    const auto package =
        exact_text(given.named.contains("package") ? given.named.at("package") : given.at(1));
    if (name && (package || !name->starts_with('.')))
      return around_.import_module(*name, package.value_or(""));
    state_.add({.kind = Action::Kind::imports, .path = "*"});
    return skip({});
  }

  /// torch finds its folder by that of its module.
  Value find_spec(const Arguments& given) {
    const std::string path = replace_all(exact_text(given.at(0)).value_or("/"), ".", "/");
    const auto file = state_.modules.file_of(path);
    if (!file) return lose(given.at(0));
    if (has(path, '/')) around_.import_module(replace_all(folder_of(path), "/", "."), "");
    return {{Item::Kind::spec, in_folder(kSiteTop, *file)}};
  }

  Value call(const Item& function, const Arguments& given) {
    if (function.kind == Item::Kind::function) return around_.call(function, given);
    const std::string name = function.kind == Item::Kind::name ? function.text : "";
    if (name == "builtins.getattr" || name == "builtins.hasattr")
      return ask_for_attribute(name == "builtins.getattr", given);
    if (name == "importlib.import_module") return import_by_name(given);
    if (name == "importlib.util.find_spec") return find_spec(given);
    if (name == "builtins.__import__")
      return lose(import_by_name(given.values.size() == 1 ? given : Arguments()));
    if (name == "builtins.exec" || name == "builtins.eval") state_.give_up();
    if (name == "builtins.globals" || name == "builtins.vars" || name == "builtins.locals") {
      state_.has_lost_track = true;
      for (Scope* scope = state_.scope; scope != nullptr; scope = scope->outer)
        scope->is_lost |=
            given.values.empty() && (scope == state_.scope || name.ends_with("globals"));
    }

    return call_foreign(state_, name, given);
  }

  Value method(const Value& object, std::string_view name, Tokens brackets) {
    const auto type_of = [](const Item& item) -> std::string {
      if (item.kind == Item::Kind::list) return "<list>.";
      return item.kind == Item::Kind::text   ? "<str>."
             : item.kind == Item::Kind::path ? "<Path>."
                                             : "";
    };
    const Arguments given = arguments(brackets);
    return for_alternatives(object, [&](const Item& item) {
      if (type_of(item).empty())
        return for_alternatives(attribute_of(item, name),
                                [&](const Item& f) { return call(f, given); });
      Arguments with_object = given;
      with_object.values.insert(with_object.values.begin(), {item});
      return call_foreign(state_, type_of(item) + std::string(name), with_object);
    });
  }

  Value subscript(const Value& object, Tokens brackets) {
    const Tokens content = inside(brackets);
    if (object == name_value("sys.version_info") && !content.empty()) {
      if (content.size() == 1 && (content[0].is("0") || content[0].is("1")))
        return attribute(object, content[0].is("0") ? "major" : "minor");
      if (content.size() == 2 && content[0].is(":") && content[1].is("2")) return object;
    }
    const Value index = evaluate(content);
    if (object == name_value("os.environ")) return call_foreign(state_, "os.getenv", {});
    if (object == name_value("ctypes.cdll") || object == name_value("ctypes.windll"))
      state_.record({.kind = Action::Kind::opens}, index);
    if (const auto name = exact_text(index); name && object == name_value("ctypes.windll.kernel32"))
      return attribute(object, *name);
    const List* const list = exact_list(object);
    const auto number = is_exact(index) && index[0].kind == Item::Kind::name
                            ? parse_number(index[0].text)
                            : std::nullopt;
    if (list != nullptr && number && *number < list->elements.size() && list->is_exact())
      return list->elements[*number].value;
    state_.escape(index);
    return either(any_element(object), lose(object));
  }

  /// An atom, and the attributes, calls and subscripts after it.
  Value primary(Tokens tokens) {
    std::size_t at = step_over(tokens, 0);
    Value value = atom(tokens.first(at));
    while (at < tokens.size()) {
      const bool is_attribute = tokens[at].is(".") && at + 1 < tokens.size();
      const bool is_method = is_attribute && at + 2 < tokens.size() && tokens[at + 2].is("(");
      const std::size_t start = at + (is_method ? 2 : is_attribute ? 1 : 0);
      const Tokens part = tokens.subspan(start, step_over(tokens, start) - start);
      if (is_method) {
        value = method(value, tokens[at + 1].text, part);
      } else if (is_attribute) {
        value = attribute(value, part[0].text);
      } else if (part[0].is("(")) {
        const Arguments given = arguments(part);
        value = for_alternatives(value, [&](const Item& item) { return call(item, given); });
      } else if (part[0].is("[")) {
        value = subscript(value, part);
      } else if (part[0].kind == Token::Kind::string) {
        value = operate(value, "+", atom(part), state_.sources);
      } else {
        return skip(tokens);
      }
      at = start + part.size();
    }
    return value;
  }

  State& state_;
  Surroundings& around_;
};

}  // namespace

Value evaluate(Tokens tokens, State& state, Surroundings& surroundings) {
  return Expression(state, surroundings).evaluate(tokens);
}

Value attribute(const Value& object, std::string_view name, State& state,
                Surroundings& surroundings) {
  return Expression(state, surroundings).attribute(object, name);
}

}  // namespace wheelrepair::python
