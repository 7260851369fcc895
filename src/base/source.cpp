#include "base/source.hpp"

#include "base/error.hpp"
#include "base/parallel.hpp"

namespace wheelrepair {

void Source::require(std::uint64_t offset, std::uint64_t length) const {
  if (offset > size_ || length > size_ - offset) {
    fail("truncated: {} bytes are needed at offset {}, but it ends at {}", length, offset, size_);
  }
}

void Source::stream(std::uint64_t offset, std::uint64_t length, const Sink& sink) {
  require(offset, length);
  while (length > 0) {
    throw_if_interrupted();
    const std::string_view bytes = view(offset, length).substr(0, length);
    sink(bytes);
    offset += bytes.size();
    length -= bytes.size();
  }
}

std::string Source::read(std::uint64_t offset, std::uint64_t length) {
  require(offset, length);
  std::string result;
  result.reserve(length);
  stream(offset, length, [&](std::string_view bytes) { result += bytes; });
  return result;
}

std::string Source::read_string(std::uint64_t offset, std::uint64_t limit) {
  std::string result;
  while (true) {
    require(offset + result.size(), 1);
    const std::string_view bytes = view(offset + result.size(), 1).substr(0, limit + 1);
    const std::size_t end = bytes.find('\0');
    result += bytes.substr(0, end);
    if (result.size() > limit) fail("a name is longer than the limit of {} bytes", limit);
    if (end != std::string_view::npos) return result;
  }
}

std::uint64_t Source::number(std::uint64_t offset, unsigned width) {
  require(offset, width);
  std::uint64_t value = 0;
  for (unsigned done = 0; done < width;) {
    for (const char byte : view(offset + done, width - done).substr(0, width - done)) {
      value |= std::uint64_t{static_cast<unsigned char>(byte)} << (8 * done++);
    }
  }
  return value;
}

std::string little_endian(std::uint64_t value, unsigned width) {
  std::string bytes;
  for (unsigned i = 0; i < width; ++i) bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

}  // namespace wheelrepair
