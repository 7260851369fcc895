// Follows the import of each package, from module to module.
#include "python/actions.hpp"

#include <utility>

#include "base/names.hpp"
#include "python/statements.hpp"

namespace wheelrepair::python {
namespace {

bool is_within(std::string_view path, std::string_view package) {
  return package.empty() || istarts_with(std::string(path) + '/', std::string(package) + '/');
}

std::string spelling_of(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens) text += token.text;
  return text;
}

/// An action counts where it first comes, unless it can be undone.
std::vector<Action> without_repeats(std::span<const Action> actions, std::size_t most) {
  std::vector<Action> result;
  std::set<Action> seen;
  for (const Action& action : actions) {
    Action key = action;
    if (action.kind == Action::Kind::imports_project) {
      key.file.clear();
      key.line = 0;
    }
    if (action.kind == Action::Kind::unregisters) seen.clear();
    if (action.kind == Action::Kind::unregisters ||
        (result.size() < most && seen.insert(std::move(key)).second))
      result.push_back(action);
  }
  return result;
}

class Reader final : public Statements {
 public:
  explicit Reader(const Sources& sources) : Statements(sources) {
    for (const std::string& binary : sources.binaries) binary_names_.insert(lower(name_of(binary)));
  }

  OwnCode run() {
    Strings packages;
    for (const std::string& file : sources_.files) {
      if (iends_with(file, ".pth")) {
        follow("", file, [&] { run_start_file(file); });
      } else if (iequals(name_of(file), "__init__.py") ||
                 (!has(file, '/') && sources_.also_run.contains(file))) {
        packages.push_back(file);
      }
    }
    std::ranges::sort(packages, {}, Modules::path_of);  // A package comes before those in it.
    for (const std::string& file : packages)
      follow(Modules::path_of(file), file, [&] { import_path(Modules::path_of(file)); });
    for (const std::string& file : sources_.also_run)
      follow(std::nullopt, file, [&] { import_path(Modules::path_of(file)); });
    follow_every_function();
    for (Action& action : result_)
      action.may_run_early = state_.has_lost_track && action.may_help();
    return {std::move(result_), state_.modules.import_paths()};
  }

  Value attribute_of_module(const std::string& path, std::string_view name) override {
    if (name == "__path__") return state_.new_list({{text_value(in_folder(kSiteTop, path))}});
    const Scope* const scope = imported_[lower(path)].scope;
    const std::string child = in_folder(path, name);
    const bool has_child = state_.modules.has_module(child);
    Value value = has_child ? Value{{Item::Kind::module, child}} : unknown_value();
    if (scope == nullptr || !scope->variables.contains(name)) {
      if (!has_child || !imported_[lower(child)].is_started) state_.risk();
      return value;
    }
    value = either(state_.look_up(name, *scope), has_child ? value : Value());
    // Each import is followed once, so what one does to a list must not count for the next.
    for (const Item& item : value) {
      if (item.kind == Item::Kind::list || item.kind == Item::Kind::handle) state_.escape({item});
    }
    return value;
  }

  Value import_module(std::string_view name, std::string_view package) override {
    const std::size_t dots = std::min(name.find_first_not_of('.'), name.size());
    const Strings parts = split(name, ".");
    std::string path = replace_all(package, ".", "/");
    for (std::size_t i = 1; i < dots; ++i) path = std::string(folder_of(path));
    if (dots == 0 && !parts.empty()) {
      const auto top = state_.modules.find_top(parts[0]);
      if (!top) return import_foreign(parts);
      path = folder_of(*top);
    }
    for (const std::string& part : parts) {
      path = in_folder(path, part);
      if (!state_.modules.has_module(path)) {
        state_.skip({});
        return unknown_value();
      }
      import_path(path);
    }
    return {{Item::Kind::module, path}};
  }

 private:
  struct Imported {
    Scope* scope = nullptr;
    bool is_started = false;
    std::string package;  ///< On whose import it ran, or was last replayed.
    std::size_t end = 0;  ///< Of its actions.
    std::vector<Action> first_actions;
  };

