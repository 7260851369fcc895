#include "python/values.hpp"

#include <span>

namespace wheelrepair::python {
namespace {

/// With these, made-up code cannot take much memory or time.
constexpr std::size_t kMostItems = 256;
constexpr std::size_t kLongestText = 1024;

constexpr std::string_view kVersionInfo = "sys.version_info";

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return has(names, name);
}

std::string text_of(const Item& item) {
  return item.kind == Item::Kind::text ? item.text : "*";
}

template <typename Function>
Value map_texts(const Value& value, const Function& function) {
  Value result;
  for (const Item& item : value) add_items(result, {item.with_text(function(text_of(item)))});
  return result;
}

template <typename Function>
Value pair_texts(const Value& left, const Value& right, const Function& function) {
  if (left.size() * right.size() > kMostItems) return unknown_value();
  Value result;
  for (const Item& a : left) {
    for (const Item& b : right) {
      add_items(result,
                {{Item::Kind::text, replace_all(function(text_of(a), text_of(b)), "**", "*"),
                  a.is_sure && b.is_sure, a.is_listed || b.is_listed}});
    }
  }
  return result;
}

Value join_paths(const Value& left, const Value& right) {
  return pair_texts(left, right, [](const std::string& a, const std::string& b) {
    return b.starts_with('<') ? b : in_folder(a, b);
  });
}

std::string parent_of(const std::string& path) {
  std::string normal = normal_path(path);
  if (normal == kOutside) return normal;
  return has(normal, '/') && name_of(normal) != "*" ? std::string(folder_of(normal)) : "*";
}

/// Puts `value` in place of the first `%s` or `{...}`.
Value fill_in(const Value& format, const Value& value, char opening) {
  return pair_texts(format, value, [&](std::string text, const std::string& part) {
    const std::size_t start = text.find(opening);
    const std::size_t end = opening == '%' ? start + 1 : text.find('}', start);
    return start == std::string::npos || end >= text.size()
               ? text
               : text.replace(start, end + 1 - start, part);
  });
}

/// The binaries, and the folders above them, that a pattern matches.
Value list_matches(const Value& patterns, const Sources& sources) {
  Value found;
  for (const Item& item : patterns) {
    const std::string pattern = normal_path(text_of(item));
    const auto in_site = to_site_path(pattern, sources);
    if (!in_site || in_site->starts_with('*')) add_items(found, text_value(pattern));
    if (!in_site || in_site->starts_with('*')) continue;
    std::set<std::string_view> paths;
    for (const std::string& binary : sources.binaries) {
      for (std::string_view path = binary; !path.empty(); path = folder_of(path)) {
        const bool fits = contains(pattern, "**") ? matches(replace_all(*in_site, "**/", "*"), path)
                                                  : std::ranges::count(path, '/') ==
                                                            std::ranges::count(*in_site, '/') &&
                                                        matches(*in_site, path);
        if (fits) paths.insert(path);
      }
    }
    for (const std::string_view path : paths) {
      const bool is_data = istarts_with(path, sources.prefix + '/');
      add_items(found, {{Item::Kind::text,
                         is_data ? in_folder(kPrefixTop, path.substr(sources.prefix.size() + 1))
                                 : in_folder(kSiteTop, path),
                         item.is_sure, has(pattern, '*')}});
    }
  }
  return found;
}

/// Only binaries are known, so nothing is ever known to be absent.
std::optional<bool> exists(const Value& path, const Sources& sources) {
  return exact_text(path) && exact_text(list_matches(path, sources)) &&
                 to_site_path(path[0].text, sources)
             ? std::optional(true)
             : std::nullopt;
}

template <typename Type>
std::optional<bool> compare(const Type& a, std::string_view relation, const Type& b) {
  const std::map<std::string_view, bool> answers = {{"==", a == b}, {"!=", a != b}, {"<", a < b},
                                                    {"<=", a <= b}, {">", a > b},   {">=", a >= b}};
  return answers.contains(relation) ? std::optional(answers.at(relation)) : std::nullopt;
}

/// True or false only if the oldest Python and a future one agree.
std::optional<bool> compare_python(std::string_view relation, const Value& tuple,
                                   const Sources& sources) {
  if (tuple.size() < 2 || !is_one_of(relation, {"<", ">="})) return std::nullopt;
  const auto version = Version::find_in(tuple[0].text + '.' + tuple[1].text);
  if (!version) return std::nullopt;
  const auto answer = compare(sources.oldest_python, relation, *version);
  return answer == compare(Version{3, 99}, relation, *version) ? answer : std::nullopt;
}

std::optional<bool> test_relation(const Value& left, std::string_view relation, const Value& right,
                                  const Sources& sources) {
  if (left == name_value(std::string(kVersionInfo)))
    return compare_python(relation, right, sources);
  if (relation == "is" && right == name_value("None")) {
    if (left == right) return true;
    return truth_of(left) == true ? std::optional(false) : std::nullopt;
  }
  const auto a = exact_text(left);
  const auto b = exact_text(right);
  const auto is_known = [](const Item& item) { return exact_text({item}).has_value(); };
  if (a && relation == "in" && right.size() > 1 && std::ranges::all_of(right, is_known))
    return has(right, left[0]);
  if (!a || !b) return std::nullopt;
  if (relation == "in") return contains(*b, *a);
  return is_one_of(relation, {"==", "!="}) ? compare(*a, relation, *b) : std::nullopt;
}

Value test_text(std::string_view name, const Value& subject, const Value& parts) {
  const auto text = exact_text(subject);
  if (!text) return unknown_value();
  std::optional<bool> answer = false;
  for (const Item& item : parts) {
    const auto part = exact_text({item});
    if (!part) answer.reset();
    if (part && (name == "startswith" ? text->starts_with(*part) : text->ends_with(*part)))
      return truth_value(true);
  }
  return truth_value(answer);
}

Value folder_of_package(const Value& package) {
  Value folders = package;
  for (Item& item : folders) {
    const bool is_module = item.kind == Item::Kind::module;
    item = {Item::Kind::text,
            in_folder(kSiteTop, is_module ? item.text : replace_all(text_of(item), ".", "/"))};
  }
  return folders;
}

Value call_with_one(std::string_view name, const Value& first, const Sources& sources) {
  if (is_one_of(name, {"str",
                       "fspath",
                       "fsencode",
                       "fsdecode",
                       "encode",
                       "decode",
                       "abspath",
                       "realpath",
                       "normpath",
                       "normcase",
                       "resolve",
                       "absolute",
                       "as_posix",
                       "expanduser",
                       "c_wchar_p",
                       "c_char_p",
                       "create_unicode_buffer",
                       "sorted",
                       "reversed",
                       "list",
                       "tuple",
                       "set",
                       "strip",
                       "as_file"}))
    return first;
  if (is_one_of(name, {"dirname", "parent"})) return map_texts(first, parent_of);
  if (is_one_of(name, {"basename", "name"}))
    return map_texts(first,
                     [](const std::string& p) { return std::string(name_of(normal_path(p))); });
  if (name == "lower" && first.size() == 1 && !first[0].text.starts_with('<'))
    return map_texts(first, [](const std::string& text) { return lower(text); });
  if (is_one_of(name, {"glob", "iglob"})) return list_matches(first, sources);
  if (is_one_of(name, {"iterdir", "scandir", "listdir"})) {
    const Value entries = list_matches(join_paths(first, unknown_value()), sources);
    return name == "listdir" ? call_with_one("name", entries, sources) : entries;
  }
  if (is_one_of(name, {"exists", "isdir", "is_dir", "isfile", "is_file"}))
    return truth_value(exists(first, sources));
  if (name == "files") return folder_of_package(first);
  if (name == "get_path" && (exact_text(first) == "platlib" || exact_text(first) == "purelib"))
    return text_value(std::string(kSiteTop));
  if (name == "get_path" && exact_text(first) == "data") return text_value(std::string(kPrefixTop));
  return unknown_value();
}

Value call_with_two(std::string_view name, const Value& first, const Value& second,
                    const Sources& sources) {
  if (is_one_of(name, {"startswith", "endswith"})) return test_text(name, first, second);
  if (name == "with_name") return join_paths(map_texts(first, parent_of), second);
  if (is_one_of(name, {"glob", "rglob"}) && !second.empty() && second[0].kind == Item::Kind::text) {
    const std::string pattern = (name == "rglob" ? "/**/" : "/") + second[0].text;
    return list_matches(
        map_texts(first, [&](const std::string& folder) { return folder + pattern; }), sources);
  }
  if (name == "hasattr")
    return truth_value(exact_text(second) == "add_dll_directory" ? std::optional(true)
                                                                 : std::nullopt);
  return call_with_one(name, first, sources);
}

}  // namespace

