// The list of renames that a folder repair makes, and how far a killed one got.
//
// Format 2 lies in `.wheelrepair-staging-<project>`. It is CSV: `wheelrepair-journal,2,<id>`, the
// folders to be created, then `path,old hash,new hash` for each file. A file has changed if its
// hash is not the one recorded. Format 3 is the same, with an empty new hash for a file that goes.
//
// Format 1, of version 0.1.0, lies in `.wheelrepair-staging`. It is the paths with NUL between
// them, and a file has changed if it is newer than the journal. Such a journal is also undone if it
// names another project's file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/text.hpp"

namespace wheelrepair {

struct JournalEntry {
  enum class State : std::uint8_t {
    pending,  ///< The destination is as the repair found it.
    placed,   ///< It is what the repair put there.
    changed,  ///< Something else has written or removed it since.
  };

  std::string member;
  std::string old_hash;  ///< As in RECORD; empty if there was no file, and in format 1.
  std::string new_hash;
  Path destination;
  Path staged;
  Path backup;
  State state = State::pending;

  [[nodiscard]] bool is_removal() const { return new_hash.empty() && !old_hash.empty(); }
  /// Whether its rename is still to come.
  [[nodiscard]] bool is_waiting() const;
  [[nodiscard]] bool is_record() const { return matches("*.dist-info/RECORD", member); }
};

struct Journal {
  Path staging;  ///< Its parent's parent is the site.
  /// In the names of its files, so that no other repair's leftovers pass for them. Empty in
  /// format 1.
  std::string id;
  std::vector<JournalEntry> entries;
  Strings new_folders;

  /// With each entry's state as the disk shows it now.
  static Journal read(const Path& staging);

  [[nodiscard]] Path path() const { return staging / "journal"; }
  [[nodiscard]] Path site() const { return staging.parent_path().parent_path(); }
  JournalEntry& add(const std::string& member);
  void write() const;
};

/// As in RECORD; empty if there is no such file.
std::string hash_of_file(const Path& path);

}  // namespace wheelrepair
