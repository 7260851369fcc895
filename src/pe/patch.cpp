// A new name is usually longer than the old one: "zlib.dll" becomes "zlib-<32 digits>.dll". So it
// is stored elsewhere, and the table entry is pointed at it. No address in the image ever moves.
//
//   headers | .text | .rdata  slack | .reloc | new section | overlay | signature
//          ^ grows if the section      ^ first      ^ if the slack  ^ moves   ^ dropped
//            table is full               choice       is too small
//
// What inserting bytes does move is file offsets, so those are all rewritten.
#include "pe/patch.hpp"

#include <bit>
#include <cstring>
#include <optional>

#include "base/error.hpp"
#include "pe/patched_source.hpp"

namespace wheelrepair::pe {
namespace {

constexpr std::uint32_t kCode = 0x20 | Section::kExecutable;
constexpr std::uint32_t kReadOnlyData = 0x40 | 0x40000000;
constexpr std::uint64_t kExportHeaderSize = 40, kDirectorySizeField = 4;
constexpr std::uint64_t kLargestAlignment = 0x10000;

class Planner {
 public:
  Planner(Source& source, const Binary& binary, const Edits& edits)
      : source_(source), binary_(binary), image_(binary.image), edits_(edits) {}

  Patch plan() {
    collect_names();
    collect_forwarders();
    if (!place_in_slack()) place_in_new_section();
    point_to_blobs();
    if (edits_.clear_load_flags && binary_.load_flags_offset != 0) {
      set(binary_.load_flags_offset, 0, 2);
    }
    drop_directory(Directory::bound_imports);
    drop_signature();
    if (image_.CheckSum != 0) set(image_.checksum_offset(), 0);
    return finish();
  }

 private:
  /// New bytes that need an address, and the 32-bit fields that point into them.
  struct Blob {
    std::string bytes;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> pointers;  // File offset, addend.
    std::uint64_t rva = 0;
  };

  void set(std::uint64_t offset, std::uint64_t value, unsigned width = 4) {
    if (value >> (8 * width) != 0) fail("too large to be patched");
    splices_.push_back({offset, width, little_endian(value, width)});
  }

  bool is_zero(Range range) {
    return source_.read(range.start, range.size).find_first_not_of('\0') == std::string::npos;
  }

  void collect_names() {
    for (const Link& link : binary_.links) {
      const std::string name = edits_.renamed(link.dll);
      if (link.kind == EdgeKind::forwarder || name == link.dll) continue;
      // Without the dot, the loader would add ".dll".
      const std::string spelling = has(name, '.') ? name : name + '.';
      blobs_.push_back({spelling + '\0', {{link.name_pointer_offset, link.name_pointer_base}}});
    }
  }

  // The loader knows a forwarder by its text lying inside the export directory. Stretching the
  // directory would swallow exported data, so its header moves, together with all such texts.
  void collect_forwarders() {
    const std::vector<Forwarder>& forwarders = binary_.exports.forwarders;
    const auto is_renamed = [&](const Forwarder& f) { return edits_.renamed(f.dll()) != f.dll(); };
    if (std::ranges::none_of(forwarders, is_renamed)) return;
    const std::uint64_t entry = image_.directory_entry_offset(Directory::exports);
    const std::uint64_t header = image_.offset_of(image_.directory(Directory::exports).start);
    Blob blob{source_.read(header, kExportHeaderSize), {{entry, 0}}};
    for (const Forwarder& forwarder : forwarders) {
      std::string module = forwarder.module;
      if (is_renamed(forwarder)) {
        module = edits_.renamed(forwarder.dll());
        // The loader adds ".dll" only to a name without a dot.
        const bool implied = forwarder.module != forwarder.dll() && iends_with(module, ".dll");
        if (implied && !contains(stem_of(module), ".")) {
          module.resize(stem_of(module).size());
        } else if (Forwarder{module}.dll() != module) {
          module += '.';
        }
      }
      blob.pointers.emplace_back(forwarder.entry_offset, blob.bytes.size());
      blob.bytes += module + '.' + forwarder.symbol + '\0';
    }
    set(entry + kDirectorySizeField, blob.bytes.size());
    blobs_.push_back(std::move(blob));
  }

