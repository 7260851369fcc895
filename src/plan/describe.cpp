// The files in which an output lists its own: the manifest, the SBOM (PEP 770) and RECORD.
#include "plan/plan.hpp"
#include "site/sbom.hpp"
#include "wheel/record.hpp"

namespace wheelrepair {
namespace {

std::string row_of(const Member& member) {
  return format_row(RecordRow::of(member.path, member.sha256, member.size));
}

void put_record_of_wheel(Project& project) {
  const std::string path = in_folder(project.dist_info, "RECORD");
  std::string rows;
  for (const Member* member : project.members_in_order()) {
    if (!iequals(member->path, path)) rows += row_of(*member);
  }
  // Whatever its letter case was.
  const Member* const old = project.find(path);
  const std::shared_ptr<Member> record = Member::of_text(path, rows + format_row({path, "", ""}));
  if (old != nullptr) record->entry = old->entry;
  project.insert(record);
}

/// It also lists scripts and bytecode, so the rows of what the repair leaves alone stay.
void put_installed_record(const Project& input, Project& project) {
  const Member* const record = input.find_in_dist_info("RECORD");
  if (record == nullptr) return;
  std::string rows;
  for_each_row(without_bom(record->text()), [&](const RecordRow& row) {
    const std::string path = replace_all(row.path, "\\", "/");
    if (input.find(path) == project.find(path) || input.find(path) == record)
      rows += format_row(row);
  });
  for (const Member* member : changed_members(input, project)) {
    if (member->path != record->path) rows += row_of(*member);
  }
  project.put(Member::of_text(record->path, rows));
}

}  // namespace

std::vector<const Member*> changed_members(const Project& input, const Project& project) {
  std::vector<const Member*> changed = project.members_in_order();
  std::erase_if(changed, [&](const Member* member) { return input.find(member->path) == member; });
  std::ranges::stable_partition(
      changed, [&](const Member* member) { return input.find(member->path) == nullptr; });
  return changed;
}

ProjectPtr describe(const Project& input, const ProjectPtr& project) {
  Project next = *project;
  const auto is_listed = [](const BinaryFile* file) { return is_component(*file); };
  if (!next.dist_info.empty() && (next.find_in_dist_info(kSbomName) != nullptr ||
                                  std::ranges::any_of(next.binaries, is_listed)))
    next.put_text(in_folder(next.dist_info, kSbomName), format_sbom(next));
  if (std::string manifest = format_manifest(next); manifest.empty()) {
    next.remove(manifest_path(next));
  } else {
    next.put_text(manifest_path(next), std::move(manifest));
  }
  if (next.installed) {
    put_installed_record(input, next);
  } else {
    put_record_of_wheel(next);
  }
  return share(std::move(next));
}

}  // namespace wheelrepair
