// libzip reads the directory, and is closed after that: its copy takes more memory than all else
// that is known of a member. The data is then read from where the structure says it is.
#include "zip/reader.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/mutex.hpp"
#include "base/parallel.hpp"
#include "zip/callback.hpp"

namespace wheelrepair {

/// The archive's bytes, for any number of threads.
class ZipReader::Archive {
 public:
  Archive(const Path& path, const ZipStructure& structure)
      : file_(std::make_shared<File>(path, File::Mode::read)),
        start_(structure.start),
        small_reads_(file_, start_, structure.end - start_) {}

  [[nodiscard]] std::uint64_t size() const { return small_reads_.size(); }

  void read(std::uint64_t offset, std::span<char> into) {
    constexpr std::size_t kWorthItsOwnCall = 16 << 10;
    if (into.size() >= kWorthItsOwnCall) {
      file_->read_at(start_ + offset, into);
      return;
    }
    const std::lock_guard lock(mutex_);
    char* next = into.data();
    small_reads_.stream(offset, into.size(),
                        [&](std::string_view bytes) { next += bytes.copy(next, bytes.size()); });
  }

 private:
  std::shared_ptr<const File> file_;
  std::uint64_t start_;
  FileSource small_reads_;
  Mutex mutex_;
};

class ZipReader::RawSource final : public Source {
 public:
  RawSource(Archive& archive, std::uint64_t start, std::uint64_t size)
      : Source(size), archive_(archive), start_(start) {}

 private:
  std::string_view view(std::uint64_t offset, std::uint64_t wanted) override {
    if (offset < buffer_offset_ || offset - buffer_offset_ >= buffer_.size()) {
      const std::uint64_t length = std::clamp<std::uint64_t>(wanted, 16 << 10, 256 << 10);
      buffer_.resize(std::min(length, size() - offset));
      buffer_offset_ = offset;
      archive_.read(start_ + offset, buffer_);
    }
    return std::string_view(buffer_).substr(offset - buffer_offset_);
  }

  Archive& archive_;
  std::uint64_t start_;
  std::string buffer_;
  std::uint64_t buffer_offset_ = 0;
};

namespace {

/// The archive's bytes, for libzip.
class ZipInput {
 public:
  explicit ZipInput(Source& bytes) : bytes_(bytes) {}

  std::exception_ptr& failure() { return failure_; }

  zip_int64_t handle(zip_source_cmd_t command, void* data, zip_uint64_t length) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_OPEN:
        return 0;
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = bytes_.size();
        static_cast<zip_stat_t*>(data)->valid = ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_TELL:
        return static_cast<zip_int64_t>(at_);
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t to =
            zip_source_seek_compute_offset(at_, bytes_.size(), data, length, nullptr);
        if (to >= 0) at_ = static_cast<std::uint64_t>(to);
        return to < 0 ? -1 : 0;
      }
      case ZIP_SOURCE_READ:
        return read(static_cast<char*>(data), std::min(length, bytes_.size() - at_));
      default:
        return -1;
    }
  }

 private:
  zip_int64_t read(char* into, std::uint64_t length) {
    bytes_.stream(at_, length,
                  [&](std::string_view bytes) { into += bytes.copy(into, bytes.size()); });
    at_ += length;
    return static_cast<zip_int64_t>(length);
  }

  Source& bytes_;
  std::uint64_t at_ = 0;
  std::exception_ptr failure_;
};

/// zip_stat's time has passed through the local time zone, which loses an hour each spring.
DosTime read_dos_time(zip_t* archive, zip_uint64_t index) {
  const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> source(
      zip_source_zip_file_create(archive, index, ZIP_FL_COMPRESSED, 0, -1, nullptr, nullptr),
      zip_source_free);
  DosTime time;
  if (source) {
    zip_source_pass_to_lower_layer(source.get(), &time, sizeof time, ZIP_SOURCE_GET_DOS_TIME);
  }
  return time;
}

ZipEntry read_entry(zip_t* archive, zip_uint64_t index) {
  zip_stat_t status;
  if (zip_stat_index(archive, index, ZIP_FL_ENC_RAW, &status) != 0)
    fail("{}", zip_strerror(archive));
  ZipEntry entry{.name = status.name,
                 .size = status.size,
                 .compressed_size = status.comp_size,
                 .crc = status.crc,
                 .deflated = status.comp_method == ZIP_CM_DEFLATE};
  if (entry.name.size() > limits::kMemberNameBytes) {
    fail("{:.60}...: the name is longer than the limit of {} bytes", entry.name,
         limits::kMemberNameBytes);
  }
  if (status.encryption_method != ZIP_EM_NONE) fail("{}: it is encrypted", entry.name);
  if (!entry.deflated && status.comp_method != ZIP_CM_STORE) {
    throw Error(
        fmt::format("{}: unsupported compression method {}", entry.name, status.comp_method),
        "zip the wheel again with the Deflate method");
  }
  if (!entry.deflated && status.comp_size != status.size) {
    fail("{}: its stored size differs from its declared size", entry.name);
  }
  // An empty member's bytes are never read, so only their number can give it away.
  constexpr std::uint64_t kLongestEmptyStream = 16;
  if (status.size == 0 && status.comp_size > kLongestEmptyStream) {
    fail("{}: it inflates beyond its declared size of 0 bytes", entry.name);
  }
  entry.modified = read_dos_time(archive, index);
  zip_file_get_external_attributes(archive, index, 0, &entry.host_system, &entry.attributes);
  return entry;
}

}  // namespace

ZipReader::ZipReader(const Path& path)
    : file_(FileSnapshot::take(path)),
      structure_(read_zip_structure(*file_.open())),
      archive_(std::make_unique<Archive>(path, structure_)) {
  RawSource bytes(*archive_, 0, archive_->size());
  ZipInput input(bytes);
  ZipError error;
  const ZipHandle zip = open_zip(input, ZIP_RDONLY, error);
  if (input.failure()) std::rethrow_exception(input.failure());
  if (!zip) not_a_zip(zip_error_strerror(&error));

  const std::size_t count = structure_.data_offsets.size();
  if (std::cmp_not_equal(zip_get_num_entries(zip.get(), 0), count))
    not_a_zip("its directory can be read in two ways");
  entries_.reserve(count);
  std::uint64_t unpacked_left = limits::kUnpackedBytes;
  std::uint64_t packed_left = file_.info.size;
  for (std::size_t i = 0; i < count; ++i) {
    throw_if_interrupted();
    const ZipEntry& entry = entries_.emplace_back(read_entry(zip.get(), i));
    if (entry.size > unpacked_left) {
      fail("{}: the wheel unpacks to more than the limit of {} GiB", entry.name,
           limits::kUnpackedBytes >> 30);
    }
    const std::uint64_t packed = entry.compressed_size.value_or(0);
    if (packed > packed_left || structure_.data_offsets[i] + packed > archive_->size())
      fail("{}: members overlap, or the archive is truncated", entry.name);
    unpacked_left -= entry.size;
    packed_left -= packed;
  }
}

ZipReader::~ZipReader() = default;

std::unique_ptr<Source> ZipReader::open_raw(std::size_t index) const {
  const ZipEntry& entry = entries_[index];
  const std::uint64_t size = entry.size == 0 ? 0 : entry.compressed_size.value_or(0);
  return std::make_unique<RawSource>(*archive_, structure_.data_offsets[index], size);
}

}  // namespace wheelrepair
