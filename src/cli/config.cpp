#include "cli/config.hpp"

#include "base/file_source.hpp"
#include "catalog/table.hpp"

namespace wheelrepair {
namespace {

Config::Entry read_entry(const Path& file, const toml::key& key, const toml::node& node) {
  Config::Entry entry{.option = "--" + replace_all(trim(key.str(), "-"), "_", "-"),
                      .flag = node.value_exact<bool>(),
                      .place = fmt::format("{}, line {}", to_text(file), node.source().begin.line)};
  const auto add = [&](const toml::node& value) {
    // A float is no text: 3.10 would become 3.1.
    if (!value.is_string() && !value.is_integer())
      fail("{}: `{}` takes true, false, a whole number, a text in quotes, or a list of texts",
           entry.place, key.str());
    entry.values.push_back(value.is_string() ? value.value_or(std::string())
                                             : std::to_string(value.value_or(std::int64_t{0})));
  };
  if (const toml::array* const list = node.as_array()) {
    std::ranges::for_each(*list, add);
  } else if (!entry.flag) {
    add(node);
  }
  return entry;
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
  const std::string text = named || file_info(config.file) ? read_text_file(config.file) : "";
  // What is wrong with another tool's file is not ours to report.
  if (!named && !contains(text, "tool.wheelrepair")) return config;
  const toml::table document = parse_toml(text, to_text(config.file));
  const toml::table* options = document["tool"]["wheelrepair"].as_table();
  if (options == nullptr && !iequals(file_name(config.file), "pyproject.toml")) options = &document;
  if (options == nullptr) return config;
  for (const auto& [key, node] : *options)
    config.entries.push_back(read_entry(config.file, key, node));
  return config;
} catch (const Error& error) {
  throw UsageError(error.what(), error.hint());
}

}  // namespace wheelrepair
