// What the reader knows at one point of the code: the variables, and the actions so far.
//
// All code is followed as if it were sure to run. Whoever knows better takes a `mark` before it,
// and calls `doubt` afterwards. After `if unknown: lib = "a"`, lib is then "a" or what it was
// before.
#pragma once

#include <deque>

#include "python/modules.hpp"
#include "python/values.hpp"

namespace wheelrepair::python {

/// The ways in which a statement may end, but for an exception.
using Exits = unsigned;
constexpr Exits kGoesOn = 1;
constexpr Exits kContinues = 2;
constexpr Exits kBreaks = 4;
constexpr Exits kReturns = 8;

struct Variable {
  Value now;
  Value earlier;  ///< Kept only where functions are followed out of order.
  bool may_be_unbound = true;
};

struct Scope {
  enum class Kind : std::uint8_t { module, function, class_body, comprehension };

  Kind kind = Kind::module;
  const Script* script = nullptr;
  Scope* outer = nullptr;
  std::size_t first = 0;  ///< Of its statements.
  std::size_t end = 0;
  std::size_t born = 0;
  bool is_lost = false;  ///< Any variable may have any value.
  Strings starred;       ///< The modules of `from other import *`.
  std::map<std::string, Variable, std::less<>> variables;
};

class State {
 public:
  struct Mark {
    std::size_t actions = 0;
    std::size_t changes = 0;
    std::size_t risks = 0;
  };

  explicit State(const Sources& its_sources) : sources(its_sources), modules(its_sources) {}

  [[nodiscard]] Mark mark() const { return {actions.size(), changes_.size(), risks_}; }
  /// An exception may be raised here.
  void risk() { ++risks_; }
  [[nodiscard]] bool had_risk(const Mark& since) const { return risks_ != since.risks; }
  /// What has happened since may not have.
  void doubt(const Mark& since);
  /// That, for the variables alone.
  void doubt_changes(const Mark& since);
  void keep_changes(const Mark& since) { changes_.resize(since.changes); }
  /// An exception between the two skips the rest of them, and the import goes on.
  void catch_exceptions(const Mark& since, const Mark& until);
  /// Follows code that may run any number of times.
  Exits repeat(const std::function<Exits()>& round);

  Scope& new_scope(Scope start);
  Value look_up(std::string_view name, const Scope& where);
  /// An empty value unbinds it.
  void bind(std::string_view name, const Value& value, Scope& where);
  Value new_list(std::vector<List::Element> elements, bool is_ordered = true);
  void add_element(List& list, const List::Element& element);

  /// The value goes where it is not followed, and anything may be done with it there.
  void escape(const Value& value);
  /// For code that is not followed, but binds no name.
  void skip(Tokens tokens);
  /// For code that could do anything.
  void give_up();
  /// False if the limits on the stack and on time forbid it. Else `leave` has to follow.
  bool enter(std::size_t cost);
  void leave() { --depth; }

  void add(Action action);
  /// For each alternative. It returns their paths.
  Strings record(const Action& like, const Value& paths);

  const Sources& sources;
  Modules modules;
  Scope* scope = nullptr;
  std::size_t line = 0;
  std::size_t depth = 0;
  std::vector<Action> actions;
  std::size_t last_undoing = 0;  ///< How many there were once the last `unregisters` was added.
  bool is_out_of_order = false;  ///< A function is followed for whenever it may be called.
  bool has_lost_track = false;   ///< The wheel's code may run without being followed.
  std::set<std::string> leaked_paths;  ///< Of the wheel, that have escaped.
  Strings import_roots;                ///< Its folders that may be on `sys.path`.

 private:
  struct Change {
    std::size_t born = 0;  ///< When its scope or list was.
    Variable* variable = nullptr;
    Value old;
    bool was_unbound = false;
    List* list = nullptr;  ///< Which has gained `element`.
    std::size_t element = 0;
    bool was_unknown = false;  ///< `old` may have been anything.
  };

  /// True if that is news.
  bool widen(const Change& change);
  bool is_seen_by_functions(std::string_view name, const Scope& where);
  void escape_call(std::string_view name);
  void leak(const std::string& path);

  std::deque<Scope> scopes_;
  std::deque<List> lists_;
  std::vector<Change> changes_;
  std::vector<std::size_t> risks_before_;  ///< Each action.
  std::size_t risks_ = 0;
  std::size_t clock_ = 0;
  std::size_t spent_ = 0;
};

}  // namespace wheelrepair::python
