#include "base/error.hpp"
#include "site/scan.hpp"
#include "wheel/record.hpp"

namespace wheelrepair {
namespace {

void list_members(Project& project, const std::shared_ptr<const Container>& container) {
  for (Container::Entry& entry : container->list()) {
    auto member = std::make_shared<Member>();
    member->path = std::move(entry.name);
    member->size = entry.size;
    if (project.wheel)
      member->packed_size =
          project.wheel->entry(project.members.size()).compressed_size.value_or(0);
    member->content = Stored{container, project.members.size()};
    member->entry = project.members.size();
    if (const MemberPtr same = project.members.put(member))
      fail("duplicate members: {} and {} are one file on Windows", same->path, member->path);
  }
}

std::string find_dist_info(const Project& project) {
  std::set<std::string> found;
  for (const auto& [key, member] : project.members) {
    const std::size_t slash = key.find('/');
    if (slash != std::string::npos &&
        std::string_view(key).substr(0, slash).ends_with(".dist-info"))
      found.insert(member->path.substr(0, slash));
  }
  if (found.size() > 1)
    fail("has more than one .dist-info folder: {}", join({found.begin(), found.end()}, ", "));
  if (found.empty() && project.wheel) {
    throw Error(
        "has no .dist-info folder at its top",
        "if it was zipped by hand, zip the contents of the folder and not the folder itself");
  }
  return found.empty() ? "" : *found.begin();
}

void list_folder_members(Project& project, std::shared_ptr<const InstalledProject> installed) {
  project.installed = std::move(installed);
  project.path = project.installed->folder();
  const auto folder = std::make_shared<const FolderContainer>(*project.installed);
  project.gaps = folder->gaps();
  list_members(project, folder);
}

Strings recorded_paths(const Path& dist_info) {
  Strings rows;
  for_each_row(without_bom(read_text_file(dist_info / "RECORD")),
               [&](const RecordRow& row) { rows.push_back(replace_all(row.path, "\\", "/")); });
  return rows;
}

/// What lies outside site-packages has the path that it had in the wheel.
void put_recorded(Project& project, const Path& dist_info, const std::string& row) {
  const Path file = (dist_info.parent_path() / to_path(row)).lexically_normal();
  const std::optional<FileInfo> info = file_info(file);
  if (!info || info->is_folder) return;
  std::string_view below = row;
  while (below.starts_with("../")) below.remove_prefix(3);
  const std::string path =
      below == row ? row : fmt::format("{}.data/data/{}", stem_of(file_name(dist_info)), below);
  project.put(Member::of_file(path, {file, *info}));
}

}  // namespace

void read_dist_info(Project& project) {
  project.dist_info = find_dist_info(project);
  const std::string wheel = project.read_in_dist_info("WHEEL");
  project.is_companion = first_header(wheel, "Generator") == kCompanionGenerator;
  if (project.wheel_name.empty()) {
    project.distribution = project.dist_info.empty()
                               ? file_name(project.path)
                               : project.dist_info.substr(0, project.dist_info.find('-'));
    for_each_header(wheel, "Tag", [&](std::string_view tag) { project.tags.add(tag); });
  } else {
    WheelName name = WheelName::parse(project.wheel_name);
    project.distribution = std::move(name.distribution);
    project.tags = std::move(name.tags);
  }
  project.name = canonical_name(project.distribution);
  project.arch = project.tags.arch().value_or(Arch::x64);
  project.read_metadata();
}

Project open_project(const Path& path) {
  Project project;
  if (is_folder(path)) {
    list_folder_members(project, InstalledProject::find(path));
  } else {
    project.path = path;
    project.wheel_name = file_name(path);
    WheelName::parse(project.wheel_name);  // A file that is no wheel is refused for its name.
    project.wheel = std::make_shared<const WheelContainer>(path);
    list_members(project, project.wheel);
  }
  read_dist_info(project);
  return project;
}

Project open_in_environment(const std::shared_ptr<const InstalledProject>& installed) {
  Project project{.standing = Project::Standing::neighbour};
  list_folder_members(project, installed);
  const Path dist_info = installed->site.folder() / to_path(installed->dist_info);
  for (const std::string& row :
       installed->dist_info.empty() ? Strings() : recorded_paths(dist_info)) {
    if (!iends_with(row, ".dll") && !iends_with(row, ".pyd")) continue;
    if (!file_info(dist_info.parent_path() / to_path(row))) project.lost_binaries.push_back(row);
    if (row.starts_with("../")) put_recorded(project, dist_info, row);
  }
  read_dist_info(project);
  return project;
}

Project open_installed(const Path& dist_info) {
  Project project{.standing = Project::Standing::neighbour, .path = dist_info};
  const std::string folder = file_name(dist_info);
  Strings rows = recorded_paths(dist_info);
  const bool has_dlls =
      std::ranges::any_of(rows, [](const std::string& row) { return iends_with(row, ".dll"); });
  std::erase_if(rows, [&](const std::string& row) {
    return !has_dlls || !matches_any({"*.dll", "*.pyd", "*.py", "*.pth"}, row);
  });
  for (const std::string_view file : {"METADATA", "WHEEL", "WHEELREPAIR"})
    rows.push_back(in_folder(folder, file));
  for (const std::string& row : rows) put_recorded(project, dist_info, row);
  read_dist_info(project);
  if (project.version.empty()) project.version = stem_of(folder).substr(folder.find('-') + 1);
  return project;
}

}  // namespace wheelrepair
