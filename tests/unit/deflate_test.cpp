#include <libdeflate.h>

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <random>
#include <ranges>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "zip/chunk_deflater.hpp"
#include "zip/deflate_blocks.hpp"
#include "zip/deflate_join.hpp"
#include "zip/deflate_splice.hpp"
#include "zip/inflating_source.hpp"

namespace wheelrepair {
namespace {

/// Noise, repeats and skewed letters, so that all three block types and long codes occur.
std::string sample(std::mt19937& random, std::size_t size) {
  std::string data;
  std::geometric_distribution<int> skewed(0.3);
  while (data.size() < size) {
    const std::size_t run = 1 + (random() % 40'000);
    const auto kind = random() % 3;
    if (kind == 0 && !data.empty()) {
      data += data.substr(random() % data.size(), run);
      continue;
    }
    for (std::size_t i = 0; i < run; ++i) {
      data += kind == 1 ? static_cast<char>(random()) : static_cast<char>(skewed(random));
    }
  }
  return data.substr(0, size);
}

std::string deflate(const std::string& data, int level) {
  libdeflate_compressor* const compressor = libdeflate_alloc_compressor(level);
  std::string stream(libdeflate_deflate_compress_bound(compressor, data.size()), '\0');
  stream.resize(libdeflate_deflate_compress(compressor, data.data(), data.size(), stream.data(),
                                            stream.size()));
  libdeflate_free_compressor(compressor);
  return stream;
}

InflatingSource inflating(const std::string& stream, std::uint64_t size, Sink tap = {}) {
  return {std::make_unique<MemorySource>(stream), size, std::move(tap)};
}

std::string spliced(std::string bytes, const Splices& splices) {
  for (const Splice& splice : std::views::reverse(splices)) {
    bytes.replace(splice.offset, splice.removed, splice.inserted);
  }
  return bytes;
}

Fingerprint fingerprint_of(const std::string& data) {
  MemorySource source(data);
  return {update_crc32(0, data), digest_of(source)};
}

}  // namespace

TEST_CASE("joined deflate streams inflate to the joined data") {
  const int level = GENERATE(0, 1, 2, 6, 12);
  std::mt19937 random(static_cast<unsigned>(level));
  std::string data;
  std::string joined;
  for (int i = 0; i < 60; ++i) {
    const std::string part = sample(random, 1 + (random() % (i % 10 == 0 ? 400'000 : 200)));
    std::string stream = deflate(part, level);
    make_continuable(stream);
    data += part;
    joined += stream;
  }
  InflatingSource source = inflating(joined + deflate("end", level), data.size() + 3);
  CHECK((source.read_all() == data + "end"));
  CHECK_NOTHROW(source.finish());
}

TEST_CASE("a deflated member can be read in any order, and is tapped once") {
  std::mt19937 random(7);
  const std::string data = sample(random, 12'000'000);
  std::string tapped;
  InflatingSource source =
      inflating(deflate(data, 1), data.size(), [&](std::string_view bytes) { tapped += bytes; });
  for (int i = 0; i < 60; ++i) {
    const std::size_t at = random() % (data.size() - 5000);
    REQUIRE((source.read(at, 5000) == data.substr(at, 5000)));
  }
  source.finish();
  CHECK((tapped == data));
}

TEST_CASE("a spliced stream inflates to the changed data") {
  const int level = GENERATE(0, 1, 6);
  std::mt19937 random(static_cast<unsigned>(level));
  std::string data;
  std::string stream;
  while (data.size() < 600'000) {
    const std::string part = sample(random, 1 + (random() % 120'000));
    std::string blocks = deflate(part, level);
    data += part;
    if (data.size() < 600'000) make_continuable(blocks);
    stream += blocks;
  }
  MemorySource stream_source(stream);
  MemorySource data_source(data);
  // Changes that end about a window before a block are the ones that can go wrong.
  std::vector<std::uint64_t> places = {0, data.size()};
  BlockWalker walker(stream_source, true);
  for (DeflateBlock block; !block.is_final;) {
    block = walker.next();
    places.push_back(block.end.offset);
    places.push_back(block.end.offset - std::min<std::uint64_t>(block.end.offset, 32'768));
  }
  REQUIRE(places[places.size() - 2] == data.size());
  std::ranges::sort(places);

  for (int round = 0; round < 50; ++round) {
    Splices changes;
    std::uint64_t end = 0;
    for (const std::uint64_t place : places) {
      const std::uint64_t at = place - std::min<std::uint64_t>(place, random() % 3);
      if (at < end || random() % places.size() > 2) continue;
      end = std::min<std::uint64_t>(data.size(), at + (random() % (round % 5 == 0 ? 90'000 : 4)));
      changes.push_back({at, end - at, sample(random, random() % 4)});
    }
    const Splices splices =
        splice_deflated(stream_source, data_source, changes, level).value_or(Splices());
    const std::string result = spliced(stream, splices);
    const std::string expected = spliced(data, changes);
    REQUIRE((inflating(result, expected.size()).read_all() == expected));
    REQUIRE((verify_spliced(std::make_unique<MemorySource>(result), data_source,
                            update_crc32(0, data), changes) == fingerprint_of(expected)));
  }
}

TEST_CASE("a match may reach a whole window back into a change") {
  std::mt19937 random(3);
  std::string data(32'768, '\0');
  for (char& byte : data) byte = static_cast<char>(random());
  std::string stream = deflate(data, 0);
  make_continuable(stream);
  // A final fixed block: length 3, distance 32,768, and the end.
  stream += little_endian(0b011 | (0b1000000 << 3) | (0b10111 << 10) | (0x1fff << 15), 5);
  data += data.substr(0, 3);
  REQUIRE((inflating(stream, data.size()).read_all() == data));
  MemorySource stream_source(stream);
  MemorySource data_source(data);
  const Splices changes = {{0, 1, std::string(1, static_cast<char>(~data[0]))}};
  const auto splices = splice_deflated(stream_source, data_source, changes, 6).value_or(Splices());
  CHECK((inflating(spliced(stream, splices), data.size()).read_all() == spliced(data, changes)));
}

TEST_CASE("a stream that holds anything but the changed data fails verification") {
  const auto verify = [](const std::string& result) {
    MemorySource data("one two three");
    return verify_spliced(std::make_unique<MemorySource>(deflate(result, 6)), data,
                          update_crc32(0, "one two three"), {{4, 3, "2"}});
  };
  CHECK_NOTHROW(verify("one 2 three"));
  for (const char* wrong : {"One 2 three", "one 3 three", "one 2 threE", "one 2 three!", "one 2"}) {
    CHECK_THROWS_AS(verify(wrong), Error);
  }
}

TEST_CASE("too much to deflate again is left to the caller") {
  MemorySource data("x");
  MemorySource stream(deflate("x", 1));
  CHECK(splice_deflated(stream, data, {{0, 0, std::string(1 << 20, 'y')}}, 1));
  CHECK_FALSE(splice_deflated(stream, data, {{0, 0, std::string(17 << 20, 'y')}}, 1));
}

TEST_CASE("a later reader starts from a bookmark") {
  std::mt19937 random(5);
  const std::string part = sample(random, 1'000'000);
  std::string blocks = deflate(part, 1);
  make_continuable(blocks);
  std::string stream;
  for (int i = 0; i < 40; ++i) stream += blocks;
  stream += deflate("", 1);
  InflatingSource::Bookmarks bookmarks;
  InflatingSource first(std::make_unique<MemorySource>(stream), 40'000'000, {}, &bookmarks);
  first.read(0, 1);
  first.finish();
  stream[0] = '\xff';  // No reader gets past this.
  InflatingSource later(std::make_unique<MemorySource>(stream), 40'000'000, {}, &bookmarks);
  CHECK((later.read(39'000'000, part.size()) == part));
  CHECK((later.read(35'000'000, part.size()) == part));
  CHECK_THROWS_AS(later.read(0, 1), Error);
}

TEST_CASE("a stream must end at its declared size") {
  const std::string stream = deflate(std::string(5000, 'x'), 6);
  CHECK_THROWS_AS(inflating(stream, 4999).finish(), Error);
  CHECK_THROWS_AS(inflating(stream, 5001).finish(), Error);
  CHECK_THROWS_AS(inflating(stream.substr(0, stream.size() / 2), 5000).finish(), Error);
  CHECK_NOTHROW(inflating(stream, 5000).finish());
}

TEST_CASE("a file that changes between hashing and deflating is refused") {
  std::string data(3'000'000, 'a');
  const HashedContent content =
      HashedContent::read("a.dll", [&] { return std::make_unique<MemorySource>(data); });
  data[2'500'000] = 'b';
  Progress progress(Workers(), "", 0);
  ChunkDeflater deflater({&content}, 1, 2, progress);
  const auto drain = [&] {
    while (!deflater.next(content).empty()) {
    }
  };
  CHECK_THROWS_AS(drain(), Error);
}

}  // namespace wheelrepair
