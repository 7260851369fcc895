#include "run/temporary_prefix.hpp"

#include <chrono>
#include <numeric>
#include <set>
#include <thread>

#include "apply/prepare.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/pending_file.hpp"

namespace wheelrepair {
namespace {

/// A link is removed, and not what it leads to.
bool remove_tree(const Path& folder) {
  for (const FolderEntry& entry : list_folder(folder)) {
    const Path path = folder / to_path(entry.name);
    if (entry.is_folder && !entry.is_link) {
      remove_tree(path);
    } else if (!try_remove(path) && !entry.is_link) {
      make_writable(path);
      try_remove(path);
    }
  }
  make_writable(folder);
  return try_remove(folder) || !file_info(folder);
}

void remove_abandoned_prefixes(const Path& parent) {
  for (const Path& path : glob(parent, "wheelrepair-run-*.lock")) {
    try {
      const File lock(path, File::Mode::lock);
      if (remove_tree(Path(path).replace_extension())) try_remove(path);
    } catch (const Error&) {
      continue;  // Its run is alive.
    }
  }
}

}  // namespace

TemporaryPrefix::TemporaryPrefix() {
  // Loads are reported by their true paths, and TEMP often has a short name such as RUNNER~1.
  const std::optional<Path> parent = real_path(temporary_folder());
  if (!parent || !is_folder(*parent)) {
    throw Error(fmt::format("the temporary folder {} does not exist", to_text(temporary_folder())),
                "set TMP to a folder with room for the unpacked wheel");
  }
  remove_abandoned_prefixes(*parent);
  // Short, since Python may be limited to paths of 260 characters.
  for (unsigned long number = process_id(); !lock_; ++number) {
    root_ = *parent / fmt::format("wheelrepair-run-{}", number);
    const Path lock = Path(root_).replace_extension(".lock");
    if (!file_info(lock) && !file_info(root_))
      lock_ = std::make_unique<File>(lock, File::Mode::create);
  }
  make_folders(site());
}

TemporaryPrefix::~TemporaryPrefix() {
  // A virus scanner, or a process that has just ended, holds files for a moment. If it is longer,
  // the lock file stays, and leads the next run here.
  constexpr int kAttempts = 20;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (remove_tree(root_)) {
      try_remove(lock_->path());
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

Path TemporaryPrefix::path_of(std::string_view member) const {
  if (const auto in_site = site_path(member)) return site() / to_path(*in_site);
  const Strings parts = split(member, "/");
  if (!iends_with(parts.front(), ".data") || parts.size() < 3) return site() / to_path(member);
  const Path rest = to_path(join({parts.begin() + 2, parts.end()}, "/"));
  if (parts[1] == "data") return root_ / rest;
  return root_ / (parts[1] == "scripts" ? "Scripts" : "Include") / rest;
}

void TemporaryPrefix::install(const Project& wheel, const Workers& workers) const {
  // Of members that share a place, in one wheel or in several, the last wins, as with pip.
  const bool follows_another = !list_folder(site()).empty();
  std::map<std::string, const Member*> places;
  std::set<Path> folders;
  for (const Member* member : wheel.members_in_order()) {
    const Path path = path_of(member->path);
    places[lower(to_text(path))] = member;
    if (folders.insert(path.parent_path()).second) make_folders(path.parent_path());
  }
  std::vector<const Member*> members;
  std::vector<std::uint64_t> sizes;
  sizes.reserve(places.size());
  for (const auto& [place, member] : places) sizes.push_back(members.emplace_back(member)->size);
  Progress progress(workers, "Unpacking",
                    std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0}));
  for_each_largest_first(sizes, workers.jobs, [&](std::size_t i) {
    const Member& member = *members[i];
    about(member.path, [&] {
      if (follows_another) try_remove(path_of(member.path));
      unpack(member, File(path_of(member.path), File::Mode::create));
    });
    progress.advance(member.size);
  });
}

Path TemporaryPrefix::write(std::string_view name, Source& bytes) const {
  Path path = root_ / to_path(name);
  make_folders(path.parent_path());
  copy_into(bytes, File(path, File::Mode::create));
  return path;
}

Path TemporaryPrefix::write(std::string_view name, std::string_view text) const {
  MemorySource bytes{std::string(text)};
  return write(name, bytes);
}

}  // namespace wheelrepair
