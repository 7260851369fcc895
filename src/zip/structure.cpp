// The layout that all accept (APPNOTE.TXT, 4.3), with nothing before, between or after:
//
//   (local header, data)...  central header...  [Zip64 end record, locator]  end record
#include "zip/structure.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/parallel.hpp"

namespace wheelrepair {
namespace {

constexpr std::uint64_t kLocalSize = 30;
constexpr std::uint64_t kCentralSize = 46;
constexpr std::uint64_t kEndSize = 22;
constexpr std::uint64_t kEnd64Size = 56;
constexpr std::uint64_t kLocatorSize = 20;
constexpr std::uint64_t kInZip64 = 0xffffffff;
constexpr std::uint16_t kHasDescriptor = 1 << 3;
constexpr std::uint16_t kNameIsUtf8 = 1 << 11;

/// What a local and a central header both state.
struct Header {
  std::string name;
  std::uint16_t flags = 0;
  std::uint16_t method = 0;
  std::uint32_t crc = 0;
  std::uint64_t size = 0;
  std::uint64_t compressed_size = 0;
  std::uint64_t offset = 0;  ///< Of the local header.
  std::uint64_t length = 0;  ///< With the name and the extra fields.
  std::size_t index = 0;     ///< In the directory.
};

class StructureReader {
 public:
  explicit StructureReader(Source& archive) : archive_(archive) {}

  ZipStructure read() {
    read_end_records();
    std::vector<Header> headers = read_directory();
    result_.data_offsets.resize(headers.size());
    std::ranges::stable_sort(headers, {}, &Header::offset);
    std::uint64_t next = 0;
    for (const Header& central : headers) {
      throw_if_interrupted();
      if (central.offset != next) stray_bytes(central.name);
      const std::uint64_t data = central.offset + compare_local_header(central);
      result_.data_offsets[central.index] = data;
      next = data + central.compressed_size;
    }
    if (result_.start + next != directory_) stray_bytes("the directory");
    return std::move(result_);
  }

 private:
  void fault(std::string_view subject, std::string_view what) {
    if (kinds_.insert(what).second) result_.faults.push_back(fmt::format("{} {}", subject, what));
  }

  void stray_bytes(std::string_view before) {
    if (!uses_descriptors_) fault(before, "does not start where the previous member ends");
  }

  bool has_signature(std::uint64_t at, std::string_view signature) {
    return at <= archive_.size() - kEndSize && archive_.read(at, 4) == signature;
  }

  void read_end_records() {
    constexpr std::uint64_t kFarthest = 0xffff + kEndSize;
    const std::uint64_t tail = archive_.size() - std::min(archive_.size(), kFarthest);
    const std::string bytes = archive_.read(tail, archive_.size() - tail);
    if (bytes.size() < kEndSize) not_a_zip("it is too short");
    // A comment may hold the signature too.
    for (auto at = bytes.rfind("PK\5\6", bytes.size() - kEndSize); at != std::string::npos;
         at = at == 0 ? std::string::npos : bytes.rfind("PK\5\6", at - 1)) {
      if (try_end_record(tail + at)) return;
    }
    not_a_zip("it has no directory at its end");
  }

  bool try_end_record(std::uint64_t end) {
    const bool is_zip64 =
        end >= kEnd64Size + kLocatorSize && has_signature(end - kLocatorSize, "PK\6\7");
    std::uint64_t records = is_zip64 ? end - kLocatorSize - kEnd64Size : end;
    const bool is_extended = is_zip64 && !has_signature(records, "PK\6\6");
    if (is_extended) records = archive_.u64(end - kLocatorSize + 8);
    if (is_extended && (records > end - kEnd64Size || !has_signature(records, "PK\6\6")))
      return false;
    count_ = is_zip64 ? archive_.u64(records + 32) : archive_.u16(end + 10);
    const std::uint64_t size = is_zip64 ? archive_.u64(records + 40) : archive_.u32(end + 12);
    const std::uint64_t offset = is_zip64 ? archive_.u64(records + 48) : archive_.u32(end + 16);
    if (size > records || offset > records - size) return false;
    if (size > 0 && !has_signature(records - size, "PK\1\2")) return false;
    directory_ = records - size;
    directory_end_ = records;
    result_.start = directory_ - offset;
    result_.end = end + kEndSize + archive_.u16(end + 20);
    if (result_.end > archive_.size()) return false;

    if (is_extended) fault("its Zip64 end record", "has extensible data");
    if (result_.start != 0) fault("other data", "precedes the archive");
    if (result_.end != archive_.size()) fault("other data", "follows the archive");
    const std::string comment = archive_.read(end + kEndSize, result_.end - end - kEndSize);
    if (std::ranges::any_of(comment, [](char c) { return c >= 1 && c <= 8; })) {
      fault("its comment", "holds binary data");
    }
    return true;
  }

