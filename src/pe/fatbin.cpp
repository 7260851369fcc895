// NVIDIA does not document this layout; tests compare what is read here with cuobjdump.
//
//   container  0x00 u32 magic     0x04 u16 version  0x06 u16 header size  0x08 u64 entries' size
//   entry      0x00 u16 kind      0x04 u32 header size                    0x08 u64 payload size
//              0x18 u16 minor and u16 major code version   0x1c u32 sm number   0x28 u64 flags
//
// Only payloads are ever compressed.
#include "pe/fatbin.hpp"

#include <fmt/format.h>

namespace wheelrepair::pe {
namespace {

constexpr std::uint32_t kMagic = 0xba55ed50;
constexpr std::uint64_t kContainerHeader = 16;
constexpr std::uint64_t kEntryHeader = 48;
constexpr std::uint16_t kPtx = 1;
constexpr std::uint16_t kCubin = 2;
constexpr std::uint64_t kArchSpecific = 0x100000;
constexpr std::uint64_t kFamilySpecific = 0x200000;
constexpr std::size_t kMostTargets = 1024;

/// False if the entries do not fill `range`.
bool read_entries(Source& source, Range range, GpuCode& code) {
  for (std::uint64_t at = range.start; at < range.end();) {
    const std::uint64_t left = range.end() - at;
    if (left < kEntryHeader || code.targets.size() == kMostTargets) return false;
    const std::uint16_t kind = source.u16(at);
    const std::uint64_t header = source.u32(at + 4);
    const std::uint64_t payload = source.u64(at + 8);
    if (header < kEntryHeader || header > left || payload > left - header) return false;
    if (kind == kPtx || kind == kCubin) {
      const std::uint32_t sm = source.u32(at + 0x1c);
      const std::uint64_t flags = source.u64(at + 0x28);
      GpuTarget target{.is_ptx = kind == kPtx, .capability = {sm / 10, sm % 10}};
      if ((flags & kFamilySpecific) != 0) target.suffix = 'f';
      if ((flags & kArchSpecific) != 0) target.suffix = 'a';
      if (target.is_ptx) target.ptx_version = {source.u16(at + 0x1a), source.u16(at + 0x18)};
      code.targets.insert(target);
    } else {
      code.incomplete = true;
    }
    at += header + payload;
  }
  return true;
}

}  // namespace

std::string GpuTarget::text() const {
  std::string name =
      fmt::format("{}_{}{}", is_ptx ? "compute" : "sm", capability.major, capability.minor);
  if (suffix != 0) name += suffix;
  return name;
}

GpuCode read_fatbins(Source& source, Range range) {
  GpuCode code;
  std::uint64_t at = range.start;
  while (range.end() - at >= kContainerHeader) {
    if (source.number(at, 1) == 0) {
      ++at;
      continue;
    }
    const std::uint64_t left = range.end() - at;
    const std::uint64_t header = source.u16(at + 6);
    const std::uint64_t size = source.u64(at + 8);
    if (source.u32(at) != kMagic || header < kContainerHeader || header > left ||
        size > left - header || !read_entries(source, {at + header, size}, code)) {
      code.incomplete = true;
      break;
    }
    at += header + size;
  }
  return code;
}

GpuCode read_gpu_code(Source& source, const Image& image) {
  GpuCode code;
  bool registers_code = false;
  for (const Section& section : image.sections) {
    registers_code |= section.Name == ".nvFatBi" || section.Name == ".nv_fatb";
    // cuDNN and cuBLAS keep more kernels here, in a form of their own.
    code.incomplete |= section.Name == ".cask_re";
    if (section.Name != ".nv_fatb") continue;
    GpuCode part = read_fatbins(source, section.data());
    code.targets.merge(part.targets);
    code.incomplete |= part.incomplete;
  }
  code.incomplete |= registers_code && code.targets.empty();
  return code;
}

}  // namespace wheelrepair::pe
