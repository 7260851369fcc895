#include "base/pending_file.hpp"

#include <atomic>
#include <chrono>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"

namespace wheelrepair {
namespace {

void remove_abandoned_files(const Path& folder) {
  for (const Path& path : glob(folder, ".wheelrepair-*.tmp")) {
    // An empty one may belong to a run that is about to lock it.
    if (const auto info = file_info(path); !info || info->size == 0) continue;
    try {
      const File lock(path, File::Mode::lock);
      try_remove(path);
    } catch (const Error&) {
      continue;  // Its run is alive.
    }
  }
}

}  // namespace

Path temporary_name(const Path& folder) {
  // The time tells apart equal process ids: those of two containers, or of a killed run.
  static std::atomic<std::uint64_t> serial =
      static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
  return folder / fmt::format(".wheelrepair-{}-{:x}.tmp", process_id(), serial++);
}

PendingFile::PendingFile(Path destination)
    : destination_(std::move(destination)),
      file_(temporary_name(destination_.parent_path()), File::Mode::create) {
  remove_abandoned_files(absolute_path(destination_).parent_path());
}

PendingFile::~PendingFile() {
  if (!committed_) try_remove(file_.path());
}

void PendingFile::commit() {
  throw_if_interrupted();
  move_file(file_.path(), destination_);
  committed_ = true;
}

void copy_into(Source& source, const File& file, std::uint64_t start) {
  source.stream([&](std::string_view bytes) {
    file.write_at(start, bytes);
    start += bytes.size();
  });
}

}  // namespace wheelrepair
