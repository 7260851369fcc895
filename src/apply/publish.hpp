#pragma once

#include <set>

#include "apply/transaction.hpp"
#include "base/pending_file.hpp"

namespace wheelrepair {

/// Writes files, each of which appears whole or not at all, and the folders above them.
class Publisher {
 public:
  void put(Source& content, const Path& path);

 private:
  std::set<Path> tidied_;
};

/// The file stays afterwards: a run that had opened it would not notice its removal.
std::unique_ptr<File> wait_for_lock(const Path& path);

/// All that one command has written, and that no one can see yet.
struct PendingOutputs {
  std::map<Path, std::unique_ptr<PendingFile>> wheels;  ///< By the path at which each appears.
  std::vector<Path>
      order;  ///< Of those. A kill must not leave a main wheel without its companions.
  std::map<Path, std::unique_ptr<Transaction>> folders;
  std::vector<Path> superseded;  ///< Inputs whose outputs take their places under other names.

  /// If one of them fails, those before it are undone.
  void commit();
};

}  // namespace wheelrepair
