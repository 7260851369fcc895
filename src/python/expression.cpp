#include "python/expression.hpp"

namespace wheelrepair::python {
namespace {

bool opens_bracket(const Token& token) {
  return token.is("(") || token.is("[") || token.is("{");
}

/// The index after the token at `at`, or after the bracket that it opens.
std::size_t step_over(Tokens tokens, std::size_t at) {
  std::size_t depth = 0;
  do {
    const Token& token = tokens[at++];
    if (opens_bracket(token)) ++depth;
    if (depth > 0 && (token.is(")") || token.is("]") || token.is("}"))) --depth;
  } while (depth > 0 && at < tokens.size());
  return at;
}

/// The last of these operators that is in no bracket.
std::optional<std::size_t> find_operator(Tokens tokens,
                                         std::initializer_list<std::string_view> any) {
  std::optional<std::size_t> found;
  for (std::size_t at = 0; at < tokens.size(); at = step_over(tokens, at)) {
    if (has(any, tokens[at].text)) found = at;
  }
  return found;
}

class Expression {
 public:
  explicit Expression(Surroundings& around) : around_(around) {}

  /// From the operators that bind least to those that bind most.
  Value evaluate(Tokens tokens) {
    if (tokens.empty()) return {};
    if (tokens.size() == 1 || tokens[0].is("lambda")) return atom(tokens.first(1));
    if (find_operator(tokens, {"for"})) return comprehension(tokens);
    if (find_operator(tokens, {","})) return elements(tokens);
    if (find_operator(tokens, {"else"})) return conditional(tokens);
    if (const auto at = find_operator(tokens, {":="}); at == 1) {
      const Value value = around_.evaluate(tokens.subspan(2));
      around_.bind(tokens[0].text, value);
      return value;
    }
    for (const std::string_view word : {"or", "and"}) {
      if (const auto at = find_operator(tokens, {word})) return logical(tokens, *at);
    }
    if (tokens[0].is("not")) return negated(around_.evaluate(tokens.subspan(1)));
    auto at = find_operator(tokens, {"==", "!=", "<", "<=", ">", ">=", "in", "is"});
    if (!at) at = find_operator(tokens, {"+", "-", "|", "&", "^"});
    if (!at) at = find_operator(tokens, {"/", "%", "*"});
    return at ? operation(tokens, *at) : primary(tokens);
  }

 private:
  static Value negated(const Value& value) {
    const auto truth = truth_of(value);
    return truth_value(truth ? std::optional(!*truth) : std::nullopt);
  }

  Value elements(Tokens tokens) {
    Value all;
    for (const Tokens part : split_tokens(tokens, ",")) add_items(all, around_.evaluate(part));
    return all;
  }

  /// `ELEMENT for NAME in LIST [if FILTER]`. A filter makes each element a possible one.
  Value comprehension(Tokens tokens) {
    const std::vector<Tokens> parts = split_tokens(tokens, "for");
    bool is_filtered = false;
    for (const Tokens loop : std::span(parts).subspan(1)) {
      if (loop.size() < 3 || !loop[1].is("in")) return unknown_value();
      const std::vector<Tokens> filters = split_tokens(loop.subspan(2), "if");
      around_.bind(loop[0].text, around_.evaluate(filters[0]));
      is_filtered |= filters.size() > 1;
    }
    return is_filtered ? either(around_.perhaps(parts[0]), {}) : around_.evaluate(parts[0]);
  }

  Value conditional(Tokens tokens) {
    const Tokens first = split_tokens(tokens, "else").front();
    const Tokens otherwise = tokens.subspan(first.size() + 1);
    const std::vector<Tokens> parts = split_tokens(first, "if");
    const auto truth = truth_of(around_.evaluate(parts.back()));
    if (truth) return around_.evaluate(*truth ? parts.front() : otherwise);
    const Value chosen = around_.perhaps(parts.front());
    return either(chosen, around_.perhaps(otherwise));
  }

  Value logical(Tokens tokens, std::size_t at) {
    const bool settles = tokens[at].is("or");
    Value left = around_.evaluate(tokens.first(at));
    const auto truth = truth_of(left);
    if (truth) return *truth == settles ? left : around_.evaluate(tokens.subspan(at + 1));
    const Value right = around_.perhaps(tokens.subspan(at + 1));
    return right == truth_value(settles) ? right : either(left, right);
  }

  Value operation(Tokens tokens, std::size_t at) {
    Tokens left = tokens.first(at);
    Tokens right = tokens.subspan(at + 1);
    if (left.empty()) return around_.evaluate(right);  // As in `*parts`.
    const bool not_in = left.back().is("not");
    const bool is_not = !right.empty() && right[0].is("not");
    if (not_in) left = left.first(at - 1);
    if (is_not) right = right.subspan(1);
    const Value first = around_.evaluate(left);
    const Value result =
        operate(first, tokens[at].text, around_.evaluate(right), around_.sources());
    return not_in || is_not ? negated(result) : result;
  }