Value truth_value(std::optional<bool> truth) {
  return truth ? name_value(*truth ? "True" : "False") : unknown_value();
}

std::optional<bool> truth_of(const Value& value) {
  if (value.size() != 1 || !value[0].is_sure) return std::nullopt;
  const Item::Kind kind = value[0].kind;
  const std::string& text = value[0].text;
  if (kind == Item::Kind::text)
    return exact_text(value) ? std::optional(!text.empty() && text != "0") : std::nullopt;
  if (kind != Item::Kind::name || text == "True" || text == "os.add_dll_directory") return true;
  return is_one_of(text, {"False", "None"}) ? std::optional(false) : std::nullopt;
}

std::optional<std::string> exact_text(const Value& value) {
  const bool is_exact = value.size() == 1 && value[0].is_sure && !has(text_of(value[0]), '*') &&
                        !contains(value[0].text, kOutside);
  return is_exact ? std::optional(value[0].text) : std::nullopt;
}

void add_items(Value& value, const Value& more) {
  for (const Item& item : more) {
    const bool fits = value.size() < kMostItems && item.text.size() <= kLongestText;
    add_once(value, fits ? item : unknown_value()[0]);
  }
}

Value either(Value a, const Value& b) {
  if (a == b) return a;
  append(a, b);
  Value result;
  for (Item& item : a) item.is_sure = false;
  add_items(result, a);
  return result;
}

