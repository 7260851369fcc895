// Changes the DLL names in a binary's link tables.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/splice.hpp"
#include "pe/binary.hpp"

namespace wheelrepair::pe {

struct Edits {
  std::map<std::string, std::string> renames;  ///< File names; the old one in lower case.
  bool clear_load_flags = false;

  [[nodiscard]] bool empty() const { return renames.empty() && !clear_load_flags; }
  /// The same text for the same edits, and empty for none.
  [[nodiscard]] std::string key() const;
  /// What `dll` is called afterwards.
  [[nodiscard]] std::string renamed(const std::string& dll) const;
  /// The edits that do to `original` what these and then `later` do.
  [[nodiscard]] Edits followed_by(const Edits& later, const Binary& original) const;
};

/// What reading the patched file would give, but for the offsets.
Binary edited(Binary binary, const Edits& edits);

struct Patch {
  Splices splices;
  std::uint64_t size = 0;             ///< Of the patched file.
  std::uint64_t checksum_offset = 0;  ///< 0 if the file has no checksum.
};

/// Settles every offset and writes nothing. `binary` is what was read from `source`.
Patch plan_patch(Source& source, const Binary& binary, const Edits& edits);

/// Adds up the checksum of a patched file, from all of its bytes in order.
class Checksum {
 public:
  explicit Checksum(const Patch& patch);

  void feed(std::string_view bytes);
  /// 0 if the file has none.
  [[nodiscard]] std::uint32_t value() const;

 private:
  bool is_wanted_;
  std::uint64_t sum_ = 0;
  std::uint64_t size_ = 0;
};

/// The patched file's checksum, from the original's and the changed bytes alone. It is wrong if
/// the original's is, or if the patch moves bytes by an odd distance.
std::uint32_t predict_checksum(Source& source, const Patch& patch);
/// Does nothing if the file has none.
void set_checksum(Patch& patch, std::uint32_t value);

using PositionedSink = std::function<void(std::uint64_t offset, std::string_view bytes)>;

/// Writes the patched file from start to end, and then its checksum.
void write_patched(Source& source, const Patch& patch, const PositionedSink& write);

/// Throws Error unless `patched` links as `original` does, but for `edits`. A file whose tables
/// lie in unusual places can defeat the patcher, and not every build has LIEF to notice.
void reread_patched(Source& patched, const Binary& original, const Edits& edits);

}  // namespace wheelrepair::pe
