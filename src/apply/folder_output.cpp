// Many files cannot be renamed at once. So all are first written to a staging folder, and then a
// journal lists where they go:
//
//   no journal yet    the package is untouched; the next run discards the staging folder
//   journal written   only renames remain; a failure undoes them, and after a kill the next run
//                     finishes them
#include "apply/folder_output.hpp"

#include "apply/stage.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/pending_file.hpp"
#include "wheel/folder_container.hpp"
#include "wheel/record.hpp"

namespace wheelrepair {
namespace {

class Transaction {
 public:
  explicit Transaction(const Path& package)
      : site_(package.parent_path()), staging_(package / to_path(kStagingFolder)) {
    make_folders(staging_);
    lock_.emplace(staging_ / "lock", File::Mode::lock);
  }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  ~Transaction() {
    if (file_info(journal())) return;  // Neither done nor undone: left for the next run.
    for (const FolderEntry& entry : list_folder(staging_))
      try_remove(staging_ / to_path(entry.name));
    lock_.reset();
    try_remove(staging_);
  }

  [[nodiscard]] const Path& staging() const { return staging_; }

  void add(const StagedFile& file) {
    const Path path = staged(members_.size());
    copy_into(*file.content.open(), File(path, File::Mode::create));
    const FileSnapshot copy = FileSnapshot::take(path);
    if (HashedContent::read(file.member, [&] { return copy.open(); }).sha256 !=
        file.content.sha256) {
      fail("the source of {} changed while it was being read", file.member);
    }
    copy_permissions(site_ / to_path(file.member), path);
    members_.push_back(file.member);
  }

  void commit() {
    {
      PendingFile pending(journal());
      pending.file().write_at(0, join(members_, std::string(1, '\0')));
      pending.commit();
    }
    try {
      move_into_place();
    } catch (const Error&) {
      undo();
      throw;
    }
  }

  bool resume() {
    if (!file_info(journal())) return false;
    for (const std::string& name : split(read_text_file(journal()), std::string(1, '\0'))) {
      members_.push_back(clean_member_name(name));
    }
    move_into_place();
    return true;
  }

 private:
  [[nodiscard]] Path journal() const { return staging_ / "journal"; }
  [[nodiscard]] Path staged(std::size_t i) const { return staging_ / fmt::format("{}.new", i); }
  [[nodiscard]] Path backup(std::size_t i) const { return staging_ / fmt::format("{}.old", i); }

  void move_into_place() {
    for (std::size_t i = 0; i < members_.size(); ++i) {
      if (!file_info(staged(i))) continue;
      const Path destination = site_ / to_path(members_[i]);
      if (is_folder(destination)) fail("cannot replace {}: it is a folder", to_text(destination));
      for (Path folder = destination.parent_path(); !file_info(folder);
           folder = folder.parent_path()) {
        new_folders_.push_back(folder);
      }
      make_folders(destination.parent_path());
      // Windows lets a loaded DLL be moved away, but not overwritten.
      if (file_info(destination)) move_file(destination, backup(i));
      move_file(staged(i), destination);
    }
    try_remove(journal());
  }

  void undo() {
    for (std::size_t i = members_.size(); i-- > 0;) {
      const Path destination = site_ / to_path(members_[i]);
      if (!file_info(staged(i))) move_file(destination, staged(i));
      if (file_info(backup(i))) move_file(backup(i), destination);
    }
    std::ranges::sort(new_folders_, std::greater());
    for (const Path& folder : new_folders_) try_remove(folder);
    try_remove(journal());
  }

  Path site_;
  Path staging_;
  std::optional<File> lock_;
  Strings members_;
  std::vector<Path> new_folders_;
};

/// The installed RECORD with rows for the staged files, so that pip uninstalls them.
std::string updated_record(const std::string& old_record, const std::vector<StagedFile>& files) {
  std::set<std::string> written;
  for (const StagedFile& file : files) written.insert(lower(file.member));
  std::string text;
  for (const RecordRow& row : parse_record(without_bom(old_record))) {
    if (!written.contains(lower(replace_all(row.path, "\\", "/")))) text += format_row(row);
  }
  for (const StagedFile& file : files) {
    text += format_row(RecordRow::of(file.member, file.content.sha256, file.content.size));
  }
  return text;
}

}  // namespace

bool write_folder(const Analysis& analysis, const Options& options,
                  std::vector<Finding>& findings) {
  const Inventory& inventory = analysis.inventory;
  if (analysis.plan.writes.empty()) return false;
  Transaction transaction(inventory.path);
  Staged staged = stage(analysis, options, transaction.staging());
  findings.insert(findings.end(), staged.findings.begin(), staged.findings.end());
  // New files go first: until the others follow, they change nothing that worked.
  std::ranges::stable_partition(staged.files,
                                [&](const StagedFile& f) { return !inventory.find(f.member); });
  if (const auto record = inventory.find_in_dist_info("RECORD")) {
    staged.files.push_back(stage_text(inventory.members[*record].name,
                                      updated_record(inventory.read_text(*record), staged.files)));
  }

  std::uint64_t total = 0;
  for (const StagedFile& file : staged.files) total += file.content.size;
  Progress progress(options, "Writing", total);
  for (const StagedFile& file : staged.files) {
    transaction.add(file);
    progress.advance(file.content.size);
  }
  require_sources_unchanged(analysis);
  transaction.commit();
  return true;
}

bool recover_folder(const Path& package) {
  return file_info(package / to_path(kStagingFolder)) && Transaction(package).resume();
}

}  // namespace wheelrepair