Value operate(const Value& left, std::string_view operation, const Value& right,
              const Sources& sources) {
  if (operation == "/") return join_paths(left, right);
  if (operation == "%") return right.size() == 1 ? fill_in(left, right, '%') : unknown_value();
  if (operation != "+") return truth_value(test_relation(left, operation, right, sources));
  // A path is never the end of a string, so this joins two lists.
  if (left.empty() || right.empty() ||
      (right[0].text.starts_with(kPrefixTop) && left[0].text.starts_with('<'))) {
    Value both = left;
    add_items(both, right);
    return both;
  }
  return pair_texts(left, right, std::plus<std::string>());
}

std::string normal_path(std::string_view path) {
  Strings parts;
  for (std::string& part : split(path, "/\\")) {
    if (part == ".." && (parts.size() < 2 || parts.back() == "*")) return "*";
    if (part == "..") parts.pop_back();
    if (part != "." && part != "..") parts.push_back(std::move(part));
  }
  return join(parts, "/");
}

std::optional<std::string> to_site_path(std::string_view path, const Sources& sources) {
  if (path.starts_with('*')) return std::string(path);
  if (istarts_with(path, kSiteTop)) return std::string(trim(path.substr(kSiteTop.size()), "/"));
  if (path.starts_with(kPrefixTop))
    return sources.prefix + std::string(path.substr(kPrefixTop.size()));
  return std::nullopt;
}

Value constant(const std::string& name) {
  static const std::map<std::string_view, std::string_view> texts = {
      {"os.name", "nt"},
      {"sys.platform", "win32"},
      {"os.sep", "/"},
      {"os.path.sep", "/"},
      {"os.pardir", ".."},
      {"os.path.pardir", ".."},
      {"sys.prefix", kPrefixTop},
      {"sys.exec_prefix", kPrefixTop},
      {"os.environ", kOutside},
      {"sys.executable", kOutside}};
  if (name.ends_with("TYPE_CHECKING")) return truth_value(false);
  return texts.contains(name) ? text_value(std::string(texts.at(name))) : name_value(name);
}

Value call_known(std::string_view name, const std::vector<Value>& arguments,
                 const Sources& sources) {
  if (name == "system" && arguments.empty()) return text_value("Windows");
  if (name == "getsitepackages") return text_value(std::string(kSiteTop));
  if (arguments.empty()) return is_one_of(name, {"list", "set"}) ? Value() : unknown_value();
  Value result = arguments[0];
  const auto others = std::span(arguments).subspan(1);
  if (name == "getenv" || (result == constant("os.environ") && is_one_of(name, {"get", "split"})))
    return others.size() > (name == "getenv" ? 0U : 1U)
               ? either(constant("os.environ"), others.back())
               : constant("os.environ");
  if (name == "resource_filename") result = folder_of_package(result);
  if (is_one_of(name,
                {"join", "joinpath", "Path", "PurePath", "WindowsPath", "resource_filename"})) {
    for (const Value& part : others) result = join_paths(result, part);
    return result;
  }
  if (name == "format") {
    for (const Value& part : others) result = fill_in(result, part, '{');
    return result;
  }
  if (others.empty())
    return name == "split" ? map_texts(result, parent_of) : call_with_one(name, result, sources);
  return call_with_two(name, result, others[0], sources);
}

}  // namespace wheelrepair::python
