// Checked reads from bytes that may be too large for memory. Every untrusted offset passes here.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace wheelrepair {

using Sink = std::function<void(std::string_view bytes)>;

/// Random access to a file, a wheel member or a string. Not for use by two threads.
/// A read past the end throws Error.
class Source {
 public:
  explicit Source(std::uint64_t size) : size_(size) {}
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  [[nodiscard]] std::uint64_t size() const { return size_; }

  void stream(std::uint64_t offset, std::uint64_t length, const Sink& sink);
  void stream(const Sink& sink) { stream(0, size_, sink); }
  /// Some bytes from `offset` on, valid until the next read; none at the end.
  std::string_view peek(std::uint64_t offset) {
    return offset < size_ ? view(offset, size_ - offset) : std::string_view();
  }
  std::string read(std::uint64_t offset, std::uint64_t length);
  std::string read_all() { return read(0, size_); }
  /// A NUL-terminated string; one longer than `limit` is an error.
  std::string read_string(std::uint64_t offset, std::uint64_t limit);

  /// Little-endian, of `width` bytes.
  std::uint64_t number(std::uint64_t offset, unsigned width);
  std::uint16_t u16(std::uint64_t offset) { return static_cast<std::uint16_t>(number(offset, 2)); }
  std::uint32_t u32(std::uint64_t offset) { return static_cast<std::uint32_t>(number(offset, 4)); }
  std::uint64_t u64(std::uint64_t offset) { return number(offset, 8); }

 private:
  /// At least one byte from `offset`, which is in range; valid until the next call.
  /// `wanted` is how many the caller is going to read.
  virtual std::string_view view(std::uint64_t offset, std::uint64_t wanted) = 0;
  void require(std::uint64_t offset, std::uint64_t length) const;

  std::uint64_t size_;
};

class MemorySource final : public Source {
 public:
  explicit MemorySource(std::shared_ptr<const std::string> bytes)
      : Source(bytes->size()), bytes_(std::move(bytes)) {}
  explicit MemorySource(std::string bytes)
      : MemorySource(std::make_shared<const std::string>(std::move(bytes))) {}

 private:
  std::string_view view(std::uint64_t offset, std::uint64_t /*wanted*/) override {
    return std::string_view(*bytes_).substr(offset);
  }

  std::shared_ptr<const std::string> bytes_;
};

std::string little_endian(std::uint64_t value, unsigned width);

constexpr std::uint64_t align_up(std::uint64_t value, std::uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

}  // namespace wheelrepair
