// Follows statements as Python would, but takes both ways where a condition is not known.
#include "python/actions.hpp"

#include <deque>
#include <utility>

#include "python/expression.hpp"
#include "python/modules.hpp"

namespace wheelrepair::python {
namespace {

const Strings& registering_calls() {
  static const Strings names = {"add_dll_directory", "AddDllDirectory", "SetDllDirectoryW",
                                "SetDllDirectoryA"};
  return names;
}

const Strings& opening_calls() {
  static const Strings names = {"CDLL",           "WinDLL",         "OleDLL",       "PyDLL",
                                "LoadLibrary",    "LoadLibraryW",   "LoadLibraryA", "LoadLibraryEx",
                                "LoadLibraryExW", "LoadLibraryExA", "dlopen",       "load_library"};
  return names;
}

struct Scope {
  const Script* script = nullptr;
  Scope* outer = nullptr;
  std::map<std::string, Value, std::less<>> names;
};

/// A `def` or a `class`.
struct Function {
  Scope* scope = nullptr;
  std::size_t statement = 0;
  std::size_t runs = 0;
  bool is_used = false;  ///< Code has spoken of it, so something may call it.
};

/// Where the code stands, and how it came there.
struct Frame {
  Scope* scope = nullptr;
  std::size_t line = 0;
  bool is_sure = true;
  bool is_in_branch = false;  ///< Within this function; an assignment then adds an alternative.
  bool is_caught = false;
  Value* result = nullptr;
};

/// How a block ends. `perhaps` says that it may have gone on as well.
struct Exit {
  enum class Kind : std::uint8_t { none, next_round, loop, function };

  Kind kind = Kind::none;
  bool perhaps = false;
};

class Reader final : public Surroundings {
 public:
  explicit Reader(const Sources& sources) : sources_(sources), modules_(sources) {
    for (const std::string& binary : sources.binaries) binary_names_.insert(lower(name_of(binary)));
  }

  OwnCode run() {
    Strings packages;
    for (const std::string& file : sources_.files) {
      if (iends_with(file, ".pth")) follow("", [&] { run_script(modules_.read(file), ""); });
      if (iequals(name_of(file), "__init__.py")) packages.push_back(Modules::path_of(file));
    }
    // A package comes before those in it. What one has imported, Python does not import again, so
    // that is replayed for the next.
    std::ranges::sort(packages);
    for (const std::string& package : packages) follow(package, [&] { import_path(package); });
    follow(std::nullopt, [&] {
      for (const std::string& file : sources_.also_run) import_path(Modules::path_of(file));
    });
    return {std::move(actions_), modules_.import_paths()};
  }

  Value look_up(std::string_view name) override {
    for (const Scope* scope = frame_.scope; scope != nullptr; scope = scope->outer) {
      if (const auto found = scope->names.find(name); found != scope->names.end())
        return used(found->second);
    }
    return name_value(std::string(name));
  }

  void bind(std::string_view name, const Value& value) override {
    Value& known = frame_.scope->names[std::string(name)];
    known = frame_.is_in_branch && !known.empty() ? either(known, value) : value;
  }

  Value attribute(const Value& object, std::string_view name) override {
    Value result;
    for (const Item& item : object) add_items(result, attribute_of(item, std::string(name)));
    return object.size() > 1 && !object[0].is_sure ? either(result, {}) : result;
  }

  Value call(const Value& function, const std::vector<Value>& arguments) override {
    Value result;
    for (const Item& item : function) {
      const Frame outer = frame_;
      frame_.is_sure &= item.is_sure;
      add_items(result, item.kind == Item::Kind::function
                            ? run_function(parse_number(item.text).value_or(0), arguments)
                            : call_foreign(item.text.substr(item.text.rfind('.') + 1), arguments));
      frame_ = outer;
    }
    return result;
  }

  Value perhaps(Tokens expression) override {
    const bool was_sure = std::exchange(frame_.is_sure, false);
    Value value = evaluate(expression);
    frame_.is_sure = was_sure;
    return value;
  }

  Value evaluate(Tokens expression) override {
    if (!enter(expression.size())) return unknown_value();
    Value value = evaluate_expression(expression, *this);
    --depth_;
    return value;
  }

  [[nodiscard]] const Sources& sources() const override { return sources_; }

 private:
  /// False if the limits on the stack and on time forbid it.
  bool enter(std::size_t tokens) {
    constexpr std::size_t kDeepest = 200;
    constexpr std::size_t kMostTokens = 20'000'000;
    tokens_ += tokens + 1;
    if (depth_ == kDeepest || tokens_ > kMostTokens) return false;
    ++depth_;
    return true;
  }

