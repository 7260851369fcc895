// The values that `read_own_code` computes with, and Python's operators on them.
#pragma once

#include "python/actions.hpp"

namespace wheelrepair::python {

// No file name can hold these. The first stands for any text, and the others start absolute paths.
constexpr char kUnknown = '|';
constexpr std::string_view kPrefixTop = "<prefix>";
constexpr std::string_view kSiteTop = "<prefix>/Lib/site-packages";
constexpr std::string_view kPythonTop = "<python>";  ///< The folder of python.exe.
constexpr std::string_view kOutside = "<outside>|";  ///< What the environment's variables hold.

struct List;

/// One thing that an expression may be.
struct Item {
  enum class Kind : std::uint8_t {
    name,  ///< Something that is not the wheel's, such as "os.path.join", "True" or "3".
    text,
    path,      ///< Of pathlib.
    list,      ///< Or a tuple, or a set.
    module,    ///< Of the wheel, by its path without ".py" or "/__init__.py".
    function,  ///< Of the wheel; `text` is its number.
    spec,      ///< Of one of the wheel's modules, whose file is `text`.
    handle,    ///< With which the registration of the folder `text` can be undone.
  };

  Kind kind = Kind::name;
  std::string text;
  bool is_listed = false;  ///< It comes from listing a folder.
  List* list = nullptr;

  [[nodiscard]] bool is_text() const { return kind == Kind::text || kind == Kind::path; }
  [[nodiscard]] std::string as_text() const { return is_text() ? text : std::string(1, kUnknown); }
  bool operator==(const Item&) const = default;
};

/// Its alternatives.
using Value = std::vector<Item>;

struct List {
  struct Element {
    Value value;
    bool is_sure = true;  ///< Else it may be absent.
  };

  std::vector<Element> elements;
  bool is_ordered = true;    ///< Else they come in any order, and any number of times.
  bool is_full = false;      ///< It has never been empty.
  bool is_iterator = false;  ///< It gives its elements only once.
  bool is_lost = false;      ///< Code that is not followed may change it.
  std::size_t born = 0;

  /// They are being taken from it.
  void use() {
    for (Element& element : elements) element.is_sure &= !is_iterator;
  }
  /// Whether an index says which element is meant.
  [[nodiscard]] bool is_exact() const {
    return is_ordered && std::ranges::all_of(elements, &Element::is_sure);
  }
};

inline Value text_value(std::string_view text) {
  return {{Item::Kind::text, std::string(text)}};
}
inline Value name_value(std::string_view name) {
  return {{Item::Kind::name, std::string(name)}};
}
inline Value unknown_value() {
  return name_value({&kUnknown, 1});
}
Value truth_value(std::optional<bool> truth);

/// Whether it is one thing, all of which is known.
bool is_exact(const Value& value);
/// Unset unless it is exact, and a string.
std::optional<std::string> exact_text(const Value& value);
/// Null unless it is sure to be this list.
inline List* exact_list(const Value& value) {
  return value.size() == 1 ? value[0].list : nullptr;
}
/// Unset if it may be either.
std::optional<bool> truth_of(const Value& value);
/// A value that is one of the two.
Value either(Value a, const Value& b);
/// What iterating over it may give.
Value any_element(const Value& value);

using TextOperation = std::function<std::string(const std::string&, const std::string&)>;
/// For each pair of alternatives.
Value combine(const Value& left, const Value& right, Item::Kind kind, const TextOperation& join);
std::string join_path(const std::string& folder, const std::string& below);
/// `operation` is a comparison, `in`, `is`, `+`, `/` or `%`; any other gives an unknown value.
Value operate(const Value& left, std::string_view operation, const Value& right,
              const Sources& sources);

/// With forward slashes, and without "." and "..".
std::string normal_path(std::string_view path);
/// Unset if it lies outside the environment.
std::optional<std::string> to_site_path(std::string_view path, const Sources& sources);

}  // namespace wheelrepair::python
