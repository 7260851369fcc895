#include "plan/split.hpp"

#include "base/error.hpp"
#include "graph/walk.hpp"
#include "plan/companions.hpp"
#include "plan/edits.hpp"
#include "plan/movable.hpp"
#include "plan/sizes.hpp"
#include "plan/snippet_sites.hpp"

namespace wheelrepair {
namespace {

constexpr const char* kSizeHint =
    "raise `--max-size`, or see what `wheelrepair show --size` would leave out";

[[noreturn]] void refuse_file(const SizeLimit& limit, const std::string& file) {
  throw Error(fmt::format("no wheel below {} can hold {}", format_size(limit.bytes), file),
              kSizeHint);
}

/// Before gigabytes are packed in vain.
void require_room_for_each_file(const Planner& planner, const Project& project,
                                const SizeLimit& limit) {
  // An edit changes a packed size by far less.
  const std::uint64_t surely_over = limit.bytes + (limit.bytes / 100) + 4096;
  Disk& disk = planner.machine.disk;
  std::vector<PackedFile> files =
      estimate_packed_sizes(project, disk, limit.compression_level, planner.jobs, surely_over);
  std::ranges::stable_sort(files, std::greater(), &PackedFile::packed);
  for (const auto& [member, packed] : files) {
    if (packed < surely_over) return;
    const FileSnapshot* const on_disk = member->on_disk();
    if (on_disk == nullptr)
      refuse_file(limit, fmt::format("{} ({} packed)", member->path, format_size(packed)));
    if (packs_to_at_least(disk.content(*on_disk), surely_over, limit.compression_level,
                          planner.jobs))
      refuse_file(limit, fmt::format("{} (about {} packed)", member->path, format_size(packed)));
  }
}

class Splitter {
 public:
  Splitter(Planner& planner, const ProjectPtr& whole, const SizeLimit& limit)
      : planner_(planner), limit_(limit), graph_(link(planner.site, whole)) {}

  /// A margin grows with each round, until the wheels fit or the limit is refused.
  std::vector<ProjectPtr> run() {
    const auto size = [](const ProjectPtr& wheel) { return size_of_wheel(*wheel); };
    const auto widen = [&](std::uint64_t& margin, const ProjectPtr& wheel) {
      const std::uint64_t bytes = size(wheel);
      if (bytes >= limit_.bytes) margin += margin / 8 + bytes - limit_.bytes + 1;
      return bytes >= limit_.bytes;
    };
    while (true) {
      std::vector<ProjectPtr> wheels =
          make_companions(planner_, whole_, choose_parts(), sites_.files, limit_);
      const auto largest = std::ranges::max_element(wheels.begin(), wheels.end() - 1, {}, size);
      if (!widen(margin_in_companion_, *largest) && !widen(margin_in_main_, wheels.back()))
        return wheels;
    }
  }

 private:
  [[nodiscard]] std::uint64_t room(std::uint64_t taken) const {
    return limit_.bytes - std::min(limit_.bytes, taken + 1);
  }

  [[noreturn]] void refuse(const MovableDlls& movable, std::uint64_t fixed) const {
    std::vector<const Member*> staying = whole_.members_in_order();
    const std::set<const Member*> moving(movable.files.begin(), movable.files.end());
    std::erase_if(staying, [&](const Member* member) { return moving.contains(member); });
    const Member& largest =
        *std::ranges::max(staying, {}, [](const Member* member) { return size_in_zip(*member); });
    const auto why = movable.why_not.find(&largest);
    const std::string file =
        fmt::format("{} ({} packed{})", largest.path, format_size(size_in_zip(largest)),
                    why == movable.why_not.end() ? "" : "; " + why->second);
    if (size_in_zip(largest) > room(margin_in_companion_)) refuse_file(limit_, file);
    throw Error(
        fmt::format("{} must stay in the main wheel, which is over {}; the largest file is {}",
                    format_size(fixed), format_size(limit_.bytes), file),
        kSizeHint);
  }

  [[nodiscard]] std::vector<BinaryFiles> choose_parts() const {
    const MovableDlls movable =
        find_movable_dlls(graph_, sites_.bare_roots, [&](const BinaryFile& file) {
          return may_move(graph_, file) && size_in_zip(file) <= room(margin_in_companion_);
        });
    std::vector<std::uint64_t> sizes;
    std::uint64_t fixed = margin_in_main_;
    for (const auto& [key, member] : whole_.members) fixed += size_in_zip(*member);
    for (const BinaryFile* file : movable.files) fixed -= sizes.emplace_back(size_in_zip(*file));
    const auto packing = fixed < limit_.bytes
                             ? pack(sizes, movable.groups, room(margin_in_companion_), room(fixed))
                             : std::nullopt;
    if (!packing) refuse(movable, fixed);
    std::vector<BinaryFiles> parts;
    for (std::vector<std::size_t> indexes : *packing) {
      std::ranges::sort(indexes);
      BinaryFiles& part = parts.emplace_back();
      for (const std::size_t i : indexes) part.push_back(movable.files[i]);
    }
    return parts;
  }

  Planner& planner_;
  const SizeLimit& limit_;
  const Graph graph_;
  const Project& whole_ = *graph_.project;
  const SnippetSites sites_ = find_snippet_sites(graph_, planner_.settings);
  // For the metadata that splitting adds.
  std::uint64_t margin_in_main_ = 0;
  std::uint64_t margin_in_companion_ = 0;
};

}  // namespace

std::vector<ProjectPtr> split(Planner& planner, const ProjectPtr& project, const SizeLimit& limit) {
  const bool is_split_already = !project->companions.empty() || project->is_companion;
  if (!is_split_already) require_room_for_each_file(planner, *project, limit);
  Project unsigned_project = *project;
  drop_record_signatures(unsigned_project, planner.notes.remarks);
  const ProjectPtr whole = limit.pack(share(std::move(unsigned_project)));
  if (size_of_wheel(*whole) < limit.bytes) return {whole};
  if (is_split_already) {
    throw Error("it is over `--max-size`, and is part of a set that was split already",
                "repair the original wheel instead");
  }
  return Splitter(planner, whole, limit).run();
}

}  // namespace wheelrepair