  /// Follows one import, and then the functions that it may have called in ways that are not seen.
  void follow(const std::optional<std::string>& package, const std::function<void()>& start) {
    package_ = package;
    frame_ = {.is_sure = package.has_value()};
    const std::size_t first = package ? functions_.size() : 0;
    start();
    frame_.is_sure = false;
    for (std::size_t id = first; id < functions_.size(); ++id) {
      const Function& function = functions_[id];
      const Script& script = *function.scope->script;
      const bool counts = package ? function.is_used && script.handles_dlls
                                  : sources_.also_run.contains(script.file);
      if (function.runs == 0 && counts) run_function(id, {});
    }
  }

  void add(Action action) {
    action.on_import_of = package_;
    if (seen_.insert(action).second) actions_.push_back(std::move(action));
  }

  void record(Action::Kind kind, const Item& path, bool by_name = false) {
    if (frame_.scope == nullptr) return;
    add({.kind = kind,
         .path = path.text,
         .by_name = by_name,
         .is_sure = path.is_sure && frame_.is_sure,
         .is_listed = path.is_listed,
         .is_caught = frame_.is_caught,
         .file = frame_.scope->script->file,
         .line = frame_.line});
  }

  void record_paths(Action::Kind kind, const Value& paths) {
    for (const Item& item : paths) {
      const std::string path = item.kind == Item::Kind::text ? normal_path(item.text) : "*";
      if (const auto in_site = to_site_path(path, sources_)) {
        record(kind, item.with_text(*in_site));
      } else if (kind == Action::Kind::registers && path.starts_with(kOutside)) {
        record(kind, item);
      } else if (kind == Action::Kind::opens && !has(path, '/') && !has(path, '<')) {
        record(kind, item.with_text(has(path, '.') ? path : path + ".dll"), true);
      }
    }
  }

  Value used(const Value& value) {
    for (const Item& item : value) {
      if (item.kind == Item::Kind::function)
        functions_[parse_number(item.text).value_or(0)].is_used = true;
    }
    return value;
  }

  Value attribute_of(const Item& item, const std::string& name) {
    if (item.kind == Item::Kind::name) return constant(item.text + '.' + name);
    if (item.kind == Item::Kind::module) {
      const auto& names = imported_[lower(item.text)].scope.names;
      if (names.contains(name)) return used(names.at(name));
      if (modules_.has_module(in_folder(item.text, name)))
        return {{Item::Kind::module, in_folder(item.text, name)}};
    }
    if (item.text.starts_with('<') && (name == "parent" || name == "parents" || name == "name"))
      return call_known(name == "name" ? name : "parent", {{item}}, sources_);
    return name_value("*." + name);
  }

  Value call_foreign(const std::string& name, const std::vector<Value>& arguments) {
    const Value first = arguments.empty() ? unknown_value() : arguments[0];
    if (has(registering_calls(), name)) record_paths(Action::Kind::registers, first);
    if (name == "load_library" && arguments.size() == 2) {  // NumPy's takes a name and a folder.
      record_paths(Action::Kind::opens, operate(operate(arguments[1], "/", first, sources_), "+",
                                                text_value(".dll"), sources_));
    } else if (has(opening_calls(), name)) {
      record_paths(Action::Kind::opens, first);
    }
    const auto second = arguments.size() > 1 ? exact_text(arguments[1]) : std::nullopt;
    if (name == "getattr" && second) return attribute(first, *second);
    const auto module = exact_text(first);
    if ((name == "import_module" || name == "__import__") && module) {
      const std::size_t dots = std::min(module->find_first_not_of('.'), module->size());
      const Value value = import_name(dots, split(*module, "."));
      return name == "__import__" && has(*module, '.') ? unknown_value() : value;
    }
    return call_known(name, arguments, sources_);
  }

  Value run_function(std::size_t id, const std::vector<Value>& arguments) {
    constexpr std::size_t kMostRuns = 64;
    Function& function = functions_[id];
    const Script& script = *function.scope->script;
    if (function.runs++ >= (script.handles_dlls ? kMostRuns : 4)) return unknown_value();
    const Statement& head = script.statements[function.statement];
    Scope& scope = scopes_.emplace_back(Scope{&script, function.scope});
    Value result;
    const Frame outer = std::exchange(
        frame_, {&scope, head.line, frame_.is_sure, false, frame_.is_caught, &result});
    const std::size_t first_method = functions_.size();
    const bool is_class = head.tokens[0].is("class");
    if (!is_class && head.tokens.size() > 4) bind_parameters(head.tokens, arguments);
    run_block(function.statement + 1, head.end);
    frame_ = outer;
    for (std::size_t method = first_method; is_class && method < functions_.size(); ++method)
      functions_[method].is_used = true;
    return result.empty() ? unknown_value() : result;
  }

