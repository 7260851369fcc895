// A TOML table, read strictly: a wrong type, or a key that nothing reads, names its file and line.
#pragma once

#define TOML_HEADER_ONLY 0  // See toml_library.cpp.
#include <toml++/toml.h>

#include <functional>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace wheelrepair {

inline toml::table parse_toml(std::string_view text, const std::string& file) {
  try {
    return toml::parse(text, file);
  } catch (const toml::parse_error& error) {
    fail("{}, line {}: {}", file, error.source().begin.line, error.description());
  }
}

class Table {
 public:
  using Reader = std::function<void(Table&)>;

  explicit Table(const toml::table& table) : table_(table) {}

  [[noreturn]] void reject(std::string_view key, std::string_view why) const {
    const toml::source_region& at =
        table_.contains(key) ? table_.get(key)->source() : table_.source();
    fail("{}, line {}: `{}` {}", at.path ? *at.path : "", at.begin.line, key, why);
  }

  void require_all_read() const {
    for (const auto& [key, value] : table_) {
      if (read_.contains(key.str())) continue;
      const auto meant = near_miss(key.str(), {read_.begin(), read_.end()});
      reject(key.str(), "is not a key here" + (meant ? "; did you mean `" + *meant + "`?" : ""));
    }
  }

  void require(std::initializer_list<std::string_view> keys) const {
    for (const std::string_view key : keys) {
      if (!table_.contains(key)) reject(key, "is missing");
    }
  }

  bool flag(std::string_view key) {
    const auto* const value = take<bool>(key, "true or false");
    return value != nullptr && value->get();
  }

  std::string text(std::string_view key) {
    const auto* const value = take<std::string>(key, "a string");
    return value != nullptr ? value->get() : "";
  }

  Strings strings(std::string_view key) {
    Strings values;
    for (const toml::node& item : list(key)) {
      if (item.value_or(std::string()).empty())
        reject(key, "must hold strings, none of them empty");
      values.push_back(item.value_or(std::string()));
    }
    return values;
  }

  /// `text` is the value of `key`, one of its items, or the key itself.
  [[nodiscard]] Version version(std::string_view key, std::string_view text) const {
    const auto found = Version::find_in(text);
    if (!found) reject(key, "needs a version such as \"1.2\"");
    return *found;
  }
  Version version(std::string_view key) { return version(key, text(key)); }

  /// `names` are the enumerators in order; the first is the default.
  template <typename Enum>
  Enum choice(std::string_view key, const Strings& names) {
    const std::string value = text(key);
    const auto found = value.empty() ? names.begin() : std::ranges::find(names, value);
    if (found == names.end()) reject(key, "must be one of " + join(names, ", "));
    return static_cast<Enum>(found - names.begin());
  }

  void each_table(std::string_view key, const Reader& reader) {
    for (const toml::node& node : list(key)) {
      if (!node.is_table()) reject(key, "must hold tables");
      Table table(*node.as_table());
      reader(table);
      table.require_all_read();
    }
  }

  /// For a table whose keys are data.
  void each_key(std::string_view key,
                const std::function<void(Table&, const std::string&)>& reader) {
    if (const toml::table* const pairs = take<toml::table>(key, "a table")) {
      Table table(*pairs);
      for (const auto& [name, value] : *pairs) reader(table, std::string(name.str()));
    }
  }

 private:
  template <typename Type>
  auto take(std::string_view key, std::string_view type)
      -> decltype(std::declval<const toml::table&>().get_as<Type>(key)) {
    read_.emplace(key);
    if (table_.contains(key) && !table_.get(key)->is<Type>())
      reject(key, fmt::format("must be {}", type));
    return table_.get_as<Type>(key);
  }

  const toml::array& list(std::string_view key) {
    static const toml::array none;
    const toml::array* const array = take<toml::array>(key, "a list, or [[repeated]] tables");
    return array != nullptr ? *array : none;
  }

  const toml::table& table_;
  std::set<std::string, std::less<>> read_;
};

}  // namespace wheelrepair
