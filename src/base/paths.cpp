#include "base/paths.hpp"

#include <ranges>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace wheelrepair {
namespace {

class TreeWalk {
 public:
  Tree run(const Path& folder) {
    visit(folder, "", real_path(folder).value_or(folder));
    std::ranges::sort(tree_.files);
    std::ranges::sort(tree_.gaps, {}, &Tree::Gap::path);
    return std::move(tree_);
  }

 private:
  void visit(const Path& folder, const std::string& prefix, const Path& real) {
    std::vector<FolderEntry> entries;
    try {
      entries = read_folder(folder);
    } catch (const Error& error) {
      tree_.gaps.push_back({prefix, error.what(), true});
    }
    entries_ += entries.size();
    if (entries_ > limits::kMembers) fail("has more than the limit of {} files", limits::kMembers);
    open_.push_back(real);
    for (const FolderEntry& entry : entries) {
      const Path path = folder / to_path(entry.name);
      const std::string name = in_folder(prefix, entry.name);
      const std::optional<Path> target = entry.is_link ? real_path(path) : real / path.filename();
      if (!target) {
        tree_.gaps.push_back({name, "it is a link that leads nowhere"});
      } else if (!entry.is_folder) {
        tree_.files.push_back(name);
      } else if (!entry.is_link || !leads_back(*target)) {
        visit(path, name, *target);
      } else if (!has(open_, *target)) {
        tree_.gaps.push_back({name, "it is a link to a folder that holds it"});
      }
    }
    open_.pop_back();
  }

  [[nodiscard]] bool leads_back(const Path& target) const {
    return std::ranges::any_of(
        open_, [&](const Path& open) { return path_below(target, open).has_value(); });
  }

  Tree tree_;
  std::vector<Path> open_;  ///< The real paths of the folders being visited.
  std::size_t entries_ = 0;
};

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

std::vector<FolderEntry> list_folder(const Path& folder) {
  try {
    return read_folder(folder);
  } catch (const Error&) {
    return {};
  }
}

std::optional<std::string> path_below(const Path& folder, const Path& path) {
  const std::string top = replace_all(to_text(folder / ""), "\\", "/");
  const std::string full = replace_all(to_text(path / ""), "\\", "/");
  if (!istarts_with(full, top)) return std::nullopt;
  return std::string(trim(std::string_view(full).substr(top.size()), "/"));
}

std::string file_name(const Path& path) {
  return to_text(path.filename());
}

const std::vector<FolderEntry>& Listings::list(const Path& folder) const {
  const auto [listing, is_new] = entries_.try_emplace(folder);
  if (is_new) listing->second = list_folder(folder);
  return listing->second;
}

std::vector<Path> Listings::glob(const Path& root, std::string_view pattern) const {
  std::vector<Path> found = {root};
  for (const std::string& part : split(pattern, "/")) {
    if (part == ".") continue;
    std::vector<Path> deeper;
    for (const Path& folder : found) {
      if (part == "..") {
        deeper.push_back(absolute_path(folder).parent_path());
        continue;
      }
      Strings names;
      for (const FolderEntry& entry : list(folder)) {
        if (matches(part, entry.name)) names.push_back(entry.name);
      }
      std::ranges::sort(names, natural_less);
      for (const std::string& name : std::views::reverse(names))
        deeper.push_back(folder / to_path(name));
    }
    found = std::move(deeper);
  }
  return found;
}

std::vector<Path> Listings::glob(const Path& root, const Strings& patterns) const {
  std::vector<Path> found;
  for (const std::string& pattern : patterns) append(found, glob(root, pattern));
  return found;
}

std::vector<Path> glob(const Path& root, std::string_view pattern) {
  return Listings().glob(root, pattern);
}

std::vector<Path> glob(const Path& root, const Strings& patterns) {
  return Listings().glob(root, patterns);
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

Tree list_tree(const Path& folder) {
  return TreeWalk().run(folder);
}

std::vector<Path> programs_on_path(const Environment& environment, const Strings& names) {
  std::vector<Path> programs;
  for (const std::string& folder : split_list(variable(environment, "PATH")))
    append(programs, glob(clean_path(folder), names));
  return programs;
}

std::vector<Path> programs_named(const Path& named, const Environment& environment) {
  const Strings names = {to_text(named), to_text(named) + ".exe"};
  // The current folder comes last, since it may be a stranger's checkout.
  std::vector<Path> found =
      named.has_parent_path() ? std::vector<Path>() : programs_on_path(environment, names);
  for (const std::string& name : names) found.push_back(to_path(name));
  std::erase_if(found, [](const Path& path) { return !file_info(path) || is_folder(path); });
  return found;
}

}  // namespace wheelrepair
