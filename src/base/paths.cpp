#include "base/paths.hpp"

#include <ranges>

namespace wheelrepair {
namespace {

void add_tree(const Path& folder, const std::string& prefix, Strings& files) {
  for (const FolderEntry& entry : list_folder(folder)) {
    const std::string path = in_folder(prefix, entry.name);
    if (!entry.is_folder) {
      files.push_back(path);
    } else if (!entry.is_link) {
      add_tree(folder / to_path(entry.name), path, files);
    }
  }
}

}  // namespace

Path clean_path(std::string_view text) {
  // cmd.exe passes "C:\dir\" as C:\dir", so a quote can be left without its partner.
  const std::string unquoted = replace_all(text, "\"", "");
  const Path path = to_path(replace_all(trim(unquoted), "\\", "/"));
  return path.has_relative_path() && !path.has_filename() ? path.parent_path() : path;
}

Strings split_list(std::string_view text) {
  const bool quotes_pair_up = std::ranges::count(text, '"') % 2 == 0;
  Strings items(1);
  bool quoted = false;
  for (const char c : text) {
    if (c == '"') {
      quoted = quotes_pair_up && !quoted;
    } else if (!quoted && has(kListSeparators, c)) {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  for (std::string& item : items) item = std::string(trim(item));
  std::erase(items, "");
  return items;
}

std::string variable(const Environment& environment, std::string_view name) {
  for (const auto& [key, value] : environment) {
    if (iequals(key, name)) return value;
  }
  return {};
}

bool is_folder(const Path& path) {
  const auto info = file_info(path);
  return info && info->is_folder;
}

std::string file_name(const Path& path) {
  return to_text(path.filename());
}

std::vector<Path> glob(const Path& root, std::string_view pattern) {
  std::vector<Path> found = {root};
  for (const std::string& part : split(pattern, "/")) {
    if (part == ".") continue;
    std::vector<Path> deeper;
    for (const Path& folder : found) {
      if (part == "..") {
        deeper.push_back(absolute_path(folder).parent_path());
        continue;
      }
      std::vector<FolderEntry> entries = list_folder(folder);
      std::erase_if(entries, [&](const FolderEntry& entry) { return !matches(part, entry.name); });
      std::ranges::sort(entries, natural_less, &FolderEntry::name);
      for (const FolderEntry& entry : std::views::reverse(entries)) {
        deeper.push_back(folder / to_path(entry.name));
      }
    }
    found = std::move(deeper);
  }
  return found;
}

std::vector<Path> expand_wildcards(const Path& pattern) {
  Path root = pattern;
  std::string rest;
  while (root.has_relative_path() && to_text(root).find_first_of("*?") != std::string::npos) {
    rest = in_folder(file_name(root), rest);
    root = root.parent_path();
  }
  std::vector<Path> found = glob(root.empty() ? "." : root, rest);
  if (root.empty()) {
    for (Path& path : found) path = path.lexically_normal();
  }
  std::ranges::reverse(found);
  return found;
}

Strings list_tree(const Path& folder) {
  Strings files;
  add_tree(folder, "", files);
  std::ranges::sort(files);
  return files;
}

}  // namespace wheelrepair
