#include "site/importer.hpp"

#include "site/sbom.hpp"

namespace wheelrepair {
namespace {

/// A program or a bare module got its own copies, which no SBOM lists.
void import_copies(Project& project) {
  std::map<std::string, Origin> copies;
  for (const BinaryFile* original : project.binaries) {
    if (!original->is_added()) continue;
    for (const BinaryFile* file : project.binaries_named(original->name)) {
      if (file->origin || file->size != original->size) continue;
      Origin& origin = copies[file->path] = *original->origin;
      origin.copy_of = original->path;
    }
  }
  for (auto& [path, origin] : copies) set_origin(project, path, std::move(origin));
}

/// A source tree loses the DLLs that nothing needs, and these may be opened by name.
void import_included(Project& project, const LoaderModel& loader) {
  std::set<DllName> linked;
  for (const BinaryFile* file : project.binaries) {
    for (const pe::Link& link : file->links()) linked.insert(link.dll);
  }
  for (const BinaryFile* file : project.binaries) {
    if (file->is_added() && file->origin->is_in_place && loader.preloads(file->name) &&
        !linked.contains(file->name))
      add_once(project.manifest.included, file->name);
  }
}

}  // namespace

void set_origin(Project& project, std::string_view member, Origin origin) {
  const Member* const found = project.find(member);
  if (found == nullptr) return;
  const std::shared_ptr<Member> known = found->clone();
  known->origin = std::make_shared<const Origin>(std::move(origin));
  project.put(known);
}

void import_origins(Project& project) {
  const std::map<std::string, Origin> listed = read_sbom(project);
  const LoaderModel loader = project.loader();
  const bool is_source_tree = project.installed && project.dist_info.empty();
  std::map<std::string, Origin> origins;
  std::set<DllName> named;
  for (const auto& [path, origin] : listed) named.insert(name_of(path));
  // Of several copies, the one in the repair's folder is the original.
  BinaryFiles files = project.binaries;
  std::ranges::stable_partition(
      files, [&](const BinaryFile* file) { return loader.registers(site_folder(file->path)); });
  for (const BinaryFile* file : files) {
    const std::string plain = unmangled(file->name);
    const bool is_in_libs = loader.registers(site_folder(file->path)) &&
                            iequals(site_folder(file->path), project.distribution + ".libs");
    if (const auto entry = listed.find(std::string(installed_path(file->path)));
        entry != listed.end()) {
      origins[file->path] = entry->second;
    } else if ((plain != file->name || is_in_libs) && named.insert(file->name).second) {
      origins[file->path] = {
          .kind = Origin::Kind::added, .name = plain, .is_in_place = is_source_tree && is_in_libs};
    }
  }
  for (auto& [path, origin] : origins) set_origin(project, path, std::move(origin));
  import_copies(project);
  import_included(project, loader);
}

}  // namespace wheelrepair
