#include "apply/publish.hpp"

#include <thread>

#include "base/error.hpp"
#include "base/parallel.hpp"

namespace wheelrepair {
namespace {

/// Remembers how to take back the renames of wheels.
class Replacements {
 public:
  Replacements() = default;
  Replacements(const Replacements&) = delete;
  Replacements& operator=(const Replacements&) = delete;
  ~Replacements() {
    for (const auto& [path, backup] : backups_) try_remove(backup);
  }

  void commit(const Path& path, PendingFile& wheel) {
    const Path backup = temporary_name(path.parent_path());
    if (!file_info(path)) {
      created_.push_back(path);
    } else if (try_link(path, backup)) {
      backups_.emplace(path, backup);
    }
    wheel.commit();
  }

  void undo() const {
    for (const Path& path : created_) try_remove(path);
    for (const auto& [path, backup] : backups_) {
      if (!is_same_file(backup, path)) move_file(backup, path);
    }
  }

 private:
  std::vector<Path> created_;
  std::map<Path, Path> backups_;
};

}  // namespace

void Publisher::put(Source& content, const Path& path) {
  if (tidied_.insert(path.parent_path()).second) remove_abandoned_files(path.parent_path());
  PendingFile pending(path);
  copy_into(content, pending.file());
  pending.commit();
}

std::unique_ptr<File> wait_for_lock(const Path& path) {
  make_folders(path.parent_path());
  while (true) {
    try {
      return std::make_unique<File>(path, File::Mode::lock);
    } catch (const FileInUse&) {
      throw_if_interrupted();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }
}

void PendingOutputs::commit() {
  for (const auto& [path, wheel] : wheels) wheel->sync();
  Replacements replacements;
  std::vector<Transaction*> placed;
  try {
    for (const auto& [path, transaction] : folders) {
      transaction->commit();
      placed.push_back(transaction.get());
    }
    for (const Path& path : order) replacements.commit(path, *wheels.at(path));
  } catch (...) {
    replacements.undo();
    for (Transaction* transaction : placed) transaction->take_back();
    throw;
  }
  for (const Path& input : superseded) try_remove(input);
}

}  // namespace wheelrepair
