#include "apply/transaction.hpp"

#include <chrono>
#include <ranges>

#include "base/codes.hpp"
#include "base/error.hpp"
#include "base/file_source.hpp"
#include "base/paths.hpp"
#include "base/pending_file.hpp"
#include "wheel/owners.hpp"
#include "wheel/record.hpp"

namespace wheelrepair {
namespace {

void write_synced(Source& source, const Path& path) {
  const File file(path, File::Mode::create);
  copy_into(source, file);
  file.sync();
}

void keep_backup(const JournalEntry& entry) {
  try_remove(entry.backup);
  if (try_link(entry.destination, entry.backup)) return;
  write_synced(*FileSnapshot::take(entry.destination).open(), entry.backup);
  copy_permissions(entry.destination, entry.backup);
}

}  // namespace

Transaction::Transaction(const Path& staging)
    : journal_{staging,
               std::to_string(std::chrono::system_clock::now().time_since_epoch().count())} {
  make_folders(staging);
  lock_ = std::make_unique<File>(staging / "lock", File::Mode::lock);
}

Transaction::~Transaction() {
  if (file_info(journal_.path())) return;  // Neither done nor undone: left for the next run.
  for (const FolderEntry& entry : list_folder(journal_.staging)) {
    if (entry.name != "lock") try_remove(journal_.staging / to_path(entry.name));
  }
  try_remove(lock_->path());
  lock_.reset();
  try_remove(journal_.staging);
}

void Transaction::add(const std::string& member, const HashedContent& content) {
  const Path destination = journal_.site() / to_path(member);
  const std::string hash = RecordRow::of("", content.sha256, 0).hash;
  // A linked folder gives a file two names.
  const Path folder = real_path(destination.parent_path()).value_or(destination.parent_path());
  if (!added_.emplace(folder / destination.filename(), hash).second) return;
  if (is_folder(destination)) fail("cannot replace {}: it is a folder", to_text(destination));
  require_replaceable(destination);
  for (auto name = folder_of(member); !file_info(journal_.site() / to_path(name));
       name = folder_of(name)) {
    add_once(journal_.new_folders, std::string(name));
  }

  JournalEntry& entry = journal_.add(member);
  entry.old_hash = hash_of_file(destination);
  entry.new_hash = hash;
  write_synced(*content.open(), entry.staged);
  if (hash_of_file(entry.staged) != hash)
    fail("the source of {} changed while it was being read", member);
  copy_permissions(destination, entry.staged);
}

void Transaction::remove(const std::string& member) {
  JournalEntry& entry = journal_.add(member);
  require_replaceable(entry.destination);
  entry.old_hash = hash_of_file(entry.destination);
}

void Transaction::commit() {
  if (file_info(journal_.path())) fail("another repair of it was killed just now; run again");
  journal_.write();
  try {
    finish();
  } catch (...) {
    take_back();
    throw;
  }
}

void Transaction::take_back() {
  undo([](const JournalEntry&) { return false; });
}

void Transaction::finish() {
  std::set<Path> folders = {journal_.site()};
  for (JournalEntry& entry : journal_.entries) {
    if (entry.state != JournalEntry::State::pending) continue;
    make_folders(*folders.insert(entry.destination.parent_path()).first);
    if (entry.is_removal()) {
      move_file(entry.destination, entry.backup);
    } else {
      if (file_info(entry.destination)) keep_backup(entry);
      move_file(entry.staged, entry.destination);
    }
    entry.state = JournalEntry::State::placed;
  }
  for (const Path& folder : folders) sync_folder(folder);
  try_remove(journal_.path());
}

void Transaction::undo(const std::function<bool(const JournalEntry&)>& keeps) {
  for (const JournalEntry& entry : std::views::reverse(journal_.entries)) {
    if (entry.state == JournalEntry::State::changed || keeps(entry)) continue;
    const bool is_placed = entry.state == JournalEntry::State::placed;
    // In format 1, a pending entry's old file may have been moved away already.
    if (file_info(entry.backup) && (is_placed || !file_info(entry.destination))) {
      move_file(entry.backup, entry.destination);
    } else if (is_placed && entry.old_hash.empty()) {
      try_remove(entry.destination);
    }
  }
  std::ranges::sort(journal_.new_folders, std::greater());
  for (const std::string& name : journal_.new_folders) {
    if (is_folder(journal_.site() / to_path(name))) try_remove(journal_.site() / to_path(name));
  }
  try_remove(journal_.path());
}

bool Transaction::recover(Diagnostics& findings) {
  if (!file_info(journal_.path())) return false;
  journal_ = Journal::read(journal_.staging);
  const std::vector<JournalEntry>& entries = journal_.entries;
  const auto record = std::ranges::find_if(entries, &JournalEntry::is_record);
  const std::string project = record != entries.end()
                                  ? project_of(folder_of(record->member))
                                  : project_of(file_name(journal_.staging.parent_path()) + '.');
  const Owners site(journal_.site());

  Strings reasons;
  bool has_work_left = false;
  for (const JournalEntry& entry : entries) {
    has_work_left |= entry.is_waiting();
    if (entry.state == JournalEntry::State::changed) {
      reasons.push_back(entry.member + " has changed since");
    } else if (const auto owner = site.other_owner(entry.member, project)) {
      reasons.push_back(fmt::format("{} belongs to {}", entry.member, *owner));
    }
  }
  if (reasons.empty() || !has_work_left) {
    finish();
    return true;
  }

  const bool is_reinstalled =
      record != entries.end() && record->state == JournalEntry::State::changed;
  undo([&](const JournalEntry& entry) {
    const bool is_others = site.other_owner(entry.member, project).has_value();
    if (is_others) return !file_info(entry.backup);
    // What the installer wrote stays, and what it removed stays away.
    return is_reinstalled &&
           (!site.owners_of_file(entry.member).empty() || !file_info(entry.destination));
  });
  constexpr std::size_t kMostReasons = 10;
  reasons.resize(std::min(reasons.size(), kMostReasons));
  findings.push_back(
      {codes::journal_discarded,
       to_text(journal_.path()),
       "an earlier repair was killed, and it is not safe to finish it; it is undone, "
       "except in the files that have changed since",
       "nothing more is needed if this repair succeeds",
       {},
       reasons});
  return true;
}

}  // namespace wheelrepair
