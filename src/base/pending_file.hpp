#pragma once

#include <future>

#include "base/file.hpp"
#include "base/source.hpp"

namespace wheelrepair {

/// A name in `folder` that no other run is using, and that no `*.whl` pattern matches.
Path temporary_name(const Path& folder);

/// A file in `folder`, which is made if need be, that vanishes when it is closed.
std::shared_ptr<const File> make_scratch_file(const Path& folder);

/// Removes the temporary files of killed runs.
void remove_abandoned_files(const Path& folder);

/// A file that appears whole, by rename, or not at all.
class PendingFile {
 public:
  explicit PendingFile(Path destination);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  [[nodiscard]] const File& file() const { return *file_; }
  /// It stays readable after it is renamed or removed.
  [[nodiscard]] std::shared_ptr<const File> share() const { return file_; }
  /// Nothing may be written after this.
  void sync();
  /// Syncs it, and renames it.
  void commit();

 private:
  Path destination_;
  std::shared_ptr<const File> file_;
  bool synced_ = false;
  bool committed_ = false;
};

/// Sends a growing file to the disk on another thread, so that the sync at its end has little left
/// to wait for.
class EarlySync {
 public:
  explicit EarlySync(const File& file) : file_(file) {}

  void wrote(std::uint64_t bytes);
  /// Throws Error if a sync has failed, which the system may report only once.
  void finish();

 private:
  const File& file_;
  std::uint64_t unsynced_ = 0;
  std::future<void> running_;
};

/// Writes all of `source` into `file`, from `start`.
void copy_into(Source& source, const File& file, std::uint64_t start = 0);

}  // namespace wheelrepair
