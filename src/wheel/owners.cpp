// For "a/b/__init__.pyd", the keys are that path, "a/b/<init>", "a/b/" and "a/", and, since it is a
// binary, "a/b/<binary>" and "a/<binary>". A DLL has "<dll>" and its name too.
#include "wheel/owners.hpp"

#include "base/file_source.hpp"
#include "base/paths.hpp"
#include "wheel/metadata.hpp"
#include "wheel/record.hpp"

namespace wheelrepair {
namespace {

constexpr std::string_view kInitKey = "<init>";
constexpr std::string_view kBinaryKey = "<binary>";
constexpr std::string_view kDllKey = "<dll>";
constexpr std::size_t kDeepestFolder = 32;

template <typename Item>
void sort_unique(std::vector<Item>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace

std::string project_of(std::string_view metadata_folder) {
  const std::string_view stem = stem_of(metadata_folder);
  return canonical_name(stem.substr(0, stem.find('-')));
}

Owners::Owners(Path folder)
    : folder_(std::move(folder)), real_folder_(real_path(folder_).value_or(folder_)) {
  for (const FolderEntry& entry : list_folder(folder_))
    spellings_.emplace(lower(entry.name), entry.name);
  for (const Path& record : glob(folder_, "*.dist-info/RECORD")) {
    projects_.push_back(file_name(record.parent_path()));
    for_each_row(without_bom(read_text_file(record)),
                 [&](const RecordRow& row) { add_file(row.path); });
  }
  for (const Path& list : glob(folder_, "*.egg-info/installed-files.txt")) {
    projects_.push_back(file_name(list.parent_path()));
    const std::string text = read_text_file(list);
    for (std::string_view rest = text; !rest.empty();) {
      if (const auto line = take_line(rest); matches("..?*", line))
        add_file(std::string(line.substr(3)));
    }
  }
  sort_unique(index_);
}

void Owners::add_file(const std::string& path) {
  std::string name = lower(path);
  std::ranges::replace(name, '\\', '/');
  if (name.starts_with("./")) name.erase(0, 2);
  const auto add = [&](std::string_view key) {
    index_.emplace_back(std::hash<std::string_view>()(key), projects_.size() - 1);
  };
  add(name);
  if (name_of(name).starts_with("__init__.")) add(in_folder(folder_of(name), kInitKey));
  const bool is_binary = name.ends_with(".pyd") || name.ends_with(".dll");
  if (name.ends_with(".dll")) add(std::string(kDllKey).append(name_of(name)));
  std::size_t slash = name.find('/');
  if (is_binary) {
    std::string& top = tops_.try_emplace(projects_.back(), projects_.back()).first->second;
    const std::string first = name.substr(0, slash);
    if (top == projects_.back() && !has(first, '.')) top = spelling_of(first).value_or(top);
  }
  for (std::size_t depth = 0; slash != std::string::npos && depth < kDeepestFolder; ++depth) {
    add(std::string_view(name).substr(0, slash + 1));
    if (is_binary) add(name.substr(0, slash + 1).append(kBinaryKey));
    slash = name.find('/', slash + 1);
  }
  // Most keys repeat.
  if (index_.size() > (2 * sorted_size_) + 4096) {
    sort_unique(index_);
    sorted_size_ = index_.size();
  }
}

Strings Owners::look_up(std::string_view key) const {
  Strings found;
  const std::size_t hash = std::hash<std::string_view>()(lower(key));
  for (const auto& entry :
       std::ranges::equal_range(index_, hash, {}, &std::pair<std::size_t, std::size_t>::first)) {
    found.push_back(projects_[entry.second]);
  }
  return found;
}

Strings Owners::owners_of_file(std::string_view path) const {
  return look_up(path);
}

Strings Owners::owners_of_folder(std::string_view path) const {
  const Strings with_init = look_up(in_folder(path, kInitKey));
  return with_init.empty() ? look_up(std::string(path) + '/') : with_init;
}

Strings Owners::with_binaries_in(std::string_view path) const {
  return look_up(in_folder(path, kBinaryKey));
}

Strings Owners::owners_of_dll(std::string_view name) const {
  return look_up(std::string(kDllKey).append(name));
}

std::optional<std::string> Owners::spelling_of(std::string_view name) const {
  const auto found = spellings_.find(lower(name));
  return found != spellings_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<std::string> Owners::other_owner(std::string_view path,
                                               std::string_view project) const {
  Strings owners = owners_of_file(path);
  const auto real = real_path(folder_ / to_path(folder_of(path)));
  if (const auto linked = real ? path_below(real_folder_, *real) : std::nullopt) {
    for (const std::string& owner : owners_of_file(in_folder(*linked, name_of(path))))
      owners.push_back(owner);
  }
  for (const std::string& owner : owners) {
    if (project_of(owner) != project) return project_of(owner);
  }
  return std::nullopt;
}

}  // namespace wheelrepair
