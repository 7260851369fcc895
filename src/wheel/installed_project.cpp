#include "wheel/installed_project.hpp"

#include "base/error.hpp"
#include "base/paths.hpp"
#include "wheel/metadata.hpp"

namespace wheelrepair {
namespace {

bool holds(const Path& folder, std::string_view pattern) {
  return !glob(folder, pattern).empty();
}

void require_package(const Path& folder) {
  const bool is_empty = read_folder(folder).empty();
  if (holds(folder, "__init__.*")) return;
  const Strings signs = {"*.whl",      "*.dist-info", "setup.py",          "pyproject.toml",
                         "pyvenv.cfg", "conda-meta",  "Lib/site-packages", "*/Lib/site-packages"};
  if (is_empty ||
      std::ranges::any_of(signs, [&](const std::string& sign) { return holds(folder, sign); })) {
    throw Error("this folder is not a package",
                "name the wheels in it (DIR/*.whl), or one package's folder (site-packages/torch)");
  }
}

Path without_separator(const Path& folder) {
  const Path full = absolute_path(folder);
  return full.has_filename() ? full : full.parent_path();
}

/// Windows accepts a name in any letter case; RECORD needs the real one.
std::string true_name(const Path& folder) {
  for (const Path& spelled : glob(folder.parent_path(), file_name(folder))) {
    if (is_same_file(spelled, folder)) return file_name(spelled);
  }
  return file_name(folder);
}

std::optional<std::string> sole_owner(const Owners& site, const std::string& folder) {
  Strings owners = site.owners_of_folder(folder);
  if (owners.size() > 1) {
    // Only those with binaries there can be meant.
    Strings with_binaries = site.with_binaries_in(folder);
    std::erase_if(with_binaries, [&](const std::string& owner) { return !has(owners, owner); });
    if (!with_binaries.empty()) owners = with_binaries;
  }
  if (owners.empty()) return std::nullopt;
  // An interrupted upgrade leaves two versions of one project. The newest comes first.
  const auto is_same = [&](const std::string& other) {
    return project_of(other) == project_of(owners[0]);
  };
  if (std::ranges::all_of(owners, is_same)) return owners.front();
  throw Error(fmt::format("this folder belongs to several projects: {}", join(owners, ", ")),
              fmt::format("name a folder that only one of them has, such as {}",
                          to_text(site.folder() / to_path(owners.front()))));
}

std::shared_ptr<const InstalledProject> make_project(std::shared_ptr<const Owners> site,
                                                     const std::string& top,
                                                     const std::optional<std::string>& owner) {
  return std::make_shared<const InstalledProject>(InstalledProject{
      std::move(site), top, owner && iends_with(*owner, ".dist-info") ? *owner : "",
      owner ? project_of(*owner) : canonical_name(top)});
}

}  // namespace

std::shared_ptr<const InstalledProject> InstalledProject::find(const Path& folder) {
  Path package = without_separator(folder);
  require_package(package);
  // Windows' errors name torch\lib, so that is what people pass. Only a RECORD can show where a
  // namespace package starts.
  std::string relative;
  for (Path top = package; top.has_relative_path(); top = top.parent_path()) {
    relative = in_folder(file_name(top), relative);
    const auto site = std::make_shared<const Owners>(top.parent_path());
    for (std::string_view part = relative; !part.empty(); part = folder_of(part)) {
      if (const auto owner = sole_owner(*site, std::string(part)))
        return make_project(site, true_name(top), owner);
      // A project that merely has files somewhere above does not own this one.
      if (!holds(top.parent_path() / to_path(folder_of(part)), "__init__.py")) break;
    }
  }
  while (package.has_relative_path() && holds(package.parent_path(), "__init__.py")) {
    package = package.parent_path();
  }
  return make_project(std::make_shared<const Owners>(package.parent_path()), true_name(package),
                      {});
}

std::vector<std::shared_ptr<const InstalledProject>> InstalledProject::all_with_binaries(
    const Path& folder) {
  const auto site = std::make_shared<const Owners>(folder);
  std::vector<std::shared_ptr<const InstalledProject>> all;
  // An upgrade that pip could not finish leaves "~orch".
  for (const auto& [owner, top] : site->with_binaries()) {
    if (!owner.starts_with('~')) all.push_back(make_project(site, top, owner));
  }
  // conda installs torch with no RECORD.
  for (const FolderEntry& entry : list_folder(folder)) {
    const std::string name = entry.name.substr(0, entry.name.find('.'));
    if (name.empty() || !std::ranges::all_of(name, is_word_char)) continue;
    const Path path = folder / to_path(entry.name);
    const auto has_binary = [&] {
      const Strings binaries =
          holds(path, "__init__.py") ? Strings{"*.pyd", "*.dll"} : Strings{"*.pyd"};
      return std::ranges::any_of(list_tree(path).files, std::bind_front(matches_any, binaries));
    };
    const bool is_loose =
        entry.is_folder
            ? name == entry.name && site->owners_of_folder(name).empty() && has_binary()
            : iends_with(entry.name, ".pyd") && site->owners_of_file(entry.name).empty();
    if (is_loose)
      all.push_back(std::make_shared<const InstalledProject>(
          InstalledProject{site, entry.name, "", canonical_name(name)}));
  }
  return all;
}

bool InstalledProject::shares_folder(std::string_view path) const {
  return std::ranges::any_of(site.owners_of_folder(path),
                             [&](const std::string& owner) { return project_of(owner) != name; });
}

Path InstalledProject::staging_folder() const {
  return folder() / to_path(fmt::format("{}-{}", kStagingFolder, name));
}

std::vector<Path> InstalledProject::staging_folders_left() const {
  std::vector<Path> found;
  for (const FolderEntry& entry : list_folder(site.folder())) {
    const Path staging = site.folder() / to_path(entry.name) / staging_folder().filename();
    if (entry.is_folder && is_folder(staging)) found.push_back(staging);
  }
  return found;
}

std::vector<Path> format_1_staging_folders(const Path& folder) {
  std::vector<Path> found;
  for (Path at = without_separator(folder); at.has_relative_path(); at = at.parent_path()) {
    if (is_folder(at / to_path(kStagingFolder))) found.push_back(at / to_path(kStagingFolder));
  }
  return found;
}

}  // namespace wheelrepair
