#include "plan/packing.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace wheelrepair {
namespace {

struct FirstFit {
  const std::vector<std::uint64_t>& sizes;
  std::vector<Group> groups;  ///< The largest first.
  std::uint64_t room_in_companion;
  std::uint64_t room_in_main;

  [[nodiscard]] std::uint64_t size_of(const std::vector<std::size_t>& files) const {
    return std::accumulate(files.begin(), files.end(), std::uint64_t{0},
                           [&](std::uint64_t sum, std::size_t file) { return sum + sizes[file]; });
  }

  /// With the first `parted` groups taken file by file.
  [[nodiscard]] std::optional<Packing> fill(std::size_t count, std::size_t parted) const {
    Packing pieces;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (i >= parted) pieces.push_back(groups[i].files);
      for (const std::size_t file : groups[i].files) {
        if (i < parted) pieces.push_back({file});
      }
    }
    std::ranges::stable_sort(pieces, std::greater(), [&](const auto& p) { return size_of(p); });
    Packing packing(count);
    std::vector<std::uint64_t> rooms(count, room_in_companion);
    std::set<std::size_t> left;
    for (const std::vector<std::size_t>& piece : pieces) {
      const std::uint64_t size = size_of(piece);
      const auto room = std::ranges::find_if(rooms, [&](std::uint64_t r) { return r >= size; });
      if (room == rooms.end()) {
        left.insert(piece.begin(), piece.end());
        continue;
      }
      *room -= size;
      auto& files = packing[static_cast<std::size_t>(room - rooms.begin())];
      files.insert(files.end(), piece.begin(), piece.end());
    }
    const auto stays = [&](std::size_t file) { return left.contains(file); };
    const auto is_torn = [&](const Group& group) {
      return group.shares_folder && std::ranges::any_of(group.files, stays) &&
             !std::ranges::all_of(group.files, stays);
    };
    if (size_of({left.begin(), left.end()}) > room_in_main || std::ranges::any_of(groups, is_torn))
      return std::nullopt;
    return packing;
  }
};

}  // namespace

std::optional<Packing> pack(const std::vector<std::uint64_t>& sizes, std::vector<Group> groups,
                            std::uint64_t room_in_companion, std::uint64_t room_in_main) {
  FirstFit first_fit{sizes, std::move(groups), room_in_companion, room_in_main};
  // Parting a group of one gains nothing, so those come last and are never tried.
  std::ranges::stable_sort(first_fit.groups, std::greater(), [&](const Group& group) {
    return std::pair(group.files.size() > 1, first_fit.size_of(group.files));
  });
  const auto partable = static_cast<std::size_t>(std::ranges::count_if(
      first_fit.groups, [](const Group& group) { return group.files.size() > 1; }));
  if (room_in_companion == 0 ||
      std::ranges::any_of(sizes, [&](auto size) { return size > room_in_companion; }))
    return std::nullopt;
  const std::uint64_t total = std::reduce(sizes.begin(), sizes.end());
  const std::size_t fewest = (total - std::min(total, room_in_main)) / room_in_companion;
  for (std::size_t count = std::max<std::size_t>(fewest, 1); count <= sizes.size(); ++count) {
    for (std::size_t parted = 0; parted <= partable; ++parted) {
      if (auto packing = first_fit.fill(count, parted)) return packing;
    }
  }
  return std::nullopt;
}

}  // namespace wheelrepair