  void follow(const std::optional<std::string>& package, const std::string& file,
              const std::function<void()>& start) {
    package_ = package.value_or("*");
    is_before_snippet_ = sources_.has_snippet && package && !with_snippet_.contains("");
    for (std::string_view up = folder_of(package_); !up.empty(); up = folder_of(up))
      is_before_snippet_ &= !with_snippet_.contains(up);
    state_.scope = &state_.new_scope({.script = &state_.modules.read(file)});
    state_.line = 1;
    const State::Mark before = state_.mark();
    start();
    state_.keep_changes(before);
    if (!is_before_snippet_) with_snippet_.insert(package_);
    for (Action& action :
         without_repeats(std::span(state_.actions).subspan(before.actions), SIZE_MAX)) {
      // What loads a binary of another package may be the way in which users come to that.
      const bool loads = action.kind == Action::Kind::imports || action.kind == Action::Kind::opens;
      state_.has_lost_track |= loads && !action.by_name && !is_within(action.path, package_);
      action.on_import_of = package;
      action.is_sure &= package.has_value();
      if (package || action.kind != Action::Kind::imports_project)
        result_.push_back(std::move(action));
    }
  }

  /// Anyone may call them, with anything, and at any time.
  void follow_every_function() {
    state_.is_out_of_order = true;
    std::set<std::pair<const Script*, std::size_t>> followed;
    std::size_t next = 0;
    while (next < functions_.size()) {  // Those within them are added.
      Function& function = functions_[next++];
      const Script& script = *function.scope->script;
      if ((script.handles_dlls || sources_.also_run.contains(script.file)) &&
          followed.emplace(&script, function.statement).second)
        follow(std::nullopt, script.file, [&] { run_function(function, {.is_complete = false}); });
    }
  }

  /// An exception only ends that file.
  void run_start_file(const std::string& file) {
    const State::Mark start = state_.mark();
    run_in(scope_for(state_.modules.read(file), {{"sitedir", text_value(kSiteTop)}}));
    state_.catch_exceptions(start, state_.mark());
  }

  Scope& scope_for(const Script& script, const std::map<std::string, Value>& given) {
    Scope& scope = state_.new_scope({.script = &script, .end = script.statements.size()});
    for (const auto& [name, value] : given) scope.variables[name] = {value, {}, false};
    return scope;
  }

  void import_path(const std::string& path) {
    constexpr std::size_t kDeepestStart = 120;
    const Script* const script = state_.modules.script_of(path);
    for (const std::string& file : state_.modules.extensions_of(path)) {
      state_.add({.kind = Action::Kind::imports,
                  .path = file,
                  .is_sure = true,
                  .is_before_snippet = is_before_snippet_});
      state_.risk();
    }
    Imported& module = imported_[lower(path)];
    if (module.is_started) return replay(path, module);
    if (state_.depth > kDeepestStart) return state_.skip({});
    module.is_started = true;
    module.package = package_;
    if (script == nullptr) return;
    const State::Mark start = state_.mark();
    module.scope = &scope_for(
        *script, {{"__file__", text_value(in_folder(kSiteTop, script->file))},
                  {"__spec__", {{Item::Kind::spec, in_folder(kSiteTop, script->file)}}},
                  {"__name__", text_value(replace_all(path, "/", "."))},
                  {"__package__", text_value(replace_all(folder_of(script->file), "/", "."))},
                  {"__path__", attribute_of_module(path, "__path__")}});
    run_in(*module.scope);
    is_before_snippet_ &= script->snippet_line == 0;
    state_.keep_changes(start);  // Whoever gets at the module finds it whole.
    module.end = state_.actions.size();
    const auto actions = std::span(state_.actions).subspan(start.actions);
    constexpr std::size_t kMostReplayed = 64;
    if (script->file.ends_with("__init__.py") || std::ranges::any_of(actions, &Action::may_help))
      module.first_actions = without_repeats(actions, kMostReplayed);
  }

  /// Python runs a module once, so what it did for one package is done again for the next.
  void replay(const std::string& path, Imported& module) {
    const bool is_this_package = iequals(path, package_);
    if (!is_this_package && is_within(package_, path)) return;
    if (module.scope != nullptr) state_.risk();
    if (module.package == package_ || package_ == "*") return;
    state_.has_lost_track |= !is_within(package_, std::exchange(module.package, package_));
    is_before_snippet_ = false;
    if (!is_this_package && std::ranges::none_of(module.first_actions, &Action::may_help)) return;
    for (Action action : module.first_actions) {
      action.is_sure &= action.kind != Action::Kind::registers || state_.last_undoing <= module.end;
      state_.add(std::move(action));
    }
  }

