#include "wheel/folder_container.hpp"

#include <map>
#include <set>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "python/snippet.hpp"
#include "wheel/record.hpp"

namespace wheelrepair {
namespace {

class FolderListing {
 public:
  explicit FolderListing(const InstalledProject& project)
      : project_(project), site_(project.site.folder()) {
    if (iends_with(project.top, ".pyd")) {
      add_file(project.top);
    } else {
      add_tree(project.top);
    }
    if (const auto libs = project.site.spelling_of(project.top + ".libs")) add_tree(*libs);
    if (project.dist_info.empty()) {
      add_registered_folders();
    } else {
      add_tree(project.dist_info);
      add_recorded_files();
    }
  }

  std::map<std::string, FileInfo> files;
  std::vector<Tree::Gap> gaps;

 private:
  [[nodiscard]] bool belongs(std::string_view name) const {
    if (contains(name, "__pycache__/") || contains(name, kStagingFolder)) return false;
    const auto is_ours = [&](const std::string& owner) {
      return project_of(owner) == project_.name;
    };
    if (const Strings owners = project_.site.owners_of_file(name); !owners.empty()) {
      // The package may load a DLL that another project adds to it.
      return std::ranges::any_of(owners, is_ours) ||
             (iends_with(name, ".dll") && !project_.shares_folder(name.substr(0, name.find('/'))));
    }
    for (auto folder = name; !folder.empty(); folder = folder_of(folder)) {
      const Strings owners = project_.site.owners_of_folder(folder);
      if (!owners.empty()) return std::ranges::all_of(owners, is_ours);
    }
    return true;
  }

  void add_file(const std::string& name) {
    if (files.size() == limits::kMembers)
      fail("has more than the limit of {} files", limits::kMembers);
    const auto info = file_info(site_ / to_path(name));
    if (info && !info->is_folder && files.emplace(name, *info).second) known_.insert(lower(name));
  }

  void add_tree(const std::string& folder) {
    if (!folders_.insert(lower(folder)).second) return;
    const Tree tree = list_tree(site_ / to_path(folder));
    for (const std::string& path : tree.files) {
      const std::string name = in_folder(folder, path);
      if (!belongs(name)) continue;
      add_file(name);
      if (!files.contains(name)) gaps.push_back({name, "it cannot be read", true});
    }
    for (Tree::Gap gap : tree.gaps) {
      gap.path = in_folder(folder, gap.path);
      if (belongs(gap.path) && name_of(gap.path) != "__pycache__") gaps.push_back(std::move(gap));
    }
  }

  void add_recorded_files() {
    const std::string record =
        read_text_file(glob(site_ / to_path(project_.dist_info), "RECORD").at(0));
    std::string previous;
    for_each_row(without_bom(record), [&](const RecordRow& row) {
      if (std::exchange(previous, row.path) == row.path) return;
      const auto name =
          member_name_if_inside(row.path);  // Scripts and data are installed elsewhere.
      if (!name || contains(*name, "__pycache__/") || known_.contains(lower(*name))) return;
      add_file(*name);
      if (!files.contains(*name)) note_if_unreadable(folder_of(*name));
    });
  }

  /// A file that cannot be reached is not a file that is gone.
  void note_if_unreadable(std::string_view folder) {
    while (!folder.empty() && !file_info(site_ / to_path(folder))) folder = folder_of(folder);
    if (folder.empty() || !probed_.emplace(folder).second || has_gap_at(folder)) return;
    try {
      if (is_folder(site_ / to_path(folder))) read_folder(site_ / to_path(folder));
    } catch (const Error& error) {
      gaps.push_back({std::string(folder), error.what(), true});
    }
  }

  [[nodiscard]] bool has_gap_at(std::string_view folder) const {
    return std::ranges::find(gaps, folder, &Tree::Gap::path) != gaps.end();
  }

  /// Without a RECORD, only an earlier repair's snippet says where it put the DLLs.
  void add_registered_folders() {
    std::set<std::string> registered;
    for (const auto& [name, info] : files) {
      if (!iends_with(name, ".py")) continue;
      const auto loader = python::inspect_source(read_text_file(site_ / to_path(name))).loader;
      if (loader) registered.insert(loader->folders.begin(), loader->folders.end());
    }
    for (const std::string& folder : registered) {
      const auto name = member_name_if_inside(folder);
      if (name && !istarts_with(*name, project_.top + '/') && is_folder(site_ / to_path(*name)))
        add_tree(*name);
    }
  }

  const InstalledProject& project_;
  const Path& site_;
  std::set<std::string> known_;    ///< `files`, in lower case.
  std::set<std::string> folders_;  ///< The trees that were added.
  std::set<std::string> probed_;
};

}  // namespace

FolderContainer::FolderContainer(const InstalledProject& project) : site_(project.site.folder()) {
  FolderListing listing(project);
  files_.assign(listing.files.begin(), listing.files.end());
  gaps_ = std::move(listing.gaps);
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
