#include "apply/prepare.hpp"

#include <mutex>
#include <numeric>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/pending_file.hpp"
#include "pe/audit.hpp"
#include "pe/patched_source.hpp"
#include "zip/deflate_splice.hpp"

namespace wheelrepair {
namespace {

using Wheel = std::shared_ptr<const WheelContainer>;
using Opener = std::function<std::unique_ptr<Source>()>;

/// One file holds them all, however many there are, so no handles run out.
class Scratch {
 public:
  explicit Scratch(Path folder) : folder_(std::move(folder)) {}

  Opener store(Source& source, const pe::Patch& patch) {
    std::unique_lock lock(mutex_);
    if (!file_) file_ = make_scratch_file(folder_);
    const std::shared_ptr<const File> file = file_;
    const std::uint64_t start = std::exchange(size_, size_ + patch.size);
    lock.unlock();
    pe::write_patched(source, patch, [&](std::uint64_t offset, std::string_view bytes) {
      file->write_at(start + offset, bytes);
    });
    return [file, start, size = patch.size] {
      return std::make_unique<FileSource>(file, start, size);
    };
  }

  Opener store(std::string bytes) {
    MemorySource source(std::move(bytes));
    return store(source, {.size = source.size()});
  }

 private:
  Path folder_;
  std::mutex mutex_;
  std::shared_ptr<const File> file_;
  std::uint64_t size_ = 0;
};

/// For a file that can be read anywhere at no cost.
Opener open_patched(Opener open_original, pe::Patch patch) {
  if (patch.checksum_offset != 0) {
    pe::Checksum checksum(patch);
    pe::PatchedSource(*open_original(), patch).stream([&](std::string_view bytes) {
      checksum.feed(bytes);
    });
    pe::set_checksum(patch, checksum.value());
  }
  return [open = std::move(open_original),
          splices = std::make_shared<const Splices>(std::move(patch.splices))] {
    return std::make_unique<SplicedSource>(open(), splices);
  };
}

/// The new blocks wait in `scratch`, so memory does not grow with the number of patched members.
Opener open_spliced(const Wheel& wheel, std::size_t member, Splices splices, Scratch& scratch) {
  std::vector<Opener> blocks;
  for (Splice& splice : splices) blocks.push_back(scratch.store(std::move(splice.inserted)));
  return [wheel, member, splices = std::move(splices), blocks = std::move(blocks)] {
    auto whole = std::make_shared<Splices>(splices);
    for (std::size_t i = 0; i < blocks.size(); ++i) (*whole)[i].inserted = blocks[i]()->read_all();
    return std::make_unique<SplicedSource>(wheel->open_raw(member), std::move(whole));
  };
}

/// A deflated member with only the blocks that `patch` affects deflated again, if that can be done.
std::optional<HashedContent> splice_member(const Wheel& wheel, std::size_t member, Source& original,
                                           pe::Patch patch, Scratch& scratch, int level) {
  // The checksum precedes what it sums, so only a prediction lets one pass both check and hash.
  std::uint32_t expected = pe::predict_checksum(original, patch);
  for (int attempt = 0; attempt < 2; ++attempt) {
    pe::set_checksum(patch, expected);
    auto splices = splice_deflated(*wheel->open_raw(member), original, patch.splices, level);
    if (!splices) break;
    const Opener deflated = open_spliced(wheel, member, std::move(*splices), scratch);
    pe::Checksum checksum(patch);
    const Fingerprint result =
        verify_spliced(deflated(), original, wheel->entry(member).crc, patch.splices,
                       [&](std::string_view bytes) { checksum.feed(bytes); });
    if (std::exchange(expected, checksum.value()) != checksum.value()) continue;
    return HashedContent{.size = patch.size,
                         .sha256 = result.sha256,
                         .running_crcs = {result.crc},
                         .open_deflated = deflated};
  }
  return std::nullopt;
}

HashedContent prepare_edited(const Project& project, const MemberPtr& member, Disk& disk,
                             Scratch& scratch, int level) {
  /// Below this size, most blocks would be affected anyway.
  constexpr std::uint64_t kWorthSplicing = 1 << 20;
  const BinaryFile::Edit& edit = *member->as_binary()->edit;
  const Opener open_original = [member] { return member->open_content(); };
  const auto audited = [&](Opener open) {
    pe::audit_patch(*open(), *edit.original, edit.edits);
    return HashedContent::read(member->path, std::move(open));
  };
  const auto read_in_place = [&] { return audited(open_patched(open_original, edit.patch)); };
  if (const FileSnapshot* const file = member->on_disk())
    return disk.edited(*file, edit.edits, read_in_place);
  const std::size_t index = std::get<Stored>(member->content).index;
  if (!project.wheel || !project.wheel->entry(index).deflated) return read_in_place();
  const std::unique_ptr<Source> original = open_original();
  std::optional<HashedContent> spliced;
  try {
    if (original->size() >= kWorthSplicing)
      spliced = splice_member(project.wheel, index, *original, edit.patch, scratch, level);
  } catch (const Error&) {
    spliced.reset();  // An odd stream that inflates all the same can still be deflated anew.
  }
  // Chunks are read in parallel, which a deflated member does not allow.
  if (!spliced) return audited(scratch.store(*open_original(), edit.patch));
  // These are the bytes that the new stream was proved to hold, and their tables are near at hand.
  pe::PatchedSource patched(*original, edit.patch);
  pe::audit_patch(patched, *edit.original, edit.edits);
  return std::move(*spliced);
}

HashedContent prepare_content(const Project& project, const MemberPtr& member, Disk& disk,
                              Scratch& scratch, int level) {
  if (member->as_binary() != nullptr && member->as_binary()->edit)
    return prepare_edited(project, member, disk, scratch, level);
  if (const FileSnapshot* const file = member->on_disk()) return disk.content(*file);
  return HashedContent::read(member->path, [member] { return member->open_content(); });
}

MemberPtr with_content(const Project& project, const Member& member, HashedContent content,
                       Disk& disk) {
  const std::shared_ptr<Member> result = member.clone();
  result->sha256 = content.sha256;
  result->prepared = std::make_shared<const HashedContent>(std::move(content));
  if (!member.origin) return result;
  Origin origin = *member.origin;
  origin.sha256_in_wheel = to_hex(result->sha256);
  const bool is_first_copy_in_place = !project.wheel && member.origin->sha256_in_wheel.empty() &&
                                      origin.is_new && origin.kind == Origin::Kind::own;
  if (origin.is_just_found || is_first_copy_in_place) origin.sha256 = to_hex(disk.digest(member));
  // The new hash would hide that someone has changed it.
  origin.is_in_place = is_first_copy_in_place || (origin.is_in_place && member.is_untouched());
  result->origin = std::make_shared<const Origin>(std::move(origin));
  return result;
}

}  // namespace

ProjectPtr prepare(const ProjectPtr& project, Disk& disk, const Workers& workers,
                   const Path& scratch_folder, int compression_level) {
  std::vector<MemberPtr> members;
  std::vector<std::uint64_t> sizes;
  for (const auto& [key, member] : project->members) {
    // A wheel's member is copied as it is stored, under any name. A folder's just stays.
    const bool is_ready = member->as_stored() != nullptr &&
                          (project->wheel || !member->origin || !member->origin->is_new);
    if (is_ready || member->prepared) continue;
    members.push_back(member);
    const bool is_text = member->on_disk() == nullptr && member->as_binary() == nullptr;
    sizes.push_back(is_text ? 0 : member->size);
  }
  if (members.empty()) return project;
  Scratch scratch(scratch_folder);
  Progress progress(workers, "Preparing", std::reduce(sizes.begin(), sizes.end()));
  for_each_largest_first(sizes, workers.jobs, [&](std::size_t i) {
    members[i] = about(members[i]->path, [&] {
      return with_content(*project, *members[i],
                          prepare_content(*project, members[i], disk, scratch, compression_level),
                          disk);
    });
    progress.advance(sizes[i]);
  });
  Project next = *project;
  for (MemberPtr& member : members) next.insert(std::move(member));
  return share(std::move(next));
}

void unpack(const Member& member, const File& file) {
  std::uint64_t end = 0;
  const Sink append_to_file = [&](std::string_view bytes) {
    file.write_at(std::exchange(end, end + bytes.size()), bytes);
  };
  const BinaryFile* const binary = member.as_binary();
  if (const Stored* const stored = member.as_stored()) {
    stored->container->read_through(stored->index, [](Source&) {}, append_to_file);
  } else if (binary != nullptr && binary->edit) {
    pe::write_patched(*member.open_content(), binary->edit->patch,
                      [&](std::uint64_t at, std::string_view bytes) { file.write_at(at, bytes); });
  } else {
    member.open_content()->stream(append_to_file);
  }
}

void require_sources_unchanged(const Project& project) {
  if (project.wheel) project.wheel->file().require_unchanged();
  for (const auto& [key, member] : project.members) {
    if (const FileSnapshot* const file = member->on_disk()) file->require_unchanged();
  }
}

}  // namespace wheelrepair