  Value import_foreign(const Strings& parts) {
    Value module = name_value(join(parts, "."));
    for (const std::string& root : Strings(state_.import_roots)) {
      if (!state_.modules.has_module(in_folder(root, parts[0]))) continue;
      const State::Mark start = state_.mark();
      module = either(import_module('.' + join(parts, "."), root), module);
      state_.doubt(start);
    }
    if (!is_known_name(join(parts, "."))) {
      state_.add({.kind = Action::Kind::imports_project, .path = parts[0], .is_sure = true});
      state_.risk();
    }
    return module;
  }

  void run_import(Tokens tokens) override {
    if (tokens[0].is("from")) return run_from(tokens.subspan(1));
    for (const Tokens part : split_tokens(tokens.subspan(1), ",")) {
      const std::vector<Tokens> sides = split_tokens(part, "as");
      if (sides[0].empty() || sides.back().empty()) continue;
      Value module = import_module(spelling_of(sides[0]), "");
      if (sides.size() == 1 && part.size() > 1) module = import_module(part[0].text, "");
      state_.bind(sides.back()[0].text, module, *state_.scope);
    }
  }

  void run_from(Tokens tokens) {
    const std::vector<Tokens> halves = split_tokens(tokens, "import");
    if (halves.size() != 2 || halves[1].empty()) return;
    const Value module =
        import_module(spelling_of(halves[0]), folder_of(state_.scope->script->file));
    const std::string& path = module[0].text;
    const bool is_own = module[0].kind == Item::Kind::module;
    const Scope* const scope = is_own ? imported_[lower(path)].scope : nullptr;
    if (halves[1][0].is("*"))
      return scope != nullptr ? bind_all(path, *scope) : add_once(state_.scope->starred, path);
    for (const Tokens part :
         split_tokens(halves[1][0].is("(") ? inside(halves[1]) : halves[1], ",")) {
      if (part.empty()) continue;
      const std::string child = in_folder(path, part[0].text);
      if (is_own && state_.modules.has_module(child)) {
        const State::Mark start = state_.mark();
        import_path(child);
        // A variable of that name is taken in its place.
        if (scope != nullptr && scope->variables.contains(part[0].text) &&
            !is_exact(attribute_of_module(path, part[0].text)))
          state_.doubt(start);
      }
      state_.bind(part.back().text, attribute(module, part[0].text, state_, *this), *state_.scope);
    }
  }

  void bind_all(const std::string& path, const Scope& module) {
    const State::Mark start = state_.mark();
    if (&module == state_.scope || !state_.enter(10 * module.variables.size())) return;
    for (const auto& [name, variable] : module.variables) {
      if (!name.starts_with('_')) state_.bind(name, attribute_of_module(path, name), *state_.scope);
    }
    state_.leave();
    if (!module.variables.contains("__all__")) return;
    state_.doubt(start);
    state_.skip({});
    if (module.script->file.ends_with("__init__.py"))  // That list may name its modules.
      state_.add({.kind = Action::Kind::imports, .path = "*"});
  }

  void spoil_attribute(const std::string& path, std::string_view name) override {
    if (Scope* const scope = imported_[lower(path)].scope) {
      Value& value = scope->variables[std::string(name)].now;
      value = either(std::move(value), unknown_value());
    }
  }

  void come_to(const Statement& statement) override {
    const std::size_t snippet_line = state_.scope->script->snippet_line;
    is_before_snippet_ &= snippet_line == 0 || statement.line < snippet_line ||
                          state_.scope->kind == Scope::Kind::function;
    state_.line = statement.line;
    for (const Token& token : statement.tokens) {
      if (token.kind != Token::Kind::string || !has(token.text, '.') || has(token.text, '\n'))
        continue;
      const std::string name(name_of(replace_all(token.value(), "\\", "/")));
      if (binary_names_.contains(lower(name)))
        state_.add({.kind = Action::Kind::names, .path = name, .by_name = true, .is_sure = true});
    }
  }

  const Sources& sources_ = state_.sources;
  std::set<std::string> binary_names_;
  std::map<std::string, Imported> imported_;  ///< By path in lower case.
  std::string package_;                       ///< Whose import is followed; "*" for none.
  std::set<MemberPath> with_snippet_;         ///< The packages whose import runs one.
  bool is_before_snippet_ = false;
  std::vector<Action> result_;
};

}  // namespace

OwnCode read_own_code(const Sources& sources) {
  return Reader(sources).run();
}

}  // namespace wheelrepair::python