  Value f_string(const std::string& text) {
    Value result = text_value("");
    for (std::size_t at = 0; at < text.size();) {
      const std::size_t open = std::min(text.find('{', at), text.size());
      const std::size_t close = std::min(text.find('}', open), text.size());
      result = operate(result, "+", text_value(text.substr(at, open - at)), around_.sources());
      if (close < text.size()) {
        const auto inner =
            read_statements(std::string_view(text).substr(open + 1, close - open - 1));
        const Value part = inner.empty() ? unknown_value() : around_.evaluate(inner[0].tokens);
        result =
            call_known("format", {operate(result, "+", text_value("{}"), around_.sources()), part},
                       around_.sources());
      }
      at = close + 1;
    }
    return result;
  }

  Value atom(Tokens tokens) {
    const Token& token = tokens[0];
    if (opens_bracket(token)) return around_.evaluate(inside(tokens));
    if (token.kind == Token::Kind::symbol || token.is("lambda")) return unknown_value();
    if (token.kind == Token::Kind::word)
      return is_digit(token.text[0]) ? text_value(std::string(token.text))
                                     : around_.look_up(token.text);
    constexpr std::size_t kLongestPath = 300;
    if (token.text.size() > kLongestPath) return unknown_value();
    return token.is_f_string() ? f_string(token.value()) : text_value(token.value());
  }

  static Tokens inside(Tokens brackets) {
    return brackets.size() < 2 ? Tokens() : brackets.subspan(1, brackets.size() - 2);
  }

  /// Keyword arguments count by their position.
  std::vector<Value> arguments(Tokens brackets) {
    std::vector<Value> values;
    for (const Tokens part : split_tokens(inside(brackets), ",")) {
      if (!part.empty())
        values.push_back(
            around_.evaluate(part.size() > 2 && part[1].is("=") ? part.subspan(2) : part));
    }
    return values;
  }

  Value method(Tokens object, const Value& value, std::string_view name, Tokens brackets) {
    std::vector<Value> values = arguments(brackets);
    const bool adds = has(Strings{"append", "add", "extend", "update", "insert"}, name);
    if (adds && object.size() == 1 && !values.empty()) {
      Value list = value;
      add_items(list, values.back());
      around_.bind(object[0].text, list);
      return {};
    }
    const Value function = around_.attribute(value, name);
    if (!value.empty() && value[0].kind == Item::Kind::text && value != unknown_value()) {
      values.insert(values.begin(), value);
      return call_known(name, values, around_.sources());
    }
    return around_.call(function, values);
  }

  Value subscript(Tokens object, Value value, Tokens brackets) {
    const auto index = exact_text(around_.evaluate(inside(brackets)));
    if (object.back().is("parents")) {
      const std::uint64_t steps =
          std::min<std::uint64_t>(parse_number(index.value_or("")).value_or(99), 20);
      for (std::uint64_t i = 0; i < steps; ++i)
        value = call_known("parent", {value}, around_.sources());
      return value;
    }
    if (value == name_value("sys.version_info") && brackets.size() > 3) return value;
    const bool is_path = value.size() == 1 && value[0].text.starts_with('<');
    if (is_path && (index == "0" || value == constant("os.environ"))) return value;
    return value.size() > 1 && index ? either(value, {}) : unknown_value();
  }

  /// An atom, and the attributes, calls and subscripts after it.
  Value primary(Tokens tokens) {
    std::size_t at = step_over(tokens, 0);
    Value value = atom(tokens.first(at));
    while (at < tokens.size()) {
      const Tokens before = tokens.first(at);
      const bool is_attribute = tokens[at].is(".") && at + 1 < tokens.size();
      const bool is_method = is_attribute && at + 2 < tokens.size() && tokens[at + 2].is("(");
      const std::size_t start = at + (is_method ? 2 : is_attribute ? 1 : 0);
      const Tokens part = tokens.subspan(start, step_over(tokens, start) - start);
      if (is_method) {
        value = method(before, value, tokens[at + 1].text, part);
      } else if (is_attribute) {
        value = around_.attribute(value, part[0].text);
      } else if (part[0].is("(")) {
        value = around_.call(value, arguments(part));
      } else if (part[0].is("[")) {
        value = subscript(before, value, part);
      } else {
        value = part[0].kind == Token::Kind::string
                    ? operate(value, "+", atom(part), around_.sources())
                    : unknown_value();
      }
      at = start + part.size();
    }
    return value;
  }

  Surroundings& around_;
};

}  // namespace

Value evaluate_expression(Tokens tokens, Surroundings& surroundings) {
  return Expression(surroundings).evaluate(tokens);
}

std::vector<Tokens> split_tokens(Tokens tokens, std::string_view separator) {
  std::vector<Tokens> parts;
  std::size_t start = 0;
  for (std::size_t at = 0; at < tokens.size(); at = step_over(tokens, at)) {
    if (!tokens[at].is(separator)) continue;
    parts.push_back(tokens.subspan(start, at - start));
    start = at + 1;
  }
  parts.push_back(tokens.subspan(start));
  return parts;
}

}  // namespace wheelrepair::python