  /// How large a section may become without taking more of the file or of the address space.
  std::uint64_t capacity(std::size_t index) {
    const Section& section = image_.sections[index];
    const bool plain_data = (section.Characteristics &
                             (kReadOnlyData | kCode | Section::kDiscardable)) == kReadOnlyData;
    // Resource editors rebuild their section from its tree alone.
    if (!plain_data || section.VirtualSize == 0 || section.Name == ".rsrc") return 0;
    const bool is_last = index + 1 == image_.sections.size();
    const std::uint64_t next =
        is_last ? image_.SizeOfImage : image_.sections[index + 1].VirtualAddress;
    if (next < section.VirtualAddress) return 0;
    const std::uint64_t size = std::min({section.SizeOfRawData, next - section.VirtualAddress,
                                         section.VirtualSize + kLargestAlignment});
    if (size <= section.VirtualSize) return 0;
    return is_zero({section.PointerToRawData + section.VirtualSize, size - section.VirtualSize})
               ? size
               : 0;
  }

  bool place_in_slack() {
    std::vector<Splice> writes;
    std::vector<bool> placed(blobs_.size());
    for (std::size_t s = 0; s < image_.sections.size() && has(placed, false); ++s) {
      const Section& section = image_.sections[s];
      const std::uint64_t room = capacity(s);
      std::uint64_t size = section.VirtualSize;
      for (std::size_t b = 0; b < blobs_.size(); ++b) {
        Blob& blob = blobs_[b];
        // One zero stays in between: the section's last string may rely on it.
        const std::uint64_t start = align_up(size + 1, 4);
        if (placed[b] || start + blob.bytes.size() > room) continue;
        placed[b] = true;
        blob.rva = section.VirtualAddress + start;
        writes.push_back({section.PointerToRawData + start, blob.bytes.size(), blob.bytes});
        size = start + blob.bytes.size();
      }
      if (size != section.VirtualSize) {
        writes.push_back({section.header_offset + field::VirtualSize, 4, little_endian(size, 4)});
      }
    }
    if (has(placed, false)) return false;
    splices_.insert(splices_.end(), writes.begin(), writes.end());
    return true;
  }

  /// The number of bytes that must be inserted after the headers for one more section header.
  std::uint64_t header_growth() {
    const std::uint64_t table_end = image_.section_table_end;
    for (const Section& section : image_.sections) {
      if (section.SizeOfRawData != 0 && section.PointerToRawData < image_.SizeOfHeaders) {
        fail("malformed: a section overlaps the headers");
      }
    }
    if (table_end > image_.SizeOfHeaders) fail("malformed: the section table leaves the headers");
    const std::uint64_t room = std::min(image_.SizeOfHeaders - table_end, Section::kHeaderSize);
    const bool holds_bound_imports = image_.directory(Directory::bound_imports).holds(table_end);
    if (!holds_bound_imports && !is_zero({table_end, room})) {
      fail("no room for another section: the headers hold other data");
    }
    const std::uint64_t growth = align_up(Section::kHeaderSize - room, image_.FileAlignment);
    if (growth != 0 && image_.SizeOfHeaders + growth > image_.sections.front().VirtualAddress) {
      fail("no room for another section: the headers are full");
    }
    return growth;
  }

  void place_in_new_section() {
    if (!std::has_single_bit(image_.FileAlignment) || image_.FileAlignment > kLargestAlignment ||
        image_.SectionAlignment < 0x1000 || image_.sections.empty()) {
      fail("no section can be added: its alignments are unusual");
    }
    const Section& last = image_.sections.back();
    const std::uint64_t last_end =
        last.VirtualAddress + (last.VirtualSize != 0 ? last.VirtualSize : last.SizeOfRawData);
    const std::uint64_t rva = align_up(last_end, image_.SectionAlignment);
    std::string content;
    for (Blob& blob : blobs_) {
      content.resize(align_up(content.size(), 4));
      blob.rva = rva + content.size();
      content += blob.bytes;
    }

    const std::uint64_t growth = header_growth();
    const std::uint64_t raw_end = image_.raw_end();
    const std::uint64_t raw_size = align_up(content.size(), image_.FileAlignment);
    const std::uint64_t pointer = align_up(raw_end + growth, image_.FileAlignment);
    std::string header = ".dllname" + std::string(Section::kHeaderSize - 8, '\0');
    header.replace(field::VirtualSize, 4, little_endian(content.size(), 4));
    header.replace(field::VirtualAddress, 4, little_endian(rva, 4));
    header.replace(field::SizeOfRawData, 4, little_endian(raw_size, 4));
    header.replace(field::PointerToRawData, 4, little_endian(pointer, 4));
    header.replace(field::Characteristics, 4, little_endian(kReadOnlyData, 4));
    const std::uint64_t replaced =
        std::min(image_.SizeOfHeaders - image_.section_table_end, Section::kHeaderSize);
    header.resize(replaced + growth);
    splices_.push_back({image_.section_table_end, replaced, header});

    const std::uint64_t optional = image_.optional_offset;
    const std::uint64_t data_size = source_.u32(optional + field::SizeOfInitializedData);
    set(image_.coff_offset + field::NumberOfSections, image_.sections.size() + 1, 2);
    set(optional + field::SizeOfInitializedData, (data_size + raw_size) & 0xffffffff);
    set(optional + field::SizeOfImage, align_up(rva + content.size(), image_.SectionAlignment));
    set(optional + field::SizeOfHeaders, image_.SizeOfHeaders + growth);

    content.resize(raw_size);
    content.insert(0, pointer - raw_end - growth, '\0');
    move_file_offsets(growth, content.size());
    splices_.push_back({raw_end, 0, content});
  }

