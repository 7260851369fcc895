#include "apply/folder_output.hpp"

#include "apply/prepare.hpp"

namespace wheelrepair {

void stage_folder(const Project& input, const Project& project,
                  const std::vector<const Member*>& changed, const Workers& workers,
                  Transaction& transaction) {
  std::uint64_t total = 0;
  for (const Member* member : changed) total += member->size;
  Progress progress(workers, "Writing", total);
  for (const Member* member : changed) {
    transaction.add(member->path, *member->prepared);
    progress.advance(member->size);
  }
  for (const auto& [key, member] : input.members) {
    const Member* const now = project.find(key);
    // Opening a folder's member fails if it has changed.
    if (now != member.get()) std::ignore = member->open_content();
    if (now == nullptr) transaction.remove(member->path);
  }
  require_sources_unchanged(project);
}

bool recover_project(const Path& folder, Diagnostics& findings) {
  bool is_changed = false;
  const auto recover = [&](const std::vector<Path>& stagings) {
    for (const Path& staging : stagings) is_changed |= Transaction(staging).recover(findings);
  };
  recover(format_1_staging_folders(folder));
  recover(InstalledProject::find(folder)->staging_folders_left());
  return is_changed;
}

}  // namespace wheelrepair
