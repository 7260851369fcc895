#include "pe/version_info.hpp"

#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wheelrepair::pe {
namespace {

constexpr std::uint32_t kVersionResource = 16;
constexpr std::uint32_t kSubdirectory = 0x80000000;
constexpr std::uint64_t kMostEntries = 64;

struct ResourceEntry {
  std::uint32_t id;
  std::uint64_t target;  ///< From the root.
};

std::vector<ResourceEntry> read_resource_table(Source& source, std::uint64_t at, bool with_named) {
  const std::uint64_t named = source.u16(at + 12);
  const std::uint64_t count = named + source.u16(at + 14);
  std::vector<ResourceEntry> entries;
  for (auto i = with_named ? 0 : named; i < count && entries.size() < kMostEntries; ++i) {
    const std::uint64_t entry = at + 16 + (8 * i);
    entries.push_back({source.u32(entry), source.u32(entry + 4) & ~kSubdirectory});
  }
  return entries;
}

/// The VS_VERSIONINFO blocks. The tree's levels are type, name and language.
std::vector<Range> find_version_blocks(Source& source, const Image& image) {
  const Range directory = image.directory(Directory::resources);
  if (directory.start == 0) return {};
  const std::uint64_t root = image.offset_of(directory.start, 16);
  const std::vector<ResourceEntry> types = read_resource_table(source, root, false);
  const auto type = std::ranges::find(types, kVersionResource, &ResourceEntry::id);
  if (type == types.end()) return {};
  std::vector<Range> blocks;
  for (const ResourceEntry& name : read_resource_table(source, root + type->target, true)) {
    for (const ResourceEntry& language : read_resource_table(source, root + name.target, true)) {
      const std::uint64_t data = root + language.target;
      const std::uint64_t size = std::min<std::uint32_t>(source.u32(data + 4), 0xffff);
      blocks.push_back({image.offset_of(source.u32(data), size), size});
    }
  }
  return blocks;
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
    const std::vector<Range> blocks = find_version_blocks(source, image);
    if (blocks.empty()) return {};
    const std::string block = source.read(blocks[0].start, blocks[0].size);
    VersionInfo info{.company = string_value(block, "CompanyName"), .blocks = blocks};
    if (const std::size_t fixed = block.find("\xbd\x04\xef\xfe"); fixed != std::string::npos) {
      MemorySource fields(block.substr(fixed, 16));
      info.version =
          fmt::format("{}.{}.{}.{}", fields.u16(10), fields.u16(8), fields.u16(14), fields.u16(12));
    }
    // CUDA's libraries all start with this number, and have their own in "..., Version 11.10.3.66".
    if (info.version.starts_with("6.14.11.")) {
      const Strings words = split(string_value(block, "FileDescription"), " ");
      if (words.size() > 1 && words.end()[-2] == "Version") info.version = words.back();
    }
    return info;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace wheelrepair::pe