  void move_file_offsets(std::uint64_t header_growth, std::uint64_t overlay_shift) {
    const std::uint64_t raw_end = image_.raw_end();
    const auto move = [&](std::uint64_t at) {
      const std::uint64_t old = source_.u32(at);
      if (old < image_.SizeOfHeaders || old >= source_.size()) return;
      set(at, old + header_growth + (old >= raw_end ? overlay_shift : 0));
    };
    move(image_.coff_offset + field::PointerToSymbolTable);
    for (const Section& section : image_.sections) {
      move(section.header_offset + field::PointerToRawData);
      move(section.header_offset + field::PointerToRelocations);
      move(section.header_offset + field::PointerToLinenumbers);
    }
    const Range debug = image_.directory(Directory::debug);
    for (std::uint64_t at = 0; at + DebugEntry::kSize <= debug.size; at += DebugEntry::kSize) {
      move(image_.offset_of(debug.start + at, DebugEntry::kSize) + DebugEntry::PointerToRawData);
    }
  }

  void point_to_blobs() {
    for (const Blob& blob : blobs_) {
      for (const auto& [at, addend] : blob.pointers) set(at, blob.rva + addend);
    }
  }

  void drop_directory(Directory which) {
    if (image_.directory(which).start == 0) return;
    splices_.push_back({image_.directory_entry_offset(which), 8, std::string(8, '\0')});
  }

  void drop_signature() {
    drop_directory(Directory::certificates);
    const Range signature = image_.directory(Directory::certificates);
    if (signature.start >= image_.raw_end() && signature.end() == source_.size()) {
      splices_.push_back({signature.start, signature.size, ""});
    }
  }

  Patch finish() {
    std::ranges::stable_sort(splices_, {}, &Splice::offset);
    Patch patch{.size = source_.size(),
                .checksum_offset = image_.CheckSum != 0 ? image_.checksum_offset() : 0};
    std::uint64_t end = 0;
    for (const Splice& splice : splices_) {
      if (splice.offset < end) fail("malformed: its tables overlap");
      end = splice.offset + splice.removed;
      patch.size += splice.inserted.size() - splice.removed;
    }
    patch.splices = std::move(splices_);
    return patch;
  }

  Source& source_;
  const Binary& binary_;
  const Image& image_;
  const Edits& edits_;
  std::vector<Blob> blobs_;
  std::vector<Splice> splices_;
};

/// The checksum adds 16-bit words and folds the carries back in, which is addition modulo this.
constexpr std::uint64_t kWordModulus = 0xffff;

/// The sum of the words of bytes that start at `offset` of the file.
std::uint64_t word_sum(std::uint64_t offset, std::string_view bytes) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t sum = 0;
  std::size_t i = 0;
  for (std::uint64_t words = 0; i + sizeof words <= bytes.size(); i += sizeof words) {
    std::memcpy(&words, &bytes[i], sizeof words);
    sum += (words & 0xffffffff) + (words >> 32);
  }
  for (; i < bytes.size(); ++i) {
    sum += std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * (i % 2));
  }
  return ((sum % kWordModulus) << (8 * (offset % 2))) % kWordModulus;
}

