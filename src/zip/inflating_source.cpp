#include "zip/inflating_source.hpp"

#include <isa-l/igzip_lib.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/parallel.hpp"

namespace wheelrepair {
namespace {

constexpr std::uint64_t kBlockSize = 512 << 10;
constexpr std::size_t kRecentBlocks = 6;
constexpr std::uint64_t kMostCheckpoints = 48;
/// A saved state takes 87 kB, and bookmarks last as long as the wheel is open.
constexpr std::uint64_t kFewestBlocksPerBookmark = 64;
/// How many times its own size a member may be inflated again. Real DLLs need a few percent.
constexpr std::uint64_t kMostReplays = 32;

std::uint64_t block_count(std::uint64_t size) {
  return align_up(size, kBlockSize) / kBlockSize;
}

}  // namespace

/// ISA-L's state holds its own window and no pointers into itself, so a copy can resume.
struct InflatingSource::Cursor {
  Cursor() { isal_inflate_init(&state); }

  inflate_state state;  // Not cleared first: it is large, and wheels have many small members.
  std::uint64_t input_offset = 0;
  std::uint64_t next_block = 0;
  bool damaged = false;
};

bool InflatingSource::takes_bookmarks(std::uint64_t size) {
  return block_count(size) > kFewestBlocksPerBookmark;
}

InflatingSource::InflatingSource(std::unique_ptr<Source> compressed, std::uint64_t size, Sink tap,
                                 Bookmarks* bookmarks)
    : Source(size),
      compressed_(std::move(compressed)),
      tap_(std::move(tap)),
      front_(std::make_unique<Cursor>()),
      bookmarks_(bookmarks),
      checkpoint_stride_((block_count(size) / kMostCheckpoints) + 2) {
  if (bookmarks_ == nullptr) return;
  const std::lock_guard lock(bookmarks_->mutex_);
  checkpoints_ = bookmarks_->checkpoints_;
}

InflatingSource::~InflatingSource() = default;

std::size_t InflatingSource::inflate(Cursor& cursor, std::string& bytes) {
  inflate_state& state = cursor.state;
  state.next_out = reinterpret_cast<std::uint8_t*>(bytes.data());
  state.avail_out = static_cast<std::uint32_t>(bytes.size());
  while (!cursor.damaged && state.avail_out > 0 && state.block_state != ISAL_BLOCK_FINISH) {
    throw_if_interrupted();
    const std::string_view input = compressed_->peek(cursor.input_offset);
    const std::uint32_t room = state.avail_out;
    state.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(input.data()));
    state.avail_in = static_cast<std::uint32_t>(input.size());
    const int status = isal_inflate(&state);
    cursor.input_offset += input.size() - state.avail_in;
    const bool stuck = state.avail_in == input.size() && state.avail_out == room &&
                       state.block_state != ISAL_BLOCK_FINISH;
    cursor.damaged = status != ISAL_DECOMP_OK || stuck;
  }
  if (cursor.damaged) fail("its compressed data is damaged");
  return bytes.size() - state.avail_out;
}

void InflatingSource::inflate_block(Cursor& cursor, std::string& bytes) {
  bytes.resize(std::min(kBlockSize, size() - (cursor.next_block * kBlockSize)));
  if (inflate(cursor, bytes) != bytes.size()) {
    fail("it inflates to less than its declared size of {} bytes", size());
  }
  ++cursor.next_block;
}

void InflatingSource::save(const Cursor& cursor) {
  const std::uint64_t block = cursor.next_block;
  if (block == 0 || block % checkpoint_stride_ != 0 || checkpoints_.contains(block)) return;
  const auto& saved = checkpoints_[block] = std::make_shared<const Cursor>(cursor);
  if (bookmarks_ == nullptr || block % align_up(kFewestBlocksPerBookmark, checkpoint_stride_) != 0)
    return;
  const std::lock_guard lock(bookmarks_->mutex_);
  bookmarks_->checkpoints_.emplace(block, saved);
}

void InflatingSource::advance_front(std::string& bytes) {
  inflate_block(*front_, bytes);
  if (tap_) tap_(bytes);
}

void InflatingSource::load(std::uint64_t index, std::string& bytes) {
  const auto after = checkpoints_.upper_bound(index);
  const Cursor* const saved =
      after == checkpoints_.begin() ? nullptr : std::prev(after)->second.get();
  const auto is_behind_saved = [&](const Cursor& cursor) {
    return saved != nullptr && cursor.next_block < saved->next_block;
  };
  if (index >= front_->next_block) {
    if (!tap_ && is_behind_saved(*front_)) *front_ = *saved;
    while (front_->next_block <= index) {
      save(*front_);
      advance_front(bytes);
    }
    return;
  }
  if (!replay_ || replay_->next_block > index || is_behind_saved(*replay_)) {
    replay_ = saved == nullptr ? std::make_unique<Cursor>() : std::make_unique<Cursor>(*saved);
  }
  while (replay_->next_block <= index) {
    save(*replay_);
    if (++replayed_blocks_ > kMostReplays * block_count(size())) {
      fail("malformed: its tables are scattered all over the file");
    }
    inflate_block(*replay_, bytes);
  }
}

std::string_view InflatingSource::view(std::uint64_t offset, std::uint64_t /*wanted*/) {
  const std::uint64_t index = offset / kBlockSize;
  auto block = std::ranges::find(recent_, index, &Block::index);
  if (block == recent_.end()) {
    if (recent_.size() < kRecentBlocks) recent_.emplace_back();
    block = std::prev(recent_.end());
    block->index = ~std::uint64_t{0};  // In case loading fails halfway.
    load(index, block->bytes);
    block->index = index;
  }
  std::rotate(recent_.begin(), block, std::next(block));
  return std::string_view(recent_.front().bytes).substr(offset % kBlockSize);
}

void InflatingSource::finish() {
  if (size() == 0) return;
  // What nobody has looked into, nobody will come back to.
  const bool leaves_bookmarks = bookmarks_ != nullptr && !recent_.empty();
  std::string bytes = recent_.empty() ? "" : std::move(recent_.front().bytes);
  recent_.clear();
  while (front_->next_block < block_count(size())) {
    if (leaves_bookmarks) save(*front_);
    advance_front(bytes);
  }
  bytes.resize(1);
  if (inflate(*front_, bytes) != 0) {
    fail("it inflates beyond its declared size of {} bytes", size());
  }
}

}  // namespace wheelrepair
