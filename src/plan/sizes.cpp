#include "plan/sizes.hpp"

#include "base/parallel.hpp"
#include "zip/deflater.hpp"

namespace wheelrepair {
namespace {

std::uint64_t size_of_headers(std::string_view member) {
  return 30 + 46 + 2 * member.size();
}

std::uint64_t estimate_packed(Source& source, int level) {
  constexpr std::uint64_t kSamples = 48;
  constexpr std::uint64_t kSampleBytes = 128 << 10;
  Deflater deflater(level);
  if (source.size() <= kSamples * kSampleBytes) return deflater.deflate(source.read_all()).size();
  std::uint64_t packed = 0;
  const std::uint64_t stride = source.size() / kSamples;
  for (std::uint64_t i = 0; i < kSamples; ++i)
    packed += deflater.deflate(source.read(i * stride + (stride - kSampleBytes) / 2, kSampleBytes))
                  .size();
  return packed * stride / kSampleBytes;
}

std::uint64_t estimate_member(const Member& member, Disk& disk, int level,
                              std::uint64_t least_size) {
  // An edit changes a member's size by next to nothing.
  if (member.packed_size > 0 || member.size == 0) return member.packed_size;
  if (member.size < least_size) return 0;
  const auto estimate = [&] { return estimate_packed(*member.open_content(), level); };
  return member.on_disk() != nullptr ? disk.packed_size(*member.on_disk(), estimate) : estimate();
}

}  // namespace

std::uint64_t size_in_zip(const Member& member) {
  return member.packed_size + size_of_headers(member.path);
}

std::uint64_t size_of_wheel(const Project& project) {
  constexpr std::uint64_t kEnd = 22;
  constexpr std::uint64_t kZip64End = 76;
  constexpr std::uint64_t kZip64Fields = 20 + 28;
  constexpr std::uint64_t kNearZip64 = 0xf000'0000;
  std::uint64_t size = kEnd + (project.members.size() >= 0xffff ? kZip64End : 0);
  for (const auto& [key, member] : project.members)
    size += size_in_zip(*member) + (member->size >= kNearZip64 ? kZip64Fields : 0);
  return size >= kNearZip64 ? size + kZip64End + (kZip64Fields * project.members.size()) : size;
}

std::vector<PackedFile> estimate_packed_sizes(const Project& project, Disk& disk,
                                              int compression_level, unsigned jobs,
                                              std::uint64_t least_size) {
  const std::vector<const Member*> members = project.members_in_order();
  std::vector<PackedFile> files(members.size());
  for_each_largest_first(std::vector<std::uint64_t>(files.size()), jobs, [&](std::size_t i) {
    files[i] = {members[i], size_of_headers(members[i]->path) +
                                estimate_member(*members[i], disk, compression_level, least_size)};
  });
  return files;
}

bool packs_to_at_least(const HashedContent& content, std::uint64_t bytes, int compression_level,
                       unsigned jobs) {
  const Workers silent;
  Progress progress(silent, "", content.size);
  ChunkDeflater deflater({&content}, compression_level, jobs, progress);
  for (std::uint64_t packed = 0; packed < bytes;) {
    const std::size_t piece = deflater.next(content).size();
    if (piece == 0) return false;
    packed += piece;
  }
  return true;
}

}  // namespace wheelrepair