  /// `fields` is where the flags are; `at` and `fixed` are the header's start and fixed size.
  Header read_header(std::uint64_t at, std::uint64_t fixed, std::uint64_t fields) {
    const std::uint64_t name_size = archive_.u16(fields + 20);
    const std::uint64_t extra_size = archive_.u16(fields + 22);
    Header header{.flags = archive_.u16(fields),
                  .method = archive_.u16(fields + 2),
                  .crc = archive_.u32(fields + 8),
                  .size = archive_.u32(fields + 16),
                  .compressed_size = archive_.u32(fields + 12),
                  .offset = fixed == kCentralSize ? archive_.u32(at + 42) : 0,
                  .length = fixed + name_size + extra_size};
    header.name = archive_.read(at + fixed, name_size);
    read_extra_fields(at + fixed + name_size, at + header.length, header);
    return header;
  }

  void read_extra_fields(std::uint64_t at, std::uint64_t end, Header& header) {
    constexpr std::uint16_t kZip64 = 0x0001;
    constexpr std::uint16_t kUnicodePath = 0x7075;
    constexpr std::uint64_t kBeforePath = 5;
    for (bool had_zip64 = false; at + 4 <= end;) {
      const std::uint16_t id = archive_.u16(at);
      const std::uint64_t next = at + 4 + archive_.u16(at + 2);
      if (next > end || (id == kZip64 && std::exchange(had_zip64, true))) break;
      at += 4;
      if (id == kZip64 && next > at && header.size != kInZip64 &&
          header.compressed_size != kInZip64 && header.offset != kInZip64)
        fault(header.name, "has a Zip64 field that no size asks for");
      for (std::uint64_t* field : {&header.size, &header.compressed_size, &header.offset}) {
        if (id != kZip64 || *field != kInZip64 || at + 8 > next) continue;
        *field = archive_.u64(at);
        at += 8;
      }
      if (id == kUnicodePath &&
          (at + kBeforePath > next ||
           archive_.read(at + kBeforePath, next - at - kBeforePath) != header.name)) {
        fault(header.name, "has a second name in an extra field");
        header.flags &= static_cast<std::uint16_t>(~kNameIsUtf8);
      }
      at = next;
    }
    if (at != end) fault(header.name, "has malformed extra fields");
  }

  std::vector<Header> read_directory() {
    if (count_ > limits::kMembers) {
      fail("has {} members, more than the limit of {}", count_, limits::kMembers);
    }
    std::vector<Header> headers;
    std::set<std::string> folders;
    for (std::uint64_t at = directory_; at < directory_end_;) {
      if (!has_signature(at, "PK\1\2") || headers.size() == limits::kMembers) {
        not_a_zip("its directory is damaged");
      }
      Header& header = headers.emplace_back(read_header(at, kCentralSize, at + 8));
      header.index = headers.size() - 1;
      // libzip would turn it into a space, and pip would cut the name there.
      if (has(header.name, '\0')) fail("{}: its name holds a NUL byte", printable(header.name));
      if (!is_ascii(header.name) && (header.flags & kNameIsUtf8) == 0) {
        fault(header.name, "has a name that is not marked as UTF-8");
        result_.unmarked_names.insert(header.index);
      }
      if (header.name.ends_with('/') && (header.size != 0 || !folders.insert(header.name).second)) {
        fault(header.name, "is a folder that has data, or is listed twice");
      }
      if (header.method != 0 && header.compressed_size == 0) {
        fault(header.name, "is marked as deflated, but has no data");
      }
      const std::uint64_t comment = archive_.u16(at + 32);
      if (comment != 0) fault(header.name, "has a comment");
      at += header.length + comment;
    }
    if (headers.size() != count_) fault("its end record", "counts the members wrongly");
    return headers;
  }

  /// Returns the local header's length.
  std::uint64_t compare_local_header(const Header& central) {
    const std::uint64_t at = result_.start + central.offset;
    if (central.offset > directory_ || !has_signature(at, "PK\3\4")) {
      not_a_zip(fmt::format("{} has no local header", central.name));
    }
    const Header local = read_header(at, kLocalSize, at + 6);
    if ((local.flags & kHasDescriptor) != 0) {
      uses_descriptors_ = true;
      fault(central.name, "has a data descriptor, as a zip that is written to a pipe has");
    } else if (std::tie(local.name, local.method, local.crc, local.size, local.compressed_size) !=
               std::tie(central.name, central.method, central.crc, central.size,
                        central.compressed_size)) {
      fault(central.name, "has a local header that contradicts the directory");
    }
    return local.length;
  }

  Source& archive_;
  ZipStructure result_;
  std::set<std::string_view> kinds_;
  std::uint64_t count_ = 0;
  std::uint64_t directory_ = 0;
  std::uint64_t directory_end_ = 0;
  bool uses_descriptors_ = false;  ///< They account for the bytes between members.
};

}  // namespace

void not_a_zip(std::string_view why) {
  throw Error(fmt::format("truncated, damaged or not a zip archive ({})", why),
              "build or download the wheel again");
}

ZipStructure read_zip_structure(Source& archive) {
  return StructureReader(archive).read();
}

}  // namespace wheelrepair