  void bind_parameters(Tokens head, const std::vector<Value>& arguments) {
    std::size_t position = 0;
    for (const Tokens parameter : split_tokens(head.subspan(3, head.size() - 4), ",")) {
      if (parameter.empty()) continue;
      const std::vector<Tokens> sides = split_tokens(parameter, "=");
      const bool takes_default = sides.size() > 1 && frame_.is_sure;
      bind(parameter[0].text, position < arguments.size() ? arguments[position]
                              : takes_default             ? evaluate(sides.back())
                                                          : unknown_value());
      ++position;
    }
  }

  void run_script(const Script& script, const std::string& path) {
    Scope& scope = path.empty() ? scopes_.emplace_back() : imported_[lower(path)].scope;
    const std::string name = replace_all(path, "/", ".");
    scope.script = &script;
    scope.names["__file__"] = text_value(in_folder(kSiteTop, script.file));
    scope.names["sitedir"] = text_value(std::string(kSiteTop));  // A .pth file's code has it.
    scope.names["__name__"] = text_value(name);
    scope.names["__package__"] = text_value(replace_all(folder_of(script.file), "/", "."));
    const Frame outer = std::exchange(frame_, {&scope, 0, frame_.is_sure, false, frame_.is_caught});
    run_block(0, script.statements.size());
    frame_ = outer;
  }

  /// `path`'s package must have been imported, unless nothing has.
  void import_path(const std::string& path) {
    if (frame_.scope == nullptr && has(path, '/')) import_path(std::string(folder_of(path)));
    for (const std::string& file : modules_.extensions_of(path))
      record(Action::Kind::imports, {.text = file});
    const auto [entry, is_new] = imported_.try_emplace(lower(path));
    Imported& module = entry->second;
    if (module.is_started) return replay(module);
    module.is_started = true;
    module.package = package_;
    module.first_action = actions_.size();
    module.scope.names["__path__"] = text_value(in_folder(kSiteTop, path));
    if (const Script* const script = modules_.script_of(path)) run_script(*script, path);
    module.last_action = actions_.size();
  }

  struct Imported {
    Scope scope;
    bool is_started = false;
    std::optional<std::string> package;  ///< On whose import it ran, or was last replayed.
    std::size_t first_action = 0;
    std::size_t last_action = 0;
  };

  void replay(Imported& module) {
    // What a package above this one does counts for it already.
    if (!package_ || !module.package || istarts_with(*package_ + '/', *module.package + '/'))
      return;
    module.package = package_;
    for (std::size_t i = module.first_action; i < module.last_action && enter(0); ++i, --depth_) {
      Action action = actions_[i];
      action.is_sure &= frame_.is_sure;
      action.is_caught |= frame_.is_caught;
      add(std::move(action));
    }
  }

  /// `dots` make it relative.
  Value import_name(std::size_t dots, const Strings& parts) {
    std::string path = frame_.scope->script->file;
    for (std::size_t i = 0; i < dots; ++i) path = std::string(folder_of(path));
    if (dots == 0) {
      const auto top = parts.empty() ? std::nullopt : modules_.find_top(parts[0]);
      if (!top && !parts.empty() && package_ &&
          foreign_.emplace(*package_, parts[0], frame_.is_sure).second)
        record(Action::Kind::imports_project, {.text = parts[0]});
      if (!top) return constant(join(parts, "."));
      path = folder_of(*top);
    }
    for (const std::string& part : parts) {
      path = in_folder(path, part);
      if (!modules_.has_module(path)) return unknown_value();
      import_path(path);
    }
    return {{Item::Kind::module, path}};
  }

  static Strings words_of(Tokens tokens) {
    Strings words;
    for (const Token& token : tokens) {
      if (token.kind == Token::Kind::word) words.emplace_back(token.text);
    }
    return words;
  }

  void run_import(Tokens tokens) {
    for (const Tokens part : split_tokens(tokens.subspan(1), ",")) {
      const std::vector<Tokens> sides = split_tokens(part, "as");
      const Strings parts = words_of(sides[0]);
      if (parts.empty() || sides.back().empty()) continue;
      const Value module = import_name(0, parts);
      bind(sides.back()[0].text, sides.size() > 1 ? module : import_name(0, {parts[0]}));
    }
  }

