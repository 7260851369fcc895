// NVIDIA does not document this layout; tests compare what is read here with cuobjdump.
//
//   container  0x00 u32 magic     0x04 u16 version  0x06 u16 header size  0x08 u64 entries' size
//   entry      0x00 u16 kind      0x04 u32 header size                    0x08 u64 payload size
//              0x18 u16 minor and u16 major code version   0x1c u32 sm number   0x28 u64 flags
//
// Only payloads are ever compressed.
#include "pe/fatbin.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/find_byte.hpp"

namespace wheelrepair::pe {
namespace {

constexpr std::string_view kFatbinMagic = "\x50\xed\x55\xba";
constexpr std::uint64_t kContainerHeader = 16;
constexpr std::uint64_t kEntryHeader = 48;
constexpr std::uint64_t kFlags = 0x28;
constexpr std::uint64_t kZstd = 0x8000;
constexpr std::uint64_t kArchSpecific = 0x100000;
constexpr std::uint64_t kFamilySpecific = 0x200000;
/// With these two, a made-up file cannot take much memory. Real ones stay below 20 and 100.
constexpr std::size_t kMostTargets = 128;
constexpr std::size_t kMostTargetSets = 512;

std::optional<GpuTarget> read_target(Source& source, std::uint64_t entry) {
  using enum GpuTarget::Kind;
  constexpr std::uint16_t kPtx = 1, kCubin = 2, kLto = 8;
  const std::uint16_t kind = source.u16(entry);
  if (kind != kPtx && kind != kCubin && kind != kLto) return std::nullopt;
  const std::uint32_t sm = source.u32(entry + 0x1c);
  GpuTarget target{kind == kLto ? lto : cubin, {sm / 10, sm % 10}};
  if (kind == kPtx) {
    target.kind = ptx;
    target.ptx_version = {source.u16(entry + 0x1a), source.u16(entry + 0x18)};
  }
  const std::uint64_t flags = source.u64(entry + kFlags);
  if ((flags & kFamilySpecific) != 0) target.suffix = 'f';
  if ((flags & kArchSpecific) != 0) target.suffix = 'a';
  return target;
}

/// The entries of the container at `at`, if there is one that ends by `end`.
std::optional<Range> container_at(Source& source, std::uint64_t at, std::uint64_t end) {
  const std::uint64_t left = end - at;
  if (left < kContainerHeader || source.read(at, 4) != kFatbinMagic) return std::nullopt;
  const std::uint64_t header = source.u16(at + 6);
  const std::uint64_t size = source.u64(at + 8);
  if (header < kContainerHeader || header > left || size > left - header) return std::nullopt;
  return Range{at + header, size};
}

/// Whether a small cubin is an ELF file with code. Unset for PTX, and for what is compressed.
std::optional<bool> has_kernel(Source& source, Range payload) {
  constexpr std::uint64_t kElfHeader = 64, kSectionHeader = 64, kExecutable = 4;
  constexpr std::uint64_t kLargestEmptyCubin = 8 << 10;
  if (payload.size > kLargestEmptyCubin) return true;
  if (payload.size < kElfHeader || source.read(payload.start, 5) != "\177ELF\2")
    return std::nullopt;
  const std::uint64_t table = source.u64(payload.start + 0x28);
  const std::uint64_t sections = source.u16(payload.start + 0x3c);
  if (sections == 0 || table > payload.size || sections * kSectionHeader > payload.size - table)
    return std::nullopt;
  for (std::uint64_t i = 0; i < sections; ++i) {
    if ((source.u64(payload.start + table + (i * kSectionHeader) + 8) & kExecutable) != 0)
      return true;
  }
  return false;
}

/// False if a part of it cannot be read.
bool count_container(Source& source, Range entries, GpuContainers& containers, GpuCode& code) {
  GpuTargets targets;
  bool is_whole = true;
  std::optional<bool> has_any_kernel;
  for (std::uint64_t at = entries.start; at < entries.end();) {
    const std::uint64_t left = entries.end() - at;
    if (left < kEntryHeader || targets.size() == kMostTargets) return false;
    const std::uint64_t header = source.u32(at + 4);
    const std::uint64_t payload = source.u64(at + 8);
    if (header < kEntryHeader || header > left || payload > left - header) return false;
    const std::optional<GpuTarget> target = read_target(source, at);
    if (target) targets.insert(*target);
    is_whole &= target.has_value();
    // LTO input is unpacked by the library's linker, and not by the driver.
    code.uses_zstd |=
        target && target->kind != GpuTarget::Kind::lto && (source.u64(at + kFlags) & kZstd) != 0;
    if (has_any_kernel != true)
      has_any_kernel = std::max(has_any_kernel, has_kernel(source, {at + header, payload}));
    at += header + payload;
  }
  // nvcc leaves one in each file that it compiles, for its default target, whatever the file holds.
  if (has_any_kernel == false) {
    ++code.without_kernels;
    return true;
  }
  if (containers.size() == kMostTargetSets && !containers.contains(targets)) return false;
  if (!targets.empty()) ++containers[targets];
  return is_whole;
}

/// The first offset from `at` on where the magic may start, else `end`.
std::uint64_t skip_to_magic(Source& source, std::uint64_t at, std::uint64_t end) {
  while (at < end) {
    const std::string_view bytes = source.peek(at).substr(0, end - at);
    if (bytes.size() < kFatbinMagic.size()) return at;
    const std::size_t found = find_bytes(bytes, kFatbinMagic);
    if (found != std::string_view::npos) return at + found;
    at += bytes.size() - (kFatbinMagic.size() - 1);
  }
  return end;
}

}  // namespace

std::string GpuTarget::text() const {
  constexpr std::array<std::string_view, 3> kPrefixes = {"sm", "compute", "lto"};
  std::string name = fmt::format("{}_{}{}", kPrefixes.at(static_cast<std::size_t>(kind)),
                                 capability.major, capability.minor);
  if (suffix != 0) name += suffix;
  return name;
}

GpuTargets GpuCode::targets() const {
  GpuTargets all;
  for (const GpuContainers* containers : {&registered, &loose}) {
    for (const auto& [some, count] : *containers) all.insert(some.begin(), some.end());
  }
  return all;
}

void read_registered_code(Source& source, Range range, GpuCode& code) {
  for (std::uint64_t at = range.start; range.end() - at >= kContainerHeader;) {
    if (source.number(at, 1) == 0) {
      ++at;
    } else if (const auto entries = container_at(source, at, range.end())) {
      code.incomplete |= !count_container(source, *entries, code.registered, code);
      at = entries->end();
    } else {
      code.incomplete = true;
      find_loose_code(source, {at, range.end() - at}, code);
      return;
    }
  }
}

void find_loose_code(Source& source, Range range, GpuCode& code) {
  // Four bytes occur by chance in a large file, so the version and header size must be right too.
  constexpr std::uint32_t kVersionAndHeader = 0x00100001;
  code.other_data += range.size;
  for (std::uint64_t at = range.start;
       (at = skip_to_magic(source, at, range.end())) < range.end();) {
    const auto entries = container_at(source, at, range.end());
    if (!entries || source.u32(at + 4) != kVersionAndHeader) {
      ++at;
      continue;
    }
    code.incomplete |= !count_container(source, *entries, code.loose, code);
    code.other_data -= entries->end() - at;
    at = entries->end();
  }
}

bool has_gpu_sections(const Image& image) {
  return std::ranges::any_of(image.sections, [](const Section& section) {
    return section.Name == ".nv_fatb" || section.Name == ".nvFatBi" || section.Name == ".cask_re";
  });
}

GpuCode read_gpu_code(Source& source, const Image& image) {
  GpuCode code;
  for (const Section& section : image.sections) {
    if (section.Name == ".nv_fatb") {
      read_registered_code(source, section.data(), code);
    } else if ((section.Characteristics & (Section::kExecutable | Section::kDiscardable)) == 0) {
      const std::uint64_t before = code.other_data;
      find_loose_code(source, section.data(), code);
      // cuDNN and cuBLAS keep more kernels here. Without containers, they have a form of their own.
      code.incomplete |=
          section.Name == ".cask_re" && code.other_data - before == section.data().size;
    }
  }
  code.incomplete |= has_gpu_sections(image) && !code.present() && code.without_kernels == 0;
  return code;
}

}  // namespace wheelrepair::pe
