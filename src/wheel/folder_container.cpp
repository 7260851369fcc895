#include "wheel/folder_container.hpp"

#include <set>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/paths.hpp"
#include "wheel/record.hpp"

namespace wheelrepair {
namespace {

/// Several projects may install into one folder; it belongs to the one with most files there.
std::optional<Path> owning_record(const Path& site, const std::string& folder) {
  std::ptrdiff_t most_rows = 0;
  std::optional<Path> owner;
  for (const Path& record : glob(site, "*.dist-info/RECORD")) {
    const auto rows =
        std::ranges::count_if(parse_record(read_text_file(record)), [&](const RecordRow& row) {
          return istarts_with(replace_all(row.path, "\\", "/"), folder + "/");
        });
    if (rows > most_rows) owner = record;
    most_rows = std::max(most_rows, rows);
  }
  return owner;
}

bool holds(const Path& folder, std::string_view pattern) {
  return !glob(folder, pattern).empty();
}

void require_package(const Path& folder) {
  if (holds(folder, "__init__.*")) return;
  const Strings signs = {"*.whl",          "*.dist-info", "setup.py",
                         "pyproject.toml", "pyvenv.cfg",  "conda-meta"};
  if (!holds(folder, "*") ||
      std::ranges::any_of(signs, [&](const std::string& sign) { return holds(folder, sign); })) {
    throw Error("this folder is not a package",
                "name the wheels in it (DIR/*.whl), or one package's folder (site-packages/torch)");
  }
}

}  // namespace

Path package_folder(const Path& path) {
  const Path full = absolute_path(path);
  Path package = full.has_filename() ? full : full.parent_path();
  require_package(package);
  // Windows' errors name torch\lib, so that is what people pass. Only a RECORD can show where a
  // namespace package starts.
  std::string relative;
  for (Path top = package; top.has_relative_path(); top = top.parent_path()) {
    relative = in_folder(file_name(top), relative);
    if (owning_record(top.parent_path(), relative)) return top;
  }
  while (package.has_relative_path() && holds(package.parent_path(), "__init__.py")) {
    package = package.parent_path();
  }
  return package;
}

FolderContainer::FolderContainer(const Path& package) : site_(package.parent_path()) {
  // Windows accepts the name in any letter case; RECORD needs the real one.
  std::string name = file_name(package);
  for (const Path& spelled : glob(site_, name)) {
    if (is_same_file(spelled, package)) name = file_name(spelled);
  }
  add_tree(name);
  for (const Path& libs : glob(site_, name + ".libs")) add_tree(file_name(libs));
  if (const auto record = owning_record(site_, name)) add_installation(*record);
  files_.assign(found_.begin(), found_.end());
  found_.clear();
}

void FolderContainer::add(const std::string& name) {
  if (contains(name, "__pycache__/")) return;
  if (found_.size() == limits::kMembers) {
    fail("has more than the limit of {} files", limits::kMembers);
  }
  const auto info = file_info(site_ / to_path(name));
  if (info && !info->is_folder) found_.emplace(name, *info);
}

void FolderContainer::add_tree(const std::string& folder) {
  for (const std::string& path : list_tree(site_ / to_path(folder))) {
    if (!path.starts_with(kStagingFolder)) add(in_folder(folder, path));
  }
}

void FolderContainer::add_installation(const Path& record) {
  add_tree(file_name(record.parent_path()));
  std::set<std::string> known;
  for (const auto& file : found_) known.insert(lower(file.first));
  const auto add_if_new = [&](const std::string& name) {
    if (known.insert(lower(name)).second) add(name);
  };
  for (const RecordRow& row : parse_record(without_bom(read_text_file(record)))) {
    if (contains(row.path, "..") || contains(row.path, ":") || row.path.starts_with('/') ||
        row.path.starts_with('\\')) {
      continue;  // Scripts and data are installed elsewhere.
    }
    const std::string name = clean_member_name(row.path);
    add_if_new(name);
    // One that another project installed must not be taken for absent, and overwritten.
    for (auto folder = folder_of(name); !folder.empty(); folder = folder_of(folder)) {
      add_if_new(in_folder(folder, "__init__.py"));
    }
  }
}

std::vector<Container::Entry> FolderContainer::list() const {
  std::vector<Entry> entries;
  entries.reserve(files_.size());
  for (const auto& [name, info] : files_) entries.push_back({name, info.size});
  return entries;
}

std::unique_ptr<Source> FolderContainer::open(std::size_t index) const {
  return FileSnapshot{site_ / to_path(files_[index].first), files_[index].second}.open();
}

}  // namespace wheelrepair
