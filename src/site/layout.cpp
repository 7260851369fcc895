#include "site/layout.hpp"

namespace wheelrepair {
namespace {

/// In the wheel's own letter case.
std::optional<std::string> find_folder(const Project& project, const std::string& wanted) {
  for (const auto& [key, member] : project.members) {
    const std::string_view path = site_path(member->path).value_or("");
    if (istarts_with(path, wanted + "/")) return std::string(path.substr(0, wanted.size()));
  }
  // A folder that would be empty is in no wheel, but its parent must be.
  for (const auto& [key, member] : project.members) {
    const std::string_view folder = site_folder(member->path);
    if (!folder.empty() && iequals(folder, folder_of(wanted)))
      return in_folder(folder, name_of(wanted));
  }
  return std::nullopt;
}

}  // namespace

Layout choose_layout(const Catalog& catalog, const Project& project, const std::string& lib_dir,
                     const std::string& libs_suffix) {
  if (!lib_dir.empty()) {
    if (const auto folder = find_folder(project, clean_member_name(lib_dir)))
      return {.own_folder = true, .folder = *folder, .is_given = true};
  }
  for (const auto& [key, member] : project.members) {
    const std::string_view folder = site_folder(member->path);
    if (key.ends_with(".dll") && matches_any(catalog.own_dll_folders, folder))
      return {.own_folder = true, .folder = std::string(folder)};
  }
  return {.folder = project.distribution + libs_suffix};
}

}  // namespace wheelrepair
