#include "apply/wheel_output.hpp"

#include "apply/prepare.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "zip/writer.hpp"

namespace wheelrepair {
namespace {

/// Null if the member's deflate stream is at hand.
const HashedContent* to_deflate(const Member& member, const DeflatedCopies& copies) {
  const HashedContent* const content = member.prepared.get();
  const bool is_at_hand =
      content == nullptr || content->open_deflated || copies.contains(content->sha256);
  return is_at_hand ? nullptr : content;
}

/// Takes the next piece of a stream into account.
void extend(DeflatedCopy& copy, std::string_view piece) {
  copy.size += piece.size();
  copy.crc = update_crc32(copy.crc, piece);
}

class WheelWriter {
 public:
  WheelWriter(const Project& project, const DeflatedCopies& earlier)
      : project_(project), earlier_(earlier) {
    entries_.reserve(members_.size());
    for (const Member* member : members_) add_entry(*member);
  }

  /// Returns the streams that it made of this machine's files.
  DeflatedCopies write(const std::shared_ptr<const File>& file, int level, const Workers& workers) {
    Progress progress(workers, "Writing", total_);
    ChunkDeflater deflater(to_deflate_, level, workers.jobs, progress);
    DeflatedCopies made;
    std::string piece;
    DeflatedCopy stream;
    write_zip(*file, entries_, [&](std::size_t i, std::uint64_t offset) -> std::string_view {
      const Member& member = *members_[i];
      const HashedContent* const content = to_deflate(member, earlier_);
      if (content == nullptr) return copy_piece(member, progress);
      if (!stream.file) stream = {file, offset};
      piece = deflater.next(*content);
      extend(stream, piece);
      if (!piece.empty()) return piece;
      if (member.on_disk() != nullptr) made.emplace(content->sha256, stream);
      stream = {};
      return {};
    });
    return made;
  }

 private:
  [[nodiscard]] const DeflatedCopy* copy_of(const Member& member) const {
    if (!member.prepared || member.prepared->open_deflated) return nullptr;
    const auto found = earlier_.find(member.sha256);
    return found == earlier_.end() ? nullptr : &found->second;
  }

  void add_entry(const Member& member) {
    const ZipEntry placed = member.entry ? project_.wheel->entry(*member.entry) : ZipEntry();
    ZipEntry& entry = entries_.emplace_back(placed);
    entry.name = member.path;
    entry.modified = project_.date.value_or(placed.modified);
    entry.size = member.size;
    if (const HashedContent* const content = member.prepared.get()) {
      entry.crc = content->running_crcs.back();
      entry.deflated = true;
      // A copy's size is not told either: libzip would lay out a huge entry differently.
      entry.compressed_size.reset();
      if (content->open_deflated) entry.compressed_size = content->open_deflated()->size();
    } else {
      const ZipEntry& stored = project_.wheel->entry(member.as_stored()->index);
      entry.crc = stored.crc;
      entry.deflated = stored.deflated;
      entry.compressed_size = stored.compressed_size;
    }
    if (const HashedContent* const content = to_deflate(member, earlier_))
      to_deflate_.push_back(content);
    const DeflatedCopy* const copy = copy_of(member);
    if (entry.size > 0)
      total_ += copy != nullptr ? copy->size : entry.compressed_size.value_or(entry.size);
  }

  [[nodiscard]] std::unique_ptr<Source> open_packed(const Member& member) const {
    if (!member.prepared) return project_.wheel->open_raw(member.as_stored()->index);
    const DeflatedCopy* const copy = copy_of(member);
    if (copy == nullptr) return member.prepared->open_deflated();
    return std::make_unique<FileSource>(copy->file, copy->start, copy->size);
  }

  std::string_view copy_piece(const Member& member, Progress& progress) {
    if (!copying_) copying_ = open_packed(member);
    const std::string_view piece = copying_->peek(copied_.size);
    progress.advance(piece.size());
    const DeflatedCopy* const copy = copy_of(member);
    if (copy == nullptr) {
      copied_.size += piece.size();
    } else {
      extend(copied_, piece);
    }
    if (!piece.empty()) return piece;
    if (copy != nullptr && copied_.crc != copy->crc)
      fail("an earlier output changed while {} was copied from it", member.prepared->name);
    copying_.reset();
    copied_ = {};
    return {};
  }

  const Project& project_;
  const DeflatedCopies& earlier_;
  const std::vector<const Member*> members_ = project_.members_in_order();
  std::vector<ZipEntry> entries_;
  std::vector<const HashedContent*> to_deflate_;
  std::uint64_t total_ = 0;
  std::unique_ptr<Source> copying_;
  DeflatedCopy copied_;  ///< Of that, so far.
};

}  // namespace

ProjectPtr Packer::pack(const ProjectPtr& project, const Path& folder) {
  std::vector<const HashedContent*> contents;
  std::set<std::string_view> distinct;
  std::uint64_t total = 0;
  for (const auto& [key, member] : project->members) {
    const HashedContent* const content = to_deflate(*member, copies_);
    if (content != nullptr && distinct.insert(content->sha256).second)
      total += contents.emplace_back(content)->size;
  }
  if (!spool_) spool_ = make_scratch_file(folder);
  Progress progress(workers_, "Packing", total);
  ChunkDeflater deflater(contents, level_, workers_.jobs, progress);
  for (const HashedContent* content : contents) {
    DeflatedCopy copy{spool_, spool_size_};
    for (std::string piece; !(piece = deflater.next(*content)).empty(); extend(copy, piece))
      spool_->write_at(copy.start + copy.size, piece);
    spool_size_ += copy.size;
    copies_.emplace(content->sha256, std::move(copy));
  }

  Project next = *project;
  for (const auto& [key, member] : project->members) {
    const HashedContent* const content = member->prepared.get();
    if (content == nullptr) continue;
    const std::shared_ptr<Member> packed = member->clone();
    packed->packed_size = content->open_deflated ? content->open_deflated()->size()
                                                 : copies_.at(content->sha256).size;
    next.insert(packed);
  }
  return share(std::move(next));
}

std::shared_future<void> Packer::write(const ProjectPtr& project, const PendingFile& wheel,
                                       bool more_follow) {
  const auto write_with = [project, file = wheel.share(), level = level_](
                              const DeflatedCopies& copies, const Workers& workers) {
    DeflatedCopies made = WheelWriter(*project, copies).write(file, level, workers);
    require_sources_unchanged(*project);
    return made;
  };
  const bool deflates_files = std::ranges::any_of(project->members, [&](const auto& entry) {
    return entry.second->on_disk() != nullptr && to_deflate(*entry.second, copies_) != nullptr;
  });
  const bool is_busy = in_background_.valid() && in_background_.wait_for(std::chrono::seconds(0)) !=
                                                     std::future_status::ready;
  if (!more_follow || deflates_files || is_busy || thread_count(workers_.jobs) == 1) {
    copies_.merge(write_with(copies_, workers_));
    return {};
  }
  // Where no thread can be had, it runs when it is waited for.
  in_background_ = std::async(std::launch::async | std::launch::deferred,
                              [write_with, copies = copies_] { write_with(copies, {.jobs = 1}); });
  return in_background_;
}

std::unique_ptr<PendingFile> copy_wheel(const Project& project, const Path& path) {
  auto pending = std::make_unique<PendingFile>(path);
  copy_into(*project.wheel->file().open(), pending->file());
  require_sources_unchanged(project);
  return pending;
}

}  // namespace wheelrepair