  void run_from(Tokens tokens) {
    const std::vector<Tokens> halves = split_tokens(tokens.subspan(1), "import");
    if (halves.size() != 2 || halves[1].empty()) return;
    const auto dots =
        std::ranges::find_if_not(halves[0], [](const Token& t) { return t.is("."); }) -
        halves[0].begin();
    const Value module = import_name(static_cast<std::size_t>(dots), words_of(halves[0]));
    const bool is_own = module[0].kind == Item::Kind::module;
    if (is_own && halves[1][0].is("*")) {
      for (const auto& [name, value] : imported_[lower(module[0].text)].scope.names) {
        if (!name.starts_with('_')) bind(name, value);
      }
    }
    for (const Tokens part : split_tokens(halves[1].subspan(halves[1][0].is("(") ? 1 : 0), ",")) {
      const Strings words = words_of(part);
      if (words.empty()) continue;
      const std::string path = in_folder(module[0].text, words[0]);
      if (is_own && modules_.has_module(path)) import_path(path);
      // Importing a function does not use it.
      const auto& names = imported_[is_own ? lower(module[0].text) : ""].scope.names;
      bind(words.back(),
           names.contains(words[0]) ? Value(names.at(words[0])) : attribute(module, words[0]));
    }
  }

  void run_assignment(Tokens tokens) {
    if (tokens.size() > 2 && (tokens[1].is("+=") || tokens[1].is("/="))) {
      const Value old = look_up(tokens[0].text);
      return bind(tokens[0].text,
                  operate(old, tokens[1].text.substr(0, 1), evaluate(tokens.subspan(2)), sources_));
    }
    const std::vector<Tokens> sides = split_tokens(tokens, "=");
    const Value value = evaluate(sides.back());
    for (const Tokens target : std::span(sides).first(sides.size() - 1)) {
      for (const Tokens name : split_tokens(target, ",")) {
        const bool is_alone = name.size() == target.size();
        if (name.size() == 1 || (name.size() > 2 && name[1].is(":")))
          bind(name[0].text, is_alone ? value : either(value, unknown_value()));
      }
    }
  }

  void record_names(Tokens tokens) {
    for (const Token& token : tokens) {
      if (token.kind != Token::Kind::string || !has(token.text, '.') || has(token.text, '\n'))
        continue;
      const std::string name(name_of(replace_all(token.value(), "\\", "/")));
      if (binary_names_.contains(lower(name))) record(Action::Kind::names, {.text = name}, true);
    }
  }

  Exit run_branch(std::size_t head, bool is_certain) {
    const Frame outer = frame_;
    frame_.is_sure &= is_certain;
    frame_.is_in_branch |= !is_certain;
    Exit exit = run_block(head + 1, frame_.scope->script->statements[head].end);
    exit.perhaps |= !is_certain;
    frame_ = outer;
    return exit;
  }

  Exit run_loop(std::size_t at, Tokens head) {
    const std::vector<Tokens> sides = split_tokens(head.subspan(1), "in");
    const Value list = evaluate(sides.back());
    const bool one_by_one = frame_.scope->script->handles_dlls && sides[0].size() == 1;
    bool may_have_left = false;
    for (std::size_t i = 0; i < (one_by_one ? list.size() : 1); ++i) {
      for (const std::string& name : words_of(sides[0])) {
        frame_.scope->names[name] =
            one_by_one             ? Value{{list[i].kind, list[i].text, true, list[i].is_listed}}
            : sides[0].size() == 1 ? list
                                   : unknown_value();
      }
      const Exit exit = run_branch(
          at, !may_have_left && !list.empty() && list[i].is_sure && list != unknown_value());
      if (exit.kind < Exit::Kind::loop) continue;
      if (!exit.perhaps) return exit.kind == Exit::Kind::loop ? Exit() : exit;
      may_have_left = true;
    }
    return {};
  }

  /// The loop may not be reached, so afterwards its variable may still have the old value.
  Exit run_loop_in_branch(std::size_t at, Tokens head) {
    auto& names = frame_.scope->names;
    const auto variable = head.size() > 1 ? names.find(head[1].text) : names.end();
    const Value old = variable != names.end() ? variable->second : Value();
    const Exit exit = run_loop(at, head);
    if (!old.empty()) variable->second = either(old, variable->second);
    return exit;
  }

