#include "cli/config.hpp"

#include "base/file_source.hpp"
#include "catalog/table.hpp"

namespace wheelrepair {
namespace {

constexpr std::string_view kTool = "wheelrepair";
constexpr const char* kQuotesHint =
    R"(in double quotes a backslash starts an escape; use single quotes, as in 'C:\Users\me')";

std::string place_of(const Path& file, const toml::source_region& source) {
  return fmt::format("{}, line {}", to_text(file), source.begin.line);
}

Config::Entry read_entry(const Path& file, const toml::key& key, const toml::node& node) {
  Config::Entry entry{.key = replace_all(trim(key.str(), "-"), "_", "-"),
                      .is_list = node.is_array(),
                      .flag = node.value_exact<bool>(),
                      .place = place_of(file, node.source())};
  const auto add = [&](const toml::node& value) {
    // A float is no text: 3.10 would become 3.1.
    if (!value.is_string() && !value.is_integer())
      fail("{}: `{}` takes true, false, a whole number, a text in quotes, or a list of texts",
           entry.place, key.str());
    const std::string& text = entry.values.emplace_back(
        value.is_string() ? value.value_or(std::string())
                          : std::to_string(value.value_or(std::int64_t{0})));
    if (std::ranges::any_of(trim(text, "\n"), [](char c) { return c >= 0 && c < ' '; }))
      throw Error(fmt::format("{}: `{}` holds a tab or the like", entry.place, key.str()),
                  kQuotesHint);
  };
  if (const toml::array* const list = node.as_array()) {
    std::ranges::for_each(*list, add);
  } else if (!entry.flag) {
    add(node);
  }
  return entry;
}

/// So that a misspelling, or the bytes between UTF-16's letters, does not hide our name.
std::string without_filling(std::string_view text) {
  std::string bare = lower(text);
  std::erase_if(bare, [](char c) { return c == '-' || c == '_' || c == '\0'; });
  return bare;
}

/// Unset if it is only some other tool's mistake.
std::optional<toml::table> parse_file(const Config& config) {
  const std::string file = to_text(config.file);
  std::string text;
  try {
    text = read_text_file(config.file);
    return toml::parse(text, file);
  } catch (const Error&) {
    if (config.is_named) throw;
  } catch (const toml::parse_error& error) {
    if (!config.is_named && !contains(without_filling(text), kTool)) return std::nullopt;
    if (has(text, '\0')) {
      throw Error(file + " is not UTF-8: it holds NUL bytes, as UTF-16 does",
                  "save it as UTF-8; `>` and `>>` of PowerShell 5 write UTF-16");
    }
    std::string_view rest = text;
    std::string_view line;
    for (unsigned i = 0; i < error.source().begin.line; ++i) line = take_line(rest);
    throw Error(fmt::format("{}: {}", place_of(config.file, error.source()), error.description()),
                has(line, '\\') && has(line, '"') ? kQuotesHint : "");
  }
  return std::nullopt;
}

/// Such as [wheelrepair] and [tool.wheel-repair].
void refuse_misplaced_table(const Path& file, const toml::table& table, const std::string& above) {
  for (const auto& [key, node] : table) {
    const std::string name = above + std::string(key.str());
    if (above.empty() && matches("tool*", name) && node.is_table())
      refuse_misplaced_table(file, *node.as_table(), name + '.');
    if (without_filling(key.str()) == kTool && (name != "tool.wheelrepair" || !node.is_table())) {
      throw Error(fmt::format("{}: the options in `{}` would not be read",
                              place_of(file, key.source()), name),
                  "put them under [tool.wheelrepair]");
    }
  }
}

}  // namespace

std::string Config::from_its_folder(const std::string& paths, bool is_list) const {
  if (!file.has_parent_path()) return paths;
  Strings all = is_list ? split_list(paths) : Strings{paths};
  for (std::string& path : all) path = '"' + to_text(file.parent_path() / clean_path(path)) + '"';
  return join(all, ";");
}

Config read_config(const std::optional<Path>& named) try {
  Config config{named.value_or("pyproject.toml"), named.has_value()};
  const std::optional<toml::table> document = parse_file(config);
  if (!document) return config;
  refuse_misplaced_table(config.file, *document, "");
  const toml::table* options = (*document)["tool"][kTool].as_table();
  if (options == nullptr && !iequals(file_name(config.file), "pyproject.toml"))
    options = &*document;
  if (options == nullptr) return config;
  for (const auto& [key, node] : *document) {
    if (config.is_named && options != &*document && !node.is_table())
      fail("{}: `{}` stands outside [tool.wheelrepair]", place_of(config.file, key.source()),
           key.str());
  }
  std::set<std::string> keys;
  for (const auto& [key, node] : *options) {
    const Config::Entry& entry = config.entries.emplace_back(read_entry(config.file, key, node));
    if (entry.key == "config") fail("{}: one options file cannot name another", entry.place);
    if (!keys.insert(entry.key).second) fail("{}: `{}` is given twice", entry.place, entry.key);
  }
  return config;
} catch (const Error& error) {
  throw UsageError(error.what(), error.hint());
}

}  // namespace wheelrepair
