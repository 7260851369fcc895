#include "python/state.hpp"

#include <utility>

#include "python/library.hpp"

namespace wheelrepair::python {
namespace {

/// False if it had an unknown element already.
bool leave_open(List& list) {
  list.is_ordered = false;
  const auto is_unknown = [](const List::Element& one) { return one.value == unknown_value(); };
  if (std::ranges::any_of(list.elements, is_unknown)) return false;
  list.elements.push_back({unknown_value(), false});
  return true;
}

}  // namespace

void State::doubt(const Mark& since) {
  for (Action& action : std::span(actions).subspan(since.actions)) action.is_sure = false;
  doubt_changes(since);
}

void State::doubt_changes(const Mark& since) {
  spent_ += changes_.size() - since.changes;
  for (Change& change : std::span(changes_).subspan(since.changes)) {
    if (change.list != nullptr) change.list->elements[change.element].is_sure = false;
    if (Variable* const variable = change.variable) {
      variable->now = either(std::move(variable->now), std::exchange(change.old, {}));
      variable->may_be_unbound |= change.was_unbound;
    }
  }
}

void State::catch_exceptions(const Mark& since, const Mark& until) {
  for (std::size_t i = since.actions; i < until.actions; ++i) {
    actions[i].is_caught = true;
    actions[i].is_sure &= risks_before_[i] == since.risks;
  }
}

bool State::widen(const Change& change) {
  if (change.list != nullptr) return leave_open(*change.list);
  Value& value = change.variable->now;
  if (has(value, unknown_value()[0])) return false;
  escape(value);
  value.push_back(unknown_value()[0]);
  return true;
}

Exits State::repeat(const std::function<Exits()>& round) {
  const std::size_t start = clock_;
  Exits exits = kGoesOn;
  for (bool is_growing = true; std::exchange(is_growing, false);) {
    const Mark before = mark();
    exits |= round();
    doubt(before);
    std::set<const Variable*> changed;
    for (std::size_t i = before.changes; i < changes_.size(); ++i) {
      const Change change = changes_[i];
      if (change.born >= start) continue;
      // The round itself may have made it unknown, after it was used.
      const bool is_first = change.variable != nullptr && changed.insert(change.variable).second;
      is_growing |= widen(change) || (is_first && !change.was_unknown);
    }
  }
  return exits;
}

Scope& State::new_scope(Scope start) {
  start.born = clock_++;
  return scopes_.emplace_back(std::move(start));
}

Value State::look_up(std::string_view name, const Scope& where) {
  Value value = where.script->declared.contains(name) ? unknown_value() : Value();
  if (!value.empty()) risk();
  const Scope* last = nullptr;
  for (const Scope* one = &where; one != nullptr; last = std::exchange(one, one->outer)) {
    if (one->is_lost) value = either(std::move(value), unknown_value());
    const auto found = one->variables.find(name);
    if (found == one->variables.end()) continue;
    value = either(std::move(value), found->second.now);
    if (is_out_of_order && one != &where) value = either(std::move(value), found->second.earlier);
    if (!found->second.may_be_unbound) return value;
    risk();
  }
  std::string full = "builtins." + std::string(name);
  for (const std::string& module : last->starred) {
    if (is_known_name(module + '.' + std::string(name))) full = module + '.' + std::string(name);
  }
  if (!is_known_name(full)) risk();
  const bool may_be_foreign = value.empty() || is_known_name(full) || !last->starred.empty();
  return may_be_foreign ? either(std::move(value), foreign_value(full)) : value;
}

/// A loop over it changes nothing, unless that closes the handles in it.
bool State::is_seen_by_functions(std::string_view name, const Scope& where) {
  const Script& script = *where.script;
  if (where.kind == Scope::Kind::module && !script.handles_dlls) return true;
  const bool may_close =
      script.may_close && script.handles_dlls && where.kind == Scope::Kind::module;
  std::size_t function_end = 0;
  for (std::size_t at = where.first; at < where.end; ++at) {
    const Statement& statement = script.statements[at];
    const Tokens tokens = statement.tokens;
    ++spent_;
    if (tokens[0].is("def") || tokens[0].is("async") ||
        std::ranges::find(tokens, "lambda", &Token::text) != tokens.end())
      function_end = std::max(function_end, statement.end);
    for (std::size_t i = 0; at < function_end && i < tokens.size(); ++i) {
      const bool is_iterated = tokens[0].is("for") && i + 1 == tokens.size() && i > 0 && !may_close;
      if (tokens[i].is(name) && !(is_iterated && tokens[i - 1].is("in"))) return true;
    }
  }
  return false;
}

void State::bind(std::string_view name, const Value& value, Scope& where) {
  const auto can_change = [](const Item& item) {
    return item.kind == Item::Kind::handle || (item.list != nullptr && !item.list->is_lost);
  };
  if (where.kind == Scope::Kind::class_body || where.script->declared.contains(name) ||
      (std::ranges::any_of(value, can_change) && is_seen_by_functions(name, where)))
    escape(value);
  Variable& variable = where.variables[std::string(name)];
  if (variable.now == value && !variable.may_be_unbound) return;
  if (where.script->handles_dlls)
    variable.earlier = either(std::move(variable.earlier), variable.now);
  const bool was_unknown = has(variable.now, unknown_value()[0]);
  changes_.push_back({.born = where.born,
                      .variable = &variable,
                      .old = std::exchange(variable.now, value),
                      .was_unbound = std::exchange(variable.may_be_unbound, value.empty()),
                      .was_unknown = was_unknown});
}

Value State::new_list(std::vector<List::Element> elements, bool is_ordered) {
  spent_ += 10 * elements.size();
  const bool is_full = std::ranges::any_of(elements, &List::Element::is_sure);
  List& list = lists_.emplace_back(List{.elements = std::move(elements),
                                        .is_ordered = is_ordered,
                                        .is_full = is_full,
                                        .born = clock_++});
  return {{.kind = Item::Kind::list, .list = &list}};
}

void State::add_element(List& list, const List::Element& element) {
  constexpr std::size_t kMostElements = 1024;
  if (list.elements.size() >= kMostElements) escape({{.kind = Item::Kind::list, .list = &list}});
  if (list.is_lost) return escape(element.value);
  changes_.push_back({.born = list.born, .list = &list, .element = list.elements.size()});
  list.elements.push_back(element);
}

void State::escape_call(std::string_view name) {
  if (const auto kind = action_of_call(name)) record({.kind = *kind}, unknown_value());
}

void State::leak(const std::string& path) {
  leaked_paths.insert(path);
  // A file's own folder is passed on for many reasons.
  if (path != in_folder(kSiteTop, folder_of(scope->script->file))) leaked_paths.insert(path + '/');
}

void State::escape(const Value& value) {
  for (Value open = value; !open.empty();) {
    const Item item = std::move(open.back());
    open.pop_back();
    has_lost_track |= item.kind == Item::Kind::function || item.kind == Item::Kind::module;
    if (item.is_text() && contains(item.text, kPrefixTop)) leak(normal_path(item.text));
    if (item.kind == Item::Kind::name) escape_call(item.text);
    if (item.kind == Item::Kind::handle && scope->script->may_close)
      add({.kind = Action::Kind::unregisters, .path = item.text});
    if (item.list == nullptr || std::exchange(item.list->is_lost, true)) continue;
    item.list->is_full = false;
    leave_open(*item.list);
    for (List::Element& element : item.list->elements) {
      element.is_sure = false;
      append(open, element.value);
    }
  }
}

void State::skip(Tokens tokens) {
  has_lost_track = true;
  for (const Token& token : tokens) {
    if (token.kind != Token::Kind::word) continue;
    escape_call(token.text);
    escape(look_up(token.text, *scope));
  }
  risk();
}

void State::give_up() {
  has_lost_track = true;
  risk();
  if (std::exchange(scope->is_lost, true)) return;
  if (!scope->script->handles_dlls && !contains(scope->script->source, "add_dll_directory")) return;
  for (const auto kind : {Action::Kind::registers, Action::Kind::opens})
    record({.kind = kind}, unknown_value());
  if (scope->script->may_close) add({.kind = Action::Kind::unregisters, .path = "*"});
}

bool State::enter(std::size_t cost) {
  constexpr std::size_t kDeepest = 160;
  constexpr std::size_t kMostSteps = 20'000'000;
  spent_ += cost + 1;
  if (depth == kDeepest || spent_ > kMostSteps) {
    give_up();
    return false;
  }
  ++depth;
  return true;
}

void State::add(Action action) {
  spent_ += 50;
  if (action.file.empty()) {
    action.file = scope->script->file;
    action.line = line;
  }
  if (action.kind == Action::Kind::unregisters) last_undoing = actions.size() + 1;
  actions.push_back(std::move(action));
  risks_before_.push_back(risks_);
}

Strings State::record(const Action& like, const Value& paths) {
  Strings recorded;
  for (const Item& item : paths) {
    Action action = like;
    std::string path = normal_path(item.as_text());
    // Outside a virtual environment, python.exe lies at its top.
    if (contains(path, "site-packages")) path = replace_all(path, kPythonTop, {&kUnknown, 1});
    const std::size_t unknown = path.rfind(kUnknown);
    const bool opens = like.kind == Action::Kind::opens;
    action.is_sure &= is_exact(paths);
    action.is_listed = item.is_listed;
    if (path.starts_with(kOutside) || path.starts_with(kPythonTop)) {
      if (opens) continue;
      action.path = "<outside>";
    } else if (const auto in_site = to_site_path(path, sources);
               in_site && (unknown == std::string::npos || item.is_listed)) {
      action.path = replace_all(*in_site, {&kUnknown, 1}, "*");
    } else if (unknown != std::string::npos) {
      action.path = '*' + path.substr(unknown + 1);  // That part may be an absolute path.
    } else if (opens && item.text.find_first_of("/\\") == std::string::npos) {
      action.by_name = true;
      action.path = path;
    } else if (!has(path, ':')) {
      action.path = "*/" + std::string(name_of(path));  // It depends on the current folder.
    } else {
      continue;
    }
    action.is_sure &= action.is_exact() && !(opens && scope->script->may_free);
    // The code may have created what the wheel lacks.
    action.is_caught |= (leaked_paths.contains(path) ||
                         leaked_paths.contains(std::string(folder_of(path)) + '/')) &&
                        !modules.is_folder(action.path).has_value();
    if (opens && !has(name_of(action.path), '.') && !action.path.ends_with('*'))
      action.path += name_of(action.path).starts_with('*') ? "*" : ".dll";
    recorded.push_back(action.path);
    add(std::move(action));
  }
  return recorded;
}

}  // namespace wheelrepair::python
