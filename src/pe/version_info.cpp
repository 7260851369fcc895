#include "pe/version_info.hpp"

#include <optional>

#include "base/error.hpp"

namespace wheelrepair::pe {
namespace {

constexpr std::uint32_t kVersionResource = 16;
constexpr std::uint32_t kSubdirectory = 0x80000000;

/// The VS_VERSIONINFO block: the first language of the first name of its resource type.
std::string read_version_block(Source& source, const Image& image) {
  const Range directory = image.directory(Directory::resources);
  if (directory.start == 0) return {};
  const std::uint64_t root = image.offset_of(directory.start, 16);
  const std::uint64_t named = source.u16(root + 12);
  const std::uint64_t entries = named + source.u16(root + 14);
  for (std::uint64_t i = named; i < entries; ++i) {
    const std::uint64_t entry = root + 16 + (8 * i);
    if (source.u32(entry) != kVersionResource) continue;
    std::uint32_t next = source.u32(entry + 4);
    for (int level = 0; level < 2; ++level) next = source.u32(root + (next & ~kSubdirectory) + 20);
    const std::uint64_t size = std::min<std::uint32_t>(source.u32(root + next + 4), 0xffff);
    return source.read(image.offset_of(source.u32(root + next), size), size);
  }
  return {};
}

/// The ASCII characters of the UTF-16 value that follows `key`.
std::string string_value(const std::string& block, std::string_view key) {
  std::string wide_key;
  for (const char c : key) wide_key += little_endian(static_cast<unsigned char>(c), 2);
  const std::size_t found = block.find(wide_key);
  if (found == std::string::npos) return {};
  std::string value;
  for (auto at = align_up(found + wide_key.size() + 2, 4); at + 1 < block.size(); at += 2) {
    if (block[at + 1] != 0) continue;
    if (block[at] == 0) break;
    if ((block[at] & 0x80) == 0) value += block[at];
  }
  return value;
}

}  // namespace

VersionInfo read_version_info(Source& source, const Image& image) {
  try {
    const std::string block = read_version_block(source, image);
    VersionInfo info{.company = string_value(block, "CompanyName")};
    if (const std::size_t fixed = block.find("\xbd\x04\xef\xfe"); fixed != std::string::npos) {
      MemorySource fields(block.substr(fixed, 16));
      info.version =
          fmt::format("{}.{}.{}.{}", fields.u16(10), fields.u16(8), fields.u16(14), fields.u16(12));
    }
    return info;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace wheelrepair::pe
