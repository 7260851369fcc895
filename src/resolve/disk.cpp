#include "resolve/disk.hpp"

#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "pe/mentions.hpp"

namespace wheelrepair {

const BinaryFile& Disk::read(const Path& path) {
  const auto known = files_.find(path);
  return known != files_.end() ? known->second : files_[path] = BinaryFile::on_this_machine(path);
}

bool Disk::scan(const BinaryFiles& files, const Strings& local_folders, unsigned jobs) {
  std::vector<BinaryFile*> fresh;
  std::vector<std::uint64_t> sizes;
  for (const BinaryFile* file : files) {
    if (scanned_.insert(file).second)
      sizes.push_back(fresh.emplace_back(&files_.at(file->on_disk()->path))->size);
  }
  for_each_largest_first(sizes, jobs, [&](std::size_t i) {
    BinaryFile& file = *fresh[i];
    pe::MentionScanner scanner(local_folders);
    bool is_fed = false;
    const Sink feed = [&](std::string_view bytes) {
      scanner.feed(bytes);
      is_fed = true;
    };
    if (will_be_copied_) content(*file.on_disk(), feed);
    if (!is_fed) file.open_content()->stream(feed);
    file.mentions = scanner.finish(*file.binary);
    file.local_paths = scanner.paths();
  });
  return !fresh.empty();
}

const HashedContent& Disk::content(const FileSnapshot& file, const Sink& tap) {
  return contents_.get(file, "", [&] {
    HashedContent read =
        HashedContent::read(to_text(file.path), [file] { return file.open(); }, tap);
    digests_.get(file, Hasher().finish(), [&] { return read.sha256; });
    return read;
  });
}

const HashedContent& Disk::edited(const FileSnapshot& file, const pe::Edits& edits,
                                  const std::function<HashedContent()>& make) {
  return contents_.get(file, edits.key(), make);
}

std::string Disk::digest(const Member& member, const Hasher& start) {
  const auto hash = [&] { return digest_of(*member.open_content(), start); };
  const FileSnapshot* const file = member.on_disk();
  return file != nullptr ? digests_.get(*file, Hasher(start).finish(), hash) : hash();
}

}  // namespace wheelrepair
