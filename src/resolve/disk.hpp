// This machine's DLLs, as they are read. The wheels of one command mostly gain the same ones.
#pragma once

#include <set>

#include "base/file_memo.hpp"
#include "base/hash.hpp"
#include "wheel/member.hpp"
#include "zip/chunk_deflater.hpp"

namespace wheelrepair {

class Disk {
 public:
  /// If the files `will_be_copied`, the pass that finds their mentions hashes them too.
  explicit Disk(bool will_be_copied = false) : will_be_copied_(will_be_copied) {}

  /// The result keeps its address.
  const BinaryFile& read(const Path& path);
  /// Fills in the mentions and local paths of those that lack them. False if none did.
  bool scan(const BinaryFiles& files, const Strings& local_folders, unsigned jobs);
  /// For tests: a file that is never opened.
  void put(const Path& path, BinaryFile file) {
    scanned_.insert(&(files_[path] = std::move(file)));
  }

  // These are for several threads.
  /// `tap` gets the bytes, if they have to be read.
  const HashedContent& content(const FileSnapshot& file, const Sink& tap = {});
  const HashedContent& edited(const FileSnapshot& file, const pe::Edits& edits,
                              const std::function<HashedContent()>& make);
  /// Of what `start` has had, and then the member's content.
  std::string digest(const Member& member, const Hasher& start = Hasher());
  /// All of a command's files are packed at one level.
  std::uint64_t packed_size(const FileSnapshot& file,
                            const std::function<std::uint64_t()>& estimate) {
    return packed_sizes_.get(file, "", estimate);
  }

 private:
  bool will_be_copied_;
  std::map<Path, BinaryFile> files_;
  std::set<const BinaryFile*> scanned_;
  FileMemo<HashedContent> contents_;
  FileMemo<std::string> digests_;
  FileMemo<std::uint64_t> packed_sizes_;
};

}  // namespace wheelrepair
