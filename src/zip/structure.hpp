// Whether every reader sees the same files in a zip archive. pip reads its directory, uv may stream
// its local headers, and PyPI refuses whatever could make the two differ. libzip hides all that.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "base/source.hpp"
#include "base/text.hpp"

namespace wheelrepair {

struct ZipStructure {
  /// The bytes that the archive's offsets count from, and where its end record ends.
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  /// One example of each kind. Writing the archive anew mends them all.
  Strings faults;
  /// The entries whose names are neither ASCII nor marked as UTF-8.
  std::set<std::uint64_t> unmarked_names;
  /// Where each entry's data lies, from `start`.
  std::vector<std::uint64_t> data_offsets;
};

[[noreturn]] void not_a_zip(std::string_view why);

/// Throws Error if there is no directory to read, or it is past the limit of members.
ZipStructure read_zip_structure(Source& archive);

}  // namespace wheelrepair
