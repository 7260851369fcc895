// RECORD: a CSV file with each installed file's path, hash and size.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace wheelrepair {

struct RecordRow {
  std::string path;
  std::string hash;  ///< "sha256=..."; may be empty.
  std::string size;

  static RecordRow of(std::string path, std::string_view sha256, std::uint64_t size);
  bool operator==(const RecordRow&) const = default;
};

/// Never fails: a damaged row comes out as one that matches no file.
std::vector<RecordRow> parse_record(std::string_view text);
std::string format_row(const RecordRow& row);

}  // namespace wheelrepair
