#include "python/tokens.hpp"

#include <array>
#include <functional>
#include <utility>

#include "base/find_byte.hpp"

namespace wheelrepair::python {
namespace {

bool is_in_word(char c) {
  return is_word_char(c) || static_cast<unsigned char>(c) >= 0x80;
}

bool starts_block(const Token& first) {
  constexpr std::array<std::string_view, 12> kKeywords = {"if",      "elif", "else",  "for",
                                                          "while",   "try",  "with",  "except",
                                                          "finally", "def",  "class", "async"};
  return has(kKeywords, first.text);
}

class Tokenizer {
 public:
  explicit Tokenizer(std::string_view source) : rest_(without_bom(source)) {}

  /// Keeps nothing, so a file of any size takes no memory.
  bool any_token(const std::function<bool(const Token&)>& is_wanted) {
    while (!rest_.empty()) {
      step();
      if (std::ranges::any_of(current_.tokens, is_wanted)) return true;
      current_.tokens.clear();
    }
    return false;
  }

  std::vector<Statement> run() {
    constexpr std::size_t kMostSteps = 500'000;
    start_line();
    for (std::size_t steps = 0; !rest_.empty() && steps < kMostSteps; ++steps) step();
    end_statement();
    close_blocks(0);
    if (!rest_.empty()) leave_unread();
    return std::move(statements_);
  }

 private:
  /// With the last statement, which may be incomplete.
  void leave_unread() {
    std::size_t last = 0;
    for (std::size_t at = 0; at < statements_.size(); at = statements_[at].end) {
      if (!has(Strings{"elif", "else", "except", "finally"}, statements_[at].tokens[0].text))
        last = at;
    }
    statements_.resize(last);
    statements_.push_back({{{Token::Kind::unread, rest_}}, line_, last + 1});
  }

  std::string_view take(std::size_t length) {
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(text.size());
    return text;
  }

  bool take_line_break() {
    if (rest_.empty() || (rest_[0] != '\n' && rest_[0] != '\r')) return false;
    take(rest_.starts_with("\r\n") ? 2 : 1);
    ++line_;
    return true;
  }

  /// Doubled, so that what follows a colon on its line can lie deeper than that line.
  void start_line() { indent_ = 2 * take(rest_.find_first_not_of(" \t\f")).size(); }

  void close_blocks(std::size_t indent) {
    for (; !open_.empty() && open_.back().second >= indent; open_.pop_back())
      statements_[open_.back().first].end = statements_.size();
  }

  void end_statement() {
    if (current_.tokens.empty()) return;
    close_blocks(indent_);
    open_.emplace_back(statements_.size(), indent_);
    statements_.push_back(std::exchange(current_, {}));
  }

  void add(Token::Kind kind, std::size_t length) {
    if (current_.tokens.empty()) current_.line = line_;
    current_.tokens.push_back({kind, take(length)});
  }