  /// `taken` says whether an earlier branch of this `if` or `try` was, if that is known.
  Exit run_condition(std::size_t at, Tokens head, std::optional<bool>& taken) {
    if (head[0].is("if")) taken = false;
    if (taken == true) return {};
    const auto truth = head[0].is("else") ? true : truth_of(evaluate(head.subspan(1)));
    if (truth == false) return {};
    const bool is_certain = truth == true && taken == false;
    taken = truth;
    return run_branch(at, is_certain);
  }

  Exit run_statement(std::size_t at, std::optional<bool>& taken) {
    const Statement& statement = frame_.scope->script->statements[at];
    const Tokens tokens = statement.tokens;
    const Token& first = tokens[0];
    frame_.line = statement.line;
    record_names(tokens);
    if (first.is("if") || first.is("elif") || first.is("else"))
      return run_condition(at, tokens, taken);
    if (first.is("except")) return run_branch(at, false);
    taken = false;
    if (first.is("for"))
      return frame_.is_in_branch ? run_loop_in_branch(at, tokens) : run_loop(at, tokens);
    if (first.is("try") || first.is("finally")) {
      const bool was_caught = std::exchange(frame_.is_caught, frame_.is_caught || first.is("try"));
      const Exit exit = run_branch(at, true);
      frame_.is_caught = was_caught;
      return {exit.kind, true};
    }
    if ((first.is("def") || first.is("class")) && tokens.size() > 1) {
      const Statement* const before = at > 0 ? &statement - 1 : nullptr;
      bind(tokens[1].text, {{Item::Kind::function, std::to_string(functions_.size())}});
      functions_.push_back({frame_.scope, at, 0, before != nullptr && before->tokens[0].is("@")});
    } else if (statement.end > at + 1) {
      // What a `with` registers lasts only for its block.
      const std::vector<Tokens> sides = split_tokens(tokens.subspan(1), "as");
      const Value value = perhaps(sides[0]);
      if (sides.size() == 2 && sides[1].size() == 1) bind(sides[1][0].text, value);
      const bool was_caught = std::exchange(frame_.is_caught, true);
      const Exit exit = run_branch(at, first.is("with"));
      frame_.is_caught = was_caught;
      return first.is("while") && exit.kind != Exit::Kind::function ? Exit() : exit;
    } else {
      return run_simple(tokens);
    }
    return {};
  }

  Exit run_simple(Tokens tokens) {
    const Token& first = tokens[0];
    if (first.is("continue")) return {Exit::Kind::next_round};
    if (first.is("break")) return {Exit::Kind::loop};
    if (first.is("return") || first.is("yield")) {
      const Value value = evaluate(tokens.subspan(1));
      if (frame_.result != nullptr)
        add_items(*frame_.result, frame_.is_in_branch ? either(value, {}) : value);
      return {first.is("return") ? Exit::Kind::function : Exit::Kind::none};
    }
    if (first.is("import")) {
      run_import(tokens);
    } else if (first.is("from")) {
      run_from(tokens);
    } else if (!first.is("del") && !first.is("@") && !first.is("raise")) {
      run_assignment(tokens);
    }
    return {};
  }

  Exit run_block(std::size_t first, std::size_t end) {
    if (!enter(0)) return {};
    const Frame outer = frame_;
    Exit result;
    std::optional<bool> taken = false;
    for (std::size_t at = first; at < end; at = frame_.scope->script->statements[at].end) {
      const Exit exit = run_statement(at, taken);
      if (exit.kind == Exit::Kind::none) continue;
      result = {std::max(result.kind, exit.kind), exit.perhaps};
      if (!exit.perhaps) break;
      frame_.is_sure = false;
      frame_.is_in_branch = true;
    }
    frame_ = outer;
    --depth_;
    return result;
  }

  const Sources& sources_;
  Modules modules_;
  std::set<std::string> binary_names_;
  std::map<std::string, Imported> imported_;  ///< By path in lower case.
  std::deque<Scope> scopes_;
  std::deque<Function> functions_;
  std::optional<std::string> package_;
  Frame frame_;
  std::size_t depth_ = 0;
  std::size_t tokens_ = 0;
  std::vector<Action> actions_;
  std::set<Action> seen_;
  std::set<std::tuple<std::string, std::string, bool>>
      foreign_;  ///< The imports of other projects.
};

}  // namespace

OwnCode read_own_code(const Sources& sources) {
  return Reader(sources).run();
}

bool handles_dlls(std::string_view source) {
  return uses_word(source, registering_calls()) || uses_word(source, opening_calls());
}

}  // namespace wheelrepair::python
