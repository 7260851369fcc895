// DLL names in a binary's data. It may pass them to LoadLibrary, so those DLLs cannot be renamed.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "pe/binary.hpp"

namespace wheelrepair::pe {

/// Finds ASCII and UTF-16 strings that end in ".dll", in a file that streams past.
class MentionScanner {
 public:
  void feed(std::string_view bytes);
  /// In lower case, without those of the link tables. Nothing marks where a string starts, so each
  /// may begin with unrelated characters: compare its end.
  Strings finish(const Binary& binary);

 private:
  void scan(std::size_t end);
  void record(std::size_t dot, std::size_t width);

  std::string window_;
  std::uint64_t window_offset_ = 0;
  std::size_t scanned_ = 0;
  std::map<std::string, std::vector<std::uint64_t>> offsets_of_;
};

}  // namespace wheelrepair::pe
