// Packs and writes the wheels of one command. No file is deflated twice.
#pragma once

#include "base/pending_file.hpp"
#include "resolve/disk.hpp"
#include "site/project.hpp"

namespace wheelrepair {

/// Where a deflate stream lies in a file that this command has written.
struct DeflatedCopy {
  std::shared_ptr<const File> file;
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::uint32_t crc = 0;  ///< Of the stream.
};

/// By the SHA-256 of what they inflate to.
using DeflatedCopies = std::map<std::string, DeflatedCopy>;

/// Each project must be prepared.
class Packer {
 public:
  Packer(int compression_level, Workers workers)
      : level_(compression_level), workers_(std::move(workers)) {}

  /// With every member's packed size. What is deflated for that waits in a spool in `folder`.
  ProjectPtr pack(const ProjectPtr& project, const Path& folder);
  /// Deflates what is not packed yet as it goes. Copying keeps only one core busy, so a wheel that
  /// needs little else may be left to another thread, if `more_follow`. The result is then valid,
  /// and must be waited for.
  [[nodiscard]] std::shared_future<void> write(const ProjectPtr& project, const PendingFile& wheel,
                                               bool more_follow);

 private:
  int level_;
  Workers workers_;
  DeflatedCopies copies_;
  std::shared_ptr<const File> spool_;
  std::uint64_t spool_size_ = 0;
  std::shared_future<void> in_background_;
};

/// For a project that needs no repair.
std::unique_ptr<PendingFile> copy_wheel(const Project& project, const Path& path);

}  // namespace wheelrepair
