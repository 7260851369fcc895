#include "apply/journal.hpp"

#include <map>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/paths.hpp"
#include "base/pending_file.hpp"
#include "base/system.hpp"
#include "wheel/container.hpp"
#include "wheel/installed_project.hpp"
#include "wheel/record.hpp"

namespace wheelrepair {
namespace {

using State = JournalEntry::State;

constexpr std::string_view kJournalMagic = "wheelrepair-journal";

void read_format_2(std::string_view text, Journal& journal) {
  for_each_row(text, [&](const RecordRow& row) {
    if (journal.id.empty()) {
      if (row.path != kJournalMagic || (row.hash != "2" && row.hash != "3") ||
          !parse_number(row.size)) {
        throw Error(
            fmt::format("{} is damaged, or from a later wheelrepair", to_text(journal.path())),
            "run that wheelrepair again; or reinstall the package, and delete that folder");
      }
      journal.id = row.size;
    } else if (row.path.ends_with('/')) {
      journal.new_folders.push_back(clean_member_name(row.path));
    } else {
      JournalEntry& entry = journal.add(clean_member_name(row.path));
      entry.old_hash = row.hash;
      entry.new_hash = row.size;
      const bool waits = entry.is_waiting();
      const bool is_expected = hash_of_file(entry.destination) == (waits ? row.hash : row.size);
      entry.state = !is_expected ? State::changed : waits ? State::pending : State::placed;
    }
  });
}

/// The hashes in the RECORD that the repair was going to install.
std::map<std::string, std::string> hashes_to_come(const Journal& journal) {
  std::map<std::string, std::string> hashes;
  for (const JournalEntry& entry : journal.entries) {
    if (!entry.is_record() || !file_info(entry.staged)) continue;
    for_each_row(read_text_file(entry.staged), [&](const RecordRow& row) {
      if (!row.hash.empty()) hashes[row.path] = row.hash;
    });
  }
  return hashes;
}

/// It holds only names, so a file counts as changed if it is newer than the journal. Each old file
/// was moved to its backup before the new one took its place.
void read_format_1(std::string_view text, Journal& journal) {
  for (const std::string& name : split(text, std::string(1, '\0')))
    journal.add(clean_member_name(name));
  const std::int64_t written = file_info(journal.path()).value_or(FileInfo()).modified;
  const auto hashes = hashes_to_come(journal);
  for (JournalEntry& entry : journal.entries) {
    const auto now = file_info(entry.destination);
    const bool is_older = now && now->modified <= written;
    const bool has_backup = file_info(entry.backup).has_value();
    if (!file_info(entry.staged)) {
      const auto hash = hashes.find(entry.member);
      const bool is_ours =
          hash == hashes.end() ? is_older : hash->second == hash_of_file(entry.destination);
      entry.state = is_ours ? State::placed : State::changed;
    } else if (now ? has_backup || !is_older
                   : entry.is_record() &&
                         (!has_backup || !is_folder(entry.destination.parent_path()))) {
      entry.state = State::changed;
    }
  }
}

}  // namespace

bool JournalEntry::is_waiting() const {
  return is_removal() ? file_info(destination) && !file_info(backup)
                      : file_info(staged).has_value();
}

std::string hash_of_file(const Path& path) {
  const auto info = file_info(path);
  if (!info || info->is_folder) return {};
  return RecordRow::of("", digest_of(*FileSnapshot::take(path).open()), 0).hash;
}

Journal Journal::read(const Path& staging) {
  Journal journal{.staging = staging};
  const bool is_format_1 = to_text(staging.filename()) == kStagingFolder;
  (is_format_1 ? read_format_1 : read_format_2)(read_text_file(journal.path()), journal);
  return journal;
}

JournalEntry& Journal::add(const std::string& member) {
  const std::string stem = fmt::format("{}{}{}", id, id.empty() ? "" : "-", entries.size());
  entries.push_back({.member = member,
                     .destination = site() / to_path(member),
                     .staged = staging / (stem + ".new"),
                     .backup = staging / (stem + ".old")});
  return entries.back();
}

void Journal::write() const {
  const bool removes = std::ranges::any_of(entries, &JournalEntry::is_removal);
  std::string text = format_row({std::string(kJournalMagic), removes ? "3" : "2", id});
  for (const std::string& folder : new_folders) text += format_row({folder + '/', "", ""});
  for (const JournalEntry& entry : entries)
    text += format_row({entry.member, entry.old_hash, entry.new_hash});
  PendingFile pending(path());
  pending.file().write_at(0, text);
  pending.commit();
}

}  // namespace wheelrepair
