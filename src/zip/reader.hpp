#pragma once

#include <memory>
#include <vector>

#include "base/file_source.hpp"
#include "zip/entry.hpp"
#include "zip/structure.hpp"

namespace wheelrepair {

/// A zip file's directory, and its members as they are stored. For any number of threads.
class ZipReader {
 public:
  /// Throws Error for a damaged archive, one past the limits, or one that pip could not unpack.
  explicit ZipReader(const Path& path);
  ZipReader(const ZipReader&) = delete;
  ZipReader& operator=(const ZipReader&) = delete;
  ~ZipReader();

  [[nodiscard]] const FileSnapshot& file() const { return file_; }
  [[nodiscard]] const ZipStructure& structure() const { return structure_; }
  /// Their names are the stored bytes, in whatever encoding.
  [[nodiscard]] const std::vector<ZipEntry>& entries() const { return entries_; }
  /// The compressed bytes. It must not outlive the reader.
  [[nodiscard]] std::unique_ptr<Source> open_raw(std::size_t index) const;

 private:
  class Archive;
  class RawSource;

  FileSnapshot file_;
  ZipStructure structure_;
  std::unique_ptr<Archive> archive_;
  std::vector<ZipEntry> entries_;
};

}  // namespace wheelrepair
