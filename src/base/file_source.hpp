#pragma once

#include <memory>
#include <string>

#include "base/file.hpp"
#include "base/source.hpp"

namespace wheelrepair {

/// A range of an open file.
class FileSource final : public Source {
 public:
  FileSource(std::shared_ptr<const File> file, std::uint64_t start, std::uint64_t size);

 private:
  std::string_view view(std::uint64_t offset, std::uint64_t wanted) override;

  std::shared_ptr<const File> file_;
  std::uint64_t start_;
  std::string buffer_;
  std::uint64_t buffer_offset_ = 0;
};

/// A file as it was when a decision was based on it. It is not held open.
struct FileSnapshot {
  Path path;
  FileInfo info;

  static FileSnapshot take(const Path& path);
  /// Throws Error if the file has vanished or changed since.
  [[nodiscard]] std::unique_ptr<Source> open() const;
  void require_unchanged() const;
};

/// All of a source that is no larger than limits::kTextFileBytes.
std::string read_text(Source& source);
std::string read_text_file(const Path& path);

}  // namespace wheelrepair
