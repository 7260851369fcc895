// Replaces many files of a site, all or none. They cannot be renamed at once, so all are first
// written to a staging folder, and then a journal lists where they go:
//
//   no journal yet    the package is untouched; the next run discards the staging folder
//   journal written   only renames remain, each over the old file, of which a backup is kept.
//                     A failure undoes them. After a kill the next run finishes them or, if any of
//                     the files has changed since, undoes those that are still its own.
#pragma once

#include <memory>
#include <set>

#include "apply/journal.hpp"
#include "base/diagnostic.hpp"
#include "zip/chunk_deflater.hpp"

namespace wheelrepair {

class Transaction {
 public:
  /// Locks the staging folder, or throws Error if another run has.
  explicit Transaction(const Path& staging);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void add(const std::string& member, const HashedContent& content);
  void remove(const std::string& member);
  void commit();
  /// Undoes a commit.
  void take_back();

  /// Deals with the journal of a killed run, if there is one. True if that changed the site.
  bool recover(Diagnostics& findings);

 private:
  void finish();
  /// `keeps` says which entries' files have passed to someone else.
  void undo(const std::function<bool(const JournalEntry&)>& keeps);

  Journal journal_;
  std::unique_ptr<File> lock_;
  std::set<std::pair<Path, std::string>> added_;  ///< Real paths, and hashes.
};

}  // namespace wheelrepair
