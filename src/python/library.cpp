#include "python/library.hpp"

#include "python/state.hpp"

namespace wheelrepair::python {
namespace {

using Kind = Item::Kind;
using Builtin = std::function<Value(State&, const Arguments&)>;
using Step = std::string (*)(const std::string&);

constexpr std::string_view kKernel = "ctypes.windll.kernel32";

const Strings& registering_calls() {
  static const Strings names = {"add_dll_directory", "AddDllDirectory", "SetDllDirectoryW",
                                "SetDllDirectoryA",  "SetDllDirectory", "_add_dll_directory"};
  return names;
}

const Strings& opening_calls() {
  static const Strings names = {"CDLL",           "WinDLL",         "OleDLL",       "PyDLL",
                                "LoadLibrary",    "LoadLibraryW",   "LoadLibraryA", "LoadLibraryEx",
                                "LoadLibraryExW", "LoadLibraryExA", "dlopen",       "load_library"};
  return names;
}

bool ends_in_separator(std::string_view spelling) {
  return spelling.ends_with('/') || spelling.ends_with('\\');
}

std::string as_it_is(const std::string& spelling) {
  return spelling;
}
std::string as_absolute(const std::string& spelling) {
  return normal_path(spelling.starts_with('<') ? spelling : in_folder({&kUnknown, 1}, spelling));
}
std::string parent_of(const std::string& spelling) {
  // The folder of "a/.." is "a".
  const bool is_tidy = spelling.find_last_of("./\\") + 1 != spelling.size();
  return is_tidy ? normal_path(spelling + "/..") : std::string(1, kUnknown);
}
std::string last_part_of(const std::string& spelling) {
  const std::string last = spelling.substr(spelling.find_last_of("/\\") + 1);
  return last.find_first_of("<|") == std::string::npos ? last : std::string(1, kUnknown);
}

Value map_texts(const Value& value, Kind kind, Step step) {
  return combine(value, text_value(""), kind,
                 [&](const auto& one, const auto&) { return step(one); });
}

Builtin mapping(Kind kind, Step step) {
  return [=](State& state, const Arguments& given) {
    if (given.values.size() != 1) state.risk();
    return map_texts(given.at(0), kind, step);
  };
}

Builtin joining(Kind kind) {
  return [=](State&, const Arguments& given) {
    Value result = map_texts(given.at(0), kind, as_it_is);
    for (std::size_t i = 1; i < given.values.size(); ++i)
      result = combine(result, given.values[i], kind, join_path);
    return result;
  };
}

/// Other projects may install there too, so nothing is known to be absent, but beside python.exe.
Builtin testing(std::optional<bool> is_folder) {
  return [=](State& state, const Arguments& given) {
    const Value value = given.at(0);
    const std::string whole = normal_path(value[0].as_text());
    if (is_exact(value) && folder_of(whole) == kPythonTop && iends_with(whole, ".dll"))
      return truth_value(false);
    const auto in_site = is_exact(value) ? to_site_path(whole, state.sources) : std::nullopt;
    const auto found = in_site ? state.modules.is_folder(*in_site) : std::nullopt;
    if (found == false && ends_in_separator(value[0].text)) return truth_value(false);
    return truth_value(found ? std::optional(found == is_folder.value_or(*found)) : std::nullopt);
  };
}

/// The last element stands for what other projects, or a repair, put there.
Value list_matches(State& state, const Value& pattern, Kind kind, Step step) {
  const std::string whole = normal_path(pattern[0].as_text());
  const std::string folder(folder_of(whole));
  const auto in_site = is_exact(pattern) ? to_site_path(folder, state.sources) : std::nullopt;
  if (!in_site || folder.find_first_of("*?") != std::string::npos || has(whole, '[') ||
      contains(whole, "**") || ends_in_separator(pattern[0].text))
    return unknown_value();
  if (state.modules.is_folder(*in_site) != true) state.risk();
  const auto listed = [&](std::string_view entry) {
    return Value{{kind, step(in_folder(folder, entry)), true}};
  };
  std::vector<List::Element> elements;
  for (const std::string& entry : state.modules.list(*in_site)) {
    if (matches(name_of(whole), entry))
      elements.push_back({listed(entry), !entry.starts_with('.')});
  }
  elements.push_back({listed(replace_all(name_of(whole), "*", {&kUnknown, 1})), false});
  Value list = state.new_list(std::move(elements), false);
  list[0].list->is_iterator = kind == Kind::path;
  return list;
}

Builtin listing(Kind kind, Step step) {
  return [=](State& state, const Arguments& given) {
    const Value pattern = given.values.size() > 1 ? given.at(1) : text_value("*");
    return list_matches(state, combine(given.at(0), pattern, kind, join_path), kind, step);
  };
}

Builtin testing_end(bool is_start) {
  return [=](State&, const Arguments& given) {
    const Value subject = given.at(0);
    const auto part = exact_text(given.at(1));
    const std::string whole = is_start ? subject[0].text : last_part_of(subject[0].text);
    if (!is_exact(subject) || !part || given.values.size() > 2 ||
        (whole + *part).find_first_of("<|/\\") != std::string::npos)
      return unknown_value();
    return truth_value(is_start ? whole.starts_with(*part) : whole.ends_with(*part));
  };
}

Builtin copying(bool keeps_order) {
  return [=](State& state, const Arguments& given) {
    if (given.values.empty()) return state.new_list({}, keeps_order);
    List* const from = exact_list(given.at(0));
    if (from == nullptr) return call_foreign(state, "", given);
    Value copy = state.new_list(from->elements, keeps_order && from->is_ordered);
    from->use();
    return copy;
  };
}

Value add_to_list(State& state, const Arguments& given) {
  state.add_element(*given.at(0)[0].list, {given.at(1)});
  return name_value("None");
}

Value extend_list(State& state, const Arguments& given) {
  const List* const from = exact_list(given.at(1));
  List& into = *given.at(0)[0].list;
  into.is_ordered &= from != nullptr && from->is_ordered;
  const std::vector<List::Element> more =
      from != nullptr ? from->elements
                      : std::vector{List::Element{any_element(given.at(1)), false}};
  for (const List::Element& element : more) state.add_element(into, element);
  return from != nullptr ? name_value("None") : unknown_value();
}

Value format_text(State&, const Arguments& given) {
  return combine(
      given.at(0), given.at(1), Kind::text, [](std::string format, const std::string& part) {
        const std::size_t at = format.find("{}");
        const bool is_alone = at != std::string::npos && std::ranges::count(format, '{') == 1;
        return is_alone ? format.replace(at, 2, part) : std::string(1, kUnknown);
      });
}

Value read_environment(State& state, const Arguments& given) {
  const Value value = state.leaked_paths.empty() ? text_value(kOutside) : unknown_value();
  return given.values.size() > 1 ? either(value, given.at(1)) : value;
}

Value folder_of_package(State& state, const Arguments& given) {
  const std::string folder = replace_all(exact_text(given.at(0)).value_or("/"), ".", "/");
  if (state.modules.is_folder(folder) != true) return unknown_value();
  return {{Kind::path, in_folder(kSiteTop, folder)}};
}

/// Each raises no exception if its result is exact.
const std::map<std::string, Builtin, std::less<>>& functions() {
  const Builtin looking = [](State&, const Arguments&) { return unknown_value(); };
  static const std::map<std::string, Builtin, std::less<>> all = {
      {"builtins.str", mapping(Kind::text, as_it_is)},
      {"os.fspath", mapping(Kind::text, as_it_is)},
      {"ctypes.c_wchar_p", mapping(Kind::text, as_it_is)},
      {"os.path.normpath", mapping(Kind::text,
                                   [](const std::string& one) {
                                     return one.starts_with('<') || has(one, kUnknown)
                                                ? normal_path(one)
                                                : one;
                                   })},
      {"os.path.abspath", mapping(Kind::text, as_absolute)},
      {"os.path.realpath", mapping(Kind::text, as_absolute)},
      {"os.path.dirname", mapping(Kind::text, parent_of)},
      {"os.path.basename", mapping(Kind::text, last_part_of)},
      {"os.path.join", joining(Kind::text)},
      {"os.path.split",
       [](State& state, const Arguments& given) {
         if (!is_exact(given.at(0)) || !given.at(0)[0].is_text()) state.risk();
         return state.new_list({{map_texts(given.at(0), Kind::text, parent_of)},
                                {map_texts(given.at(0), Kind::text, last_part_of)}});
       }},
      {"os.path.exists", testing(std::nullopt)},
      {"os.path.isdir", testing(true)},
      {"os.path.isfile", testing(false)},
      {"os.listdir", listing(Kind::text, last_part_of)},
      {"glob.glob",
       [](State& state, const Arguments& given) {
         return list_matches(state, given.at(0), Kind::text, as_it_is);
       }},
      {"pathlib.Path", joining(Kind::path)},
      {"<Path>.joinpath", joining(Kind::path)},
      {"<Path>.resolve", mapping(Kind::path, as_absolute)},
      {"<Path>.absolute", mapping(Kind::path, as_absolute)},
      {"<Path>.as_posix", mapping(Kind::text, as_it_is)},
      {"<Path>.parent", mapping(Kind::path, parent_of)},
      {"<Path>.with_name",
       [](State&, const Arguments& given) {
         return combine(map_texts(given.at(0), Kind::path, parent_of), given.at(1), Kind::path,
                        join_path);
       }},
      {"<Path>.name", mapping(Kind::text, last_part_of)},
      {"<Path>.exists", testing(std::nullopt)},
      {"<Path>.is_dir", testing(true)},
      {"<Path>.is_file", testing(false)},
      {"<Path>.glob", listing(Kind::path, as_it_is)},
      {"<Path>.iterdir", listing(Kind::path, as_it_is)},
      {"importlib.resources.files", folder_of_package},
      {"<str>.lower", mapping(Kind::text,
                              [](const std::string& one) {
                                return one.starts_with('<') ? std::string(1, kUnknown) : lower(one);
                              })},
      {"<str>.startswith", testing_end(true)},
      {"<str>.endswith", testing_end(false)},
      {"<str>.format", format_text},
      {"builtins.list", copying(true)},
      {"builtins.tuple", copying(true)},
      {"builtins.set", copying(false)},
      {"builtins.sorted", copying(false)},
      {"<list>.append", add_to_list},
      {"<list>.add", add_to_list},
      {"<list>.extend", extend_list},
      {"<list>.update", extend_list},
      {"builtins.len", looking},
      {"builtins.print", looking},
      {"os.getenv", read_environment},
      {"os.environ.get", read_environment},
      {"platform.system", [](State&, const Arguments&) { return text_value("Windows"); }}};
  return all;
}

/// `SetDllDirectoryW` is not among them: a process has one such folder, and any package may set it.
bool is_known_dll_call(const std::string& function) {
  static const Strings names = {"os.add_dll_directory",
                                "ctypes.CDLL",
                                "ctypes.WinDLL",
                                "ctypes.cdll.LoadLibrary",
                                "ctypes.windll.LoadLibrary",
                                "ctypes.windll.kernel32.AddDllDirectory",
                                "ctypes.windll.kernel32.LoadLibraryW",
                                "ctypes.windll.kernel32.LoadLibraryExW"};
  return has(names, function);
}

/// Whether a DLL that is opened with these flags finds those beside it. Unset if that is not known.
std::optional<bool> searches_beside(const Value& flags) {
  constexpr unsigned long kAlteredPath = 0x8;
  constexpr unsigned long kOwnFolder = 0x100;
  constexpr unsigned long kSearchFlags = 0x1F00;
  if (flags == name_value("None")) return true;
  if (!is_exact(flags) || flags[0].kind != Kind::name || !is_digit(flags[0].text[0]))
    return std::nullopt;
  const unsigned long bits = std::strtoul(flags[0].text.c_str(), nullptr, 0);
  if (bits != kAlteredPath && (bits & ~kSearchFlags) != 0) return std::nullopt;
  return (bits & (kAlteredPath | kOwnFolder)) != 0;
}

Value call_about_dlls(State& state, Action::Kind kind, const std::string& function,
                      const Arguments& given) {
  Value target = given.at(0);
  if (function.ends_with("load_library") && given.values.size() == 2)  // NumPy's takes a folder.
    target = combine(given.at(1), target, Kind::text, join_path);
  const bool is_raw = function.starts_with(kKernel);
  Action action{.kind = kind,
                .is_sure = is_known_dll_call(function) && given.is_complete,
                .is_caught = is_raw};
  // Only `os.add_dll_directory` takes a Path in every Python.
  if (target[0].kind != Kind::text && function != "os.add_dll_directory") state.risk();
  if (kind == Action::Kind::opens) {
    std::optional<bool> beside = !function.ends_with("LoadLibraryW") && !function.ends_with("yA");
    if (contains(function, "LoadLibraryEx")) beside = searches_beside(given.at(2));
    if (given.named.contains("winmode"))
      beside = searches_beside(given.named.at("winmode")).value_or(false);
    action.is_plain = beside == false;
    action.is_sure &= beside.has_value() && !given.named.contains("handle") &&
                      (is_raw || given.values.size() < 3);
    state.record(action, target);
    const bool is_kernel = matches("kernel32*", exact_text(target).value_or(""));
    return is_kernel && action.is_sure && !is_raw ? name_value(kKernel) : unknown_value();
  }
  if (has_attribute(function, state.sources) == false) return unknown_value();
  Value handles;
  for (const std::string& folder : state.record(action, target))
    handles.push_back({Kind::handle, folder});
  if (truth_of(testing(true)(state, given)) != true) state.risk();
  return action.is_sure && !handles.empty() ? handles : either(handles, unknown_value());
}

/// What a function that is not known may do, by its name.
void guess_at_call(State& state, const std::string& function, const Arguments& given) {
  if (function.ends_with("_from_spec") || function.ends_with(".load_module"))
    state.add({.kind = Action::Kind::imports, .path = "*"});
  state.has_lost_track |= function.starts_with("runpy.") || function.ends_with("_module");
  const bool only_keeps =
      function.empty() || function.ends_with(".append") || function.ends_with(".add");
  for (const Value& value : given.values) {
    if (function == "os.chdir" || function == "os.putenv")
      state.record({.kind = Action::Kind::puts_on_path}, value);
    for (const Item& item : value) {
      if (item.kind == Kind::handle && !only_keeps)
        state.add({.kind = Action::Kind::unregisters, .path = item.text});
      const auto folder =
          item.is_text() ? to_site_path(normal_path(item.text), state.sources) : std::nullopt;
      if (folder && (function.starts_with("sys.path.") || function == "site.addsitedir"))
        add_once(state.import_roots, *folder);
      if (folder && contains(lower(function), "dll"))
        state.record({.kind = Action::Kind::registers}, {item});
    }
  }
}

}  // namespace

bool is_known_name(const std::string& full_name) {
  static const Strings others = {
      "builtins.getattr", "builtins.hasattr",         "ctypes",     "ctypes.cdll",
      "ctypes.windll",    std::string(kKernel),       "contextlib", "importlib.import_module",
      "importlib.util",   "importlib.util.find_spec", "os.environ", "sys",
      "sys.version_info", "sys.version_info.minor",   "typing"};
  const auto below = functions().lower_bound(full_name + '.');
  return functions().contains(full_name) || has(others, full_name) ||
         (below != functions().end() && below->first.starts_with(full_name + '.')) ||
         is_known_dll_call(full_name) || foreign_value(full_name) != name_value(full_name);
}

Value foreign_value(const std::string& full_name) {
  static const std::map<std::string_view, Value> constants = {
      {"builtins.True", truth_value(true)},
      {"builtins.False", truth_value(false)},
      {"builtins.None", name_value("None")},
      {"typing.TYPE_CHECKING", truth_value(false)},
      {"os.name", text_value("nt")},
      {"os.sep", text_value("/")},
      {"os.path.sep", text_value("/")},
      {"os.pathsep", text_value(";")},
      {"os.pardir", text_value("..")},
      {"os.path.pardir", text_value("..")},
      {"sys.platform", text_value("win32")},
      {"sys.version_info.major", name_value("3")},
      {"sys.prefix", text_value(kPrefixTop)},
      {"sys.exec_prefix", text_value(kPrefixTop)},
      {"sys.executable", text_value(in_folder(kPythonTop, "python.exe"))}};
  const auto found = constants.find(full_name);
  return found != constants.end() ? found->second : name_value(full_name);
}

std::optional<bool> has_attribute(const std::string& full_name, const Sources& sources) {
  if (full_name == "os.add_dll_directory") return sources.newest_python >= Version{3, 8};
  if (full_name == "sys.frozen" || full_name == "sys._MEIPASS") return false;
  return is_known_name(full_name) ? std::optional(true) : std::nullopt;
}

std::optional<Action::Kind> action_of_call(std::string_view function) {
  const std::string_view last = function.substr(function.rfind('.') + 1);
  if (has(registering_calls(), last)) return Action::Kind::registers;
  return has(opening_calls(), last) ? std::optional(Action::Kind::opens) : std::nullopt;
}

bool handles_dlls(std::string_view source) {
  return uses_word(source, registering_calls()) || uses_word(source, opening_calls());
}

Value call_foreign(State& state, const std::string& function, const Arguments& given) {
  Value result = unknown_value();
  const auto known = functions().find(function);
  if (const auto kind = action_of_call(function)) {
    result = call_about_dlls(state, *kind, function, given);
  } else if (known != functions().end() && given.is_complete && given.named.empty()) {
    result = known->second(state, given);
  } else {
    for (const Value& value : given.values) state.escape(value);
    for (const auto& [keyword, value] : given.named) state.escape(value);
    guess_at_call(state, function, given);
  }
  if (!is_exact(result)) state.risk();
  return result;
}

}  // namespace wheelrepair::python
