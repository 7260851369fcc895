#include "resolve/disk.hpp"

#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "pe/mentions.hpp"

namespace wheelrepair {

BinaryFile DiskMemory::read(const Path& path) {
  return binaries_.get({path, file_info(path).value_or(FileInfo())}, "",
                       [&] { return BinaryFile::on_this_machine(path); });
}

void DiskMemory::scan(BinaryFile& file, const Strings& local_folders, bool hashes) {
  const Mentions& found = mentions_.get(file.on_disk(), join(local_folders, "\n"), [&] {
    pe::MentionScanner scanner(local_folders);
    bool is_fed = false;
    const Sink feed = [&](std::string_view bytes) {
      scanner.feed(bytes);
      is_fed = true;
    };
    if (hashes) content(file.on_disk(), feed);
    if (!is_fed) file.on_disk().open()->stream(feed);
    Strings dlls = scanner.finish(*file.binary);
    return Mentions{std::move(dlls), scanner.paths()};
  });
  file.mentions = found.dlls;
  file.local_paths = found.local_paths;
}

const HashedContent& DiskMemory::content(const FileSnapshot& file, const Sink& tap) {
  return contents_.get(file, "", [&] {
    HashedContent read =
        HashedContent::read(to_text(file.path), [file] { return file.open(); }, tap);
    digests_.get(file, Hasher().finish(), [&] { return read.sha256; });
    return read;
  });
}

const HashedContent& DiskMemory::edited(const FileSnapshot& file, const pe::Edits& edits,
                                        const std::function<HashedContent()>& make) {
  return contents_.get(file, edits.key(), make);
}

const std::string& DiskMemory::digest(const FileSnapshot& file, const Hasher& start) {
  return digests_.get(file, Hasher(start).finish(), [&] { return digest_of(*file.open(), start); });
}

const BinaryFile& Disk::read(const Path& path) {
  const auto known = files_.find(path);
  return known != files_.end() ? known->second : files_[path] = memory_->read(path);
}

bool Disk::scan(const std::vector<const BinaryFile*>& files, const Strings& local_folders,
                unsigned jobs) {
  std::vector<BinaryFile*> fresh;
  std::vector<std::uint64_t> sizes;
  for (const BinaryFile* file : files) {
    if (!scanned_.insert(file).second) continue;
    sizes.push_back(fresh.emplace_back(&files_.at(file->on_disk().path))->size);
  }
  for_each_largest_first(
      sizes, jobs, [&](std::size_t i) { memory_->scan(*fresh[i], local_folders, will_copy_); });
  return !fresh.empty();
}

}  // namespace wheelrepair
