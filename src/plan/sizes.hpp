// Where the packed bytes of a wheel go, without writing it.
#pragma once

#include "resolve/disk.hpp"
#include "site/project.hpp"

namespace wheelrepair {

/// Of a member that is packed: its data, and its two headers.
std::uint64_t size_in_zip(const Member& member);
/// Of a project whose members are all packed. Only with Zip64 can the file be a little smaller.
std::uint64_t size_of_wheel(const Project& project);

struct PackedFile {
  const Member* member = nullptr;
  std::uint64_t packed = 0;  ///< With its headers.
};

/// From samples, for the members that are not packed yet. Such a one is not read if it is below
/// `least_size`, and counts as nothing.
std::vector<PackedFile> estimate_packed_sizes(const Project& project, Disk& disk,
                                              int compression_level, unsigned jobs,
                                              std::uint64_t least_size = 0);

/// Deflates it as a repair would, until the answer is known.
bool packs_to_at_least(const HashedContent& content, std::uint64_t bytes, int compression_level,
                       unsigned jobs);

}  // namespace wheelrepair