std::uint32_t checksum_from(std::uint64_t sum, std::uint64_t size) {
  // Folding never gives 0.
  return static_cast<std::uint32_t>(((sum + kWordModulus - 1) % kWordModulus) + 1 + size);
}

bool is_checksum(const Patch& patch, const Splice& splice) {
  return patch.checksum_offset != 0 && splice.offset == patch.checksum_offset;
}

}  // namespace

std::string Edits::key() const {
  std::string text = clear_load_flags ? "/" : "";
  for (const auto& [from, to] : renames) text += fmt::format("/{}/{}", from, to);
  return text;
}

std::string Edits::renamed(const std::string& dll) const {
  const auto found = renames.find(lower(dll));
  if (found == renames.end()) return dll;
  return found->second.ends_with('.') ? dll_file_name(found->second) : found->second;
}

Edits Edits::followed_by(const Edits& later, const Binary& original) const {
  Edits both{.clear_load_flags = clear_load_flags || later.clear_load_flags};
  for (const Link& link : original.links) {
    const std::string name = later.renamed(renamed(link.dll));
    if (!iequals(name, link.dll)) both.renames[lower(link.dll)] = name;
  }
  return both;
}

Binary edited(Binary binary, const Edits& edits) {
  for (Link& link : binary.links) {
    if (edits.renames.contains(lower(link.dll))) link.spelling = link.dll = edits.renamed(link.dll);
  }
  for (Forwarder& forwarder : binary.exports.forwarders) {
    if (edits.renames.contains(lower(forwarder.dll())))
      forwarder.module = edits.renamed(forwarder.dll());
  }
  if (edits.clear_load_flags) binary.DependentLoadFlags = 0;
  binary.image.directories.at(static_cast<std::size_t>(Directory::certificates)) = {};
  return binary;
}

Patch plan_patch(Source& source, const Binary& binary, const Edits& edits) {
  return Planner(source, binary, edits).plan();
}

Checksum::Checksum(const Patch& patch) : is_wanted_(patch.checksum_offset != 0) {
  // The field itself counts as zeros.
  for (const Splice& splice : patch.splices) {
    if (is_checksum(patch, splice)) sum_ = kWordModulus - word_sum(splice.offset, splice.inserted);
  }
}

void Checksum::feed(std::string_view bytes) {
  if (is_wanted_) sum_ += word_sum(size_, bytes);
  size_ += bytes.size();
}

std::uint32_t Checksum::value() const {
  return is_wanted_ ? checksum_from(sum_, size_) : 0;
}

std::uint32_t predict_checksum(Source& source, const Patch& patch) {
  if (patch.checksum_offset == 0) return 0;
  std::uint64_t sum = static_cast<std::uint32_t>(source.u32(patch.checksum_offset) - source.size());
  for (const Splice& splice : patch.splices) {
    if (is_checksum(patch, splice)) continue;
    sum += word_sum(splice.offset, splice.inserted);
    std::uint64_t at = splice.offset;
    source.stream(at, splice.removed, [&](std::string_view bytes) {
      sum += kWordModulus - word_sum(at, bytes);
      at += bytes.size();
    });
  }
  return checksum_from(sum, patch.size);
}

void set_checksum(Patch& patch, std::uint32_t value) {
  for (Splice& splice : patch.splices) {
    if (is_checksum(patch, splice)) splice.inserted = little_endian(value, 4);
  }
}

void write_patched(Source& source, const Patch& patch, const PositionedSink& write) {
  Checksum checksum(patch);
  std::uint64_t written = 0;
  PatchedSource(source, patch).stream([&](std::string_view bytes) {
    write(written, bytes);
    checksum.feed(bytes);
    written += bytes.size();
  });
  if (patch.checksum_offset != 0) write(patch.checksum_offset, little_endian(checksum.value(), 4));
}

void reread_patched(Source& patched, const Binary& original, const Edits& edits) {
  const LinkTables tables = read_link_tables(patched, read_image(patched));
  const auto same = [&](const Link& before, const Link& after) {
    return before.kind == after.kind && iequals(edits.renamed(before.dll), after.dll) &&
           before.symbols == after.symbols;
  };
  if (!std::ranges::equal(original.links, tables.links, same) ||
      tables.exports.name_hashes != original.exports.name_hashes) {
    fail("it cannot be patched: its tables would not survive");
  }
}

}  // namespace wheelrepair::pe