  void add_string(std::size_t prefix) {
    const std::string_view triple = rest_[prefix] == '"' ? R"(""")" : "'''";
    const std::string_view quotes = triple.substr(0, rest_.substr(prefix, 3) == triple ? 3 : 1);
    std::size_t at = prefix + quotes.size();
    for (; at < rest_.size(); ++at) {
      const char c = rest_[at];
      if (c == '\\') at += rest_.substr(at + 1).starts_with("\r\n") ? 2U : 1U;
      if (c == quotes[0] && rest_.substr(at).starts_with(quotes)) break;
      if (c == '\n' && quotes.size() == 1) return add(Token::Kind::symbol, at);  // It never ends.
    }
    add(at < rest_.size() ? Token::Kind::string : Token::Kind::symbol, at + quotes.size());
    line_ += static_cast<std::size_t>(std::ranges::count(current_.tokens.back().text, '\n'));
  }

  void add_word() {
    const auto length =
        static_cast<std::size_t>(std::ranges::find_if_not(rest_, is_in_word) - rest_.begin());
    const bool is_prefix = length <= 2 && rest_.find_first_not_of("rRbBuUfF") == length &&
                           (rest_[length] == '"' || rest_[length] == '\'');
    is_prefix ? add_string(length) : add(Token::Kind::word, length);
  }

  void add_symbol() {
    const char c = rest_[0];
    const bool ends_head = c == ':' && !current_.tokens.empty() && starts_block(current_.tokens[0]);
    if (depth_ == 0 && (c == ';' || (ends_head && !rest_.starts_with(":=")))) {
      take(1);
      end_statement();
      indent_ += ends_head ? 1 : 0;
      return;
    }
    if (c == '(' || c == '[' || c == '{') ++depth_;
    if ((c == ')' || c == ']' || c == '}') && depth_ > 0) --depth_;
    const bool is_pair = rest_.substr(1, 1) == "=" && has(std::string_view("=!<>+-*/%|&:"), c);
    add(Token::Kind::symbol, is_pair ? 2 : 1);
  }

  void step() {
    const char c = rest_[0];
    if (c == ' ' || c == '\t' || c == '\f') {
      take(1);
    } else if (c == '#') {
      take(rest_.find_first_of("\r\n"));
    } else if (c == '\\') {
      take(1);
      take_line_break();
    } else if (take_line_break()) {
      if (depth_ > 0) return;
      end_statement();
      start_line();
    } else if (c == '"' || c == '\'') {
      add_string(0);
    } else if (is_in_word(c)) {
      add_word();
    } else {
      add_symbol();
    }
  }

  std::string_view rest_;
  std::size_t line_ = 1;
  std::size_t indent_ = 0;
  std::size_t depth_ = 0;  ///< Of brackets.
  Statement current_;
  std::vector<Statement> statements_;
  std::vector<std::pair<std::size_t, std::size_t>> open_;  ///< Statements, with their indents.
};

std::string prefix_of(const Token& string) {
  return lower(string.text.substr(0, string.text.find_first_of("\"'")));
}

}  // namespace

std::string Token::value() const {
  const std::string prefix = prefix_of(*this);
  std::string_view body = text.substr(prefix.size());
  const std::size_t quotes = body.size() >= 6 && body[1] == body[0] && body[2] == body[0] ? 3 : 1;
  body = body.substr(quotes, body.size() - (2 * quotes));
  if (has(prefix, 'r') || !has(body, '\\')) return std::string(body);
  std::string result;
  for (std::size_t at = 0; at < body.size(); ++at) {
    const std::string_view escaped = body.substr(at + 1, body[at] == '\\' ? 1 : 0);
    const bool is_control = escaped.find_first_of("abfnrtvxuUN01234567\r\n") == 0;
    if (is_control || escaped.find_first_of("\\\"'") == 0) ++at;
    result += is_control ? '|' : body[at];
  }
  return result;
}

bool Token::has_prefix(char letter) const {
  return kind == Kind::string && has(prefix_of(*this), letter);
}

std::size_t step_over(Tokens tokens, std::size_t at) {
  if (tokens[at].is("lambda")) return tokens.size();
  std::size_t depth = 0;
  do {
    const Token& token = tokens[at++];
    if (token.kind != Token::Kind::symbol) continue;
    if (token.opens_bracket()) ++depth;
    if (depth > 0 && (token.is(")") || token.is("]") || token.is("}"))) --depth;
  } while (depth > 0 && at < tokens.size());
  return at;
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

std::vector<Statement> read_statements(std::string_view source) {
  return Tokenizer(source).run();
}

bool uses_word(std::string_view source, const Strings& words) {
  // Few files pass this, and it is far quicker.
  if (std::ranges::none_of(words, [&](const std::string& word) {
        return find_bytes(source, word) != std::string_view::npos;
      }))
    return false;
  return Tokenizer(source).any_token([&](const Token& token) {
    if (token.kind != Token::Kind::string) return has(words, token.text);
    return !has(token.text, ' ') &&
           std::ranges::any_of(split(token.value(), "/\\.;{}"),
                               [&](const std::string& part) { return has(words, part); });
  });
}

std::set<std::string> possible_stems(std::string_view source) {
  constexpr std::size_t kLongest = 100;
  std::set<std::string> stems;
  std::array<std::string_view, 2> before;
  Tokenizer(source).any_token([&](const Token& token) {
    if (token.kind == Token::Kind::string && token.text.size() < kLongest)
      stems.insert(lower(name_of(replace_all(token.value(), "\\", "/"))));
    if (before[0].ends_with("dll") && before[1] == ".") stems.insert(lower(token.text));
    before = {before[1], token.text};
    return false;
  });
  return stems;
}

std::optional<Token> assigned_token(std::string_view source, std::string_view name) {
  std::optional<Token> value;
  for (const Statement& statement : read_statements(source)) {
    const std::vector<Token>& tokens = statement.tokens;
    if (tokens.size() > 2 && tokens[0].is(name) && tokens.end()[-2].is("=")) value = tokens.back();
  }
  return value;
}

std::optional<Version> assigned_version(std::string_view source, std::string_view name) {
  return Version::find_in(assigned_token(source, name).value_or(Token()).text);
}

}  // namespace wheelrepair::python
