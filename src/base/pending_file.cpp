#include "base/pending_file.hpp"

#include <atomic>
#include <chrono>
#include <utility>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"

namespace wheelrepair {

void remove_abandoned_files(const Path& folder) {
  for (const Path& path : glob(absolute_path(folder), ".wheelrepair-*.tmp")) {
    try {
      const File lock(path, File::Mode::lock);
      try_remove(path);
    } catch (const Error&) {
      continue;  // Its run is alive.
    }
  }
}

Path temporary_name(const Path& folder) {
  // The time tells apart equal process ids: those of two containers, or of a killed run.
  static std::atomic<std::uint64_t> serial =
      static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
  return folder / fmt::format(".wheelrepair-{}-{:x}.tmp", process_id(), serial++);
}

std::shared_ptr<const File> make_scratch_file(const Path& folder) {
  make_folders(folder);
  return std::make_shared<File>(temporary_name(folder), File::Mode::scratch);
}

PendingFile::PendingFile(Path destination) : destination_(std::move(destination)) {
  make_folders(destination_.parent_path());
  // Between its creation and its lock, another run can take a file for abandoned.
  while (!file_ || !file_info(file_->path())) {
    throw_if_interrupted();
    try {
      file_ =
          std::make_shared<File>(temporary_name(destination_.parent_path()), File::Mode::create);
    } catch (const FileInUse&) {
      continue;
    }
  }
}

PendingFile::~PendingFile() {
  if (!committed_) try_remove(file().path());
}

void PendingFile::sync() {
  if (!std::exchange(synced_, true)) file().sync();
}

void PendingFile::commit() {
  sync();
  throw_if_interrupted();
  move_file(file().path(), destination_);
  committed_ = true;
  sync_folder(destination_.parent_path());
}

void EarlySync::wrote(std::uint64_t bytes) {
  constexpr std::uint64_t kWorthASync = 16 << 20;
  unsynced_ += bytes;
  if (unsynced_ < kWorthASync) return;
  if (running_.valid() && running_.wait_for(std::chrono::seconds(0)) == std::future_status::timeout)
    return;
  finish();
  unsynced_ = 0;
  // Where no thread can be had, it runs in `finish`.
  running_ = std::async(std::launch::async | std::launch::deferred, [this] { file_.sync(); });
}

void EarlySync::finish() {
  if (running_.valid()) running_.get();
}

void copy_into(Source& source, const File& file, std::uint64_t start) {
  EarlySync sync(file);
  source.stream([&](std::string_view bytes) {
    file.write_at(start, bytes);
    sync.wrote(bytes.size());
    start += bytes.size();
  });
  sync.finish();
}

}  // namespace wheelrepair
