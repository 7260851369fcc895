#include "python/values.hpp"

namespace wheelrepair::python {
namespace {

/// With these, made-up code cannot take much memory or time.
constexpr std::size_t kMostItems = 64;
constexpr std::size_t kLongestText = 1024;

std::optional<std::uint64_t> number_of(const Value& value) {
  return is_exact(value) && !value[0].is_text() ? parse_number(value[0].text) : std::nullopt;
}

std::optional<bool> truth_of_item(const Item& item) {
  if (item.kind == Item::Kind::name) {
    if (item.text == "True" || item.text == "os.add_dll_directory") return true;
    return item.text == "False" || item.text == "None" ? std::optional(false) : std::nullopt;
  }
  const bool may_be_empty = item.list != nullptr ? !item.list->is_full : has(item.text, kUnknown);
  return may_be_empty ? std::nullopt
                      : std::optional(item.kind != Item::Kind::text || !item.text.empty());
}

template <typename Type>
std::optional<bool> compare(const Type& a, std::string_view relation, const Type& b) {
  const std::map<std::string_view, bool> answers = {{"==", a == b}, {"!=", a != b}, {"<", a < b},
                                                    {"<=", a <= b}, {">", a > b},   {">=", a >= b}};
  return answers.contains(relation) ? std::optional(answers.at(relation)) : std::nullopt;
}

/// Of `sys.version_info` or its second number, if all of the wheel's Pythons agree.
std::optional<bool> compare_python(std::string_view relation, const Value& right,
                                   const Sources& sources) {
  std::vector<Value> parts = {name_value("3"), right};
  if (const List* const tuple = exact_list(right); tuple != nullptr && tuple->is_exact()) {
    parts.assign(3, name_value("0"));
    for (std::size_t i = 0; i < std::min(parts.size(), tuple->elements.size()); ++i)
      parts[i] = tuple->elements[i].value;
  }
  const auto major = number_of(parts[0]);
  const auto minor = number_of(parts[1]);
  if (!major || !minor) return std::nullopt;
  const Version version{static_cast<unsigned>(*major), static_cast<unsigned>(*minor)};
  const bool is_from_start = version == sources.oldest_python &&
                             (relation == ">=" || relation == "<") &&
                             (parts.size() < 3 || number_of(parts[2]) == 0U);
  const bool is_between = version >= sources.oldest_python && version <= sources.newest_python;
  return is_between && !is_from_start ? std::nullopt
                                      : compare(sources.oldest_python, relation, version);
}

/// A path's true spelling is not known.
std::optional<std::string> plain_text(const Value& value) {
  const auto text = exact_text(value);
  return text && text->find_first_of("</\\") == std::string::npos ? text : std::nullopt;
}

std::optional<bool> test_relation(const Value& left, std::string_view relation, const Value& right,
                                  const Sources& sources) {
  if (left == name_value(right[0].list != nullptr ? "sys.version_info" : "sys.version_info.minor"))
    return compare_python(relation, right, sources);
  if (relation == "is" && right == name_value("None")) {
    if (left == right) return true;
    return truth_of(left) == true ? std::optional(false) : std::nullopt;
  }
  if (number_of(left) && number_of(right))
    return compare(number_of(left), relation, number_of(right));
  const auto a = plain_text(left);
  const List* const list = exact_list(right);
  if (a && relation == "in" && list != nullptr &&
      std::ranges::all_of(list->elements, &List::Element::is_sure)) {
    const Value all = any_element(right);
    if (all.size() == list->elements.size() &&
        std::ranges::all_of(list->elements,
                            [](const auto& one) { return !!plain_text(one.value); }))
      return has(all, text_value(*a)[0]);
  }
  const auto b = plain_text(right);
  if (!a || !b) return std::nullopt;
  return relation == "in" ? contains(*b, *a) : compare(*a, relation, *b);
}

std::string fill_in(std::string format, const std::string& text) {
  const std::size_t at = format.find("%s");
  const bool is_alone = at != std::string::npos && std::ranges::count(format, '%') == 1;
  return is_alone ? format.replace(at, 2, text) : std::string(1, kUnknown);
}

}  // namespace

Value truth_value(std::optional<bool> truth) {
  return truth ? name_value(*truth ? "True" : "False") : unknown_value();
}

bool is_exact(const Value& value) {
  return value.size() == 1 && !has(value[0].text, kUnknown);
}

std::optional<std::string> exact_text(const Value& value) {
  return is_exact(value) && value[0].kind == Item::Kind::text ? std::optional(value[0].text)
                                                              : std::nullopt;
}

std::optional<bool> truth_of(const Value& value) {
  const std::optional<bool> truth = truth_of_item(value[0]);
  const auto agrees = [&](const Item& item) { return truth_of_item(item) == truth; };
  return std::ranges::all_of(value, agrees) ? truth : std::nullopt;
}

Value either(Value a, const Value& b) {
  for (const Item& item : b) {
    const bool fits = a.size() < kMostItems && item.text.size() <= kLongestText;
    add_once(a, fits || has(a, item) ? item : unknown_value()[0]);
  }
  return a;
}

Value any_element(const Value& value) {
  Value all;
  for (const Item& item : value) {
    if (item.list == nullptr) all = either(std::move(all), unknown_value());
    if (item.list == nullptr) continue;
    for (const List::Element& one : item.list->elements) all = either(std::move(all), one.value);
  }
  return all.empty() ? unknown_value() : all;
}

Value combine(const Value& left, const Value& right, Item::Kind kind, const TextOperation& join) {
  if (left.size() * right.size() > kMostItems) return unknown_value();
  Value result;
  for (const Item& a : left) {
    for (const Item& b : right) {
      Item item{kind, join(a.as_text(), b.as_text()), a.is_listed || b.is_listed};
      if (kind == Item::Kind::path) item.text.resize(item.text.find_last_not_of("/\\") + 1);
      result = either(std::move(result), {item});
    }
  }
  return result;
}

std::string join_path(const std::string& folder, const std::string& below) {
  if (below.starts_with(kOutside) || below.find_first_of("/\\") == 0) return {kUnknown};
  if (below.empty() && !folder.empty()) return folder + '/';
  return below.starts_with('<') || has(below, ':') ? below : in_folder(folder, below);
}

Value operate(const Value& left, std::string_view operation, const Value& right,
              const Sources& sources) {
  const auto may_be = [&](Item::Kind kind) {
    return std::ranges::count(left, kind, &Item::kind) +
               std::ranges::count(right, kind, &Item::kind) >
           0;
  };
  if (operation == "/" && (may_be(Item::Kind::path) || !is_exact(left)))
    return combine(left, right, Item::Kind::path, join_path);
  if (operation == "%") return combine(left, right, Item::Kind::text, fill_in);
  if (operation == "+" && may_be(Item::Kind::text) && !may_be(Item::Kind::path))
    return combine(left, right, Item::Kind::text, std::plus<std::string>());
  return truth_value(test_relation(left, operation, right, sources));
}

std::string normal_path(std::string_view path) {
  Strings parts;
  for (const std::string& part : split(path, "/\\")) {
    if (part != ".." && part != ".") parts.push_back(part);
    if (part != "..") continue;
    // What lies above site-packages depends on how it was installed.
    const bool is_known =
        parts.size() > 1 && !has(parts.back(), kUnknown) && join(parts, "/") != kSiteTop;
    is_known ? parts.pop_back() : parts.assign(1, {kUnknown});
  }
  return join(parts, "/");
}

std::optional<std::string> to_site_path(std::string_view path, const Sources& sources) {
  if (istarts_with(std::string(path) + '/', std::string(kSiteTop) + '/'))
    return std::string(trim(path.substr(kSiteTop.size()), "/"));
  if (path.starts_with(kPrefixTop))
    return sources.prefix + std::string(path.substr(kPrefixTop.size()));
  return std::nullopt;
}

}  // namespace wheelrepair::python
