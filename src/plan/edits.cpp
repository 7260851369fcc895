#include "plan/edits.hpp"

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "graph/cpp_runtime.hpp"
#include "pe/patched_source.hpp"

namespace wheelrepair {
namespace {

/// A .pyc that is made with an unchecked hash would hide the edit.
void invalidate_bytecode(Project& project, const std::string& member) {
  const std::string cache = in_folder(folder_of(member), "__pycache__");
  const std::string stem = fmt::format("{}.", stem_of(name_of(member)));
  if (!project.installed) {
    for (const Member* file : project.starting_with(in_folder(cache, stem)))
      project.remove(file->path);
    project.remove(member + 'c');
    return;
  }
  // A folder's bytecode is no member, so Python is asked to check the hash (PEP 552).
  for (const Path& file : glob(project.installed->site.folder() / to_path(cache), stem + "*.pyc")) {
    std::string bytes = read_text_file(file);
    if (bytes.size() < 8 || bytes.substr(4, 4) != little_endian(1, 4)) continue;
    bytes[4] = 3;
    project.put_text(in_folder(cache, file_name(file)), std::move(bytes));
  }
}

void set_edit(BinaryFile& file, const pe::Edits& edits, const Patcher& patcher) {
  const std::shared_ptr<const pe::Binary> original = file.edit ? file.edit->original : file.binary;
  file.edit.reset();
  file.binary = original;
  file.sha256.clear();
  file.size = file.open_content()->size();
  if (edits.empty()) return;
  file.edit = std::make_shared<const BinaryFile::Edit>(
      BinaryFile::Edit{original, edits, patcher(file, edits)});
  file.binary = std::make_shared<const pe::Binary>(pe::edited(*original, edits));
  file.size = file.edit->patch.size;
}

}  // namespace

pe::Patch plan_and_reread_patch(const BinaryFile& file, const pe::Edits& edits) {
  const std::unique_ptr<Source> source = file.open_content();
  pe::Patch patch = pe::plan_patch(*source, *file.binary, edits);
  pe::PatchedSource patched(*source, patch);
  pe::reread_patched(patched, *file.binary, edits);
  return patch;
}

std::shared_ptr<Member> placed_at(const Member& member, std::string path, Origin origin) {
  std::shared_ptr<Member> placed = member.clone();
  placed->path = std::move(path);
  placed->entry.reset();
  origin.is_new = true;
  placed->origin = std::make_shared<const Origin>(std::move(origin));
  return placed;
}

Origin origin_of(const Member& member) {
  return member.origin ? *member.origin : Origin{.name = std::string(name_of(member.path))};
}

std::vector<const Member*> attachments_of(const Project& project, const BinaryFile& dll) {
  if (!dll.is_newly_added()) return {};
  std::vector<const Member*> files;
  const std::string_view folder = folder_of(dll.path);
  Strings starts = {fmt::format("{}.", stem_of(dll.origin->name))};
  append(starts, dll.origin->data_folders);
  for (const std::string& start : starts) {
    for (const Member* member : project.starting_with(in_folder(folder, start))) {
      if (member->origin && member->origin->kind == Origin::Kind::attached) files.push_back(member);
    }
  }
  return files;
}

BinaryFiles with_copies(const Project& project, const BinaryFile& file) {
  const std::string& original = file.is_copy() ? file.origin->copy_of : file.path;
  BinaryFiles all;
  for (const BinaryFile* other : project.binaries_named(file.name)) {
    if (iequals(other->path, original)) all.insert(all.begin(), other);
    if (other->is_copy() && iequals(other->origin->copy_of, original)) all.push_back(other);
  }
  return all;
}

void copy_dll(const Project& from, const BinaryFile& dll, std::string_view folder, Project& into) {
  Origin origin = origin_of(dll);
  if (origin.copy_of.empty()) origin.copy_of = dll.path;
  into.put(placed_at(dll, in_folder(folder, dll.name), origin));
  const std::size_t start = dll.path.size() - dll.name.size();
  for (const Member* file : attachments_of(from, dll))
    into.put(placed_at(*file, in_folder(folder, file->path.substr(start)), *file->origin));
}

const BinaryFile* twin_of(const Project& project, const BinaryFile& dll) {
  const std::string_view folder = folder_of(dll.path);
  const std::string_view plain = name_of(dll.label);
  for (const Member* member : project.starting_with(in_folder(folder, stem_of(plain)))) {
    const BinaryFile* const other = member->as_binary();
    if (other != nullptr && other != &dll && other->label == dll.label &&
        folder_of(other->path) == folder)
      return other;
  }
  return nullptr;
}

std::shared_ptr<BinaryFile> take_from_machine(Planner& planner, const Graph& graph,
                                              const BinaryFile& file, const SearchFolder& folder,
                                              Origin::Kind kind) {
  const Family* const family = graph.family_of(file.name);
  const Provenance owner = file.on_disk() != nullptr ? planner.machine.provenances.find(
                                                           file.on_disk()->path, folder, family)
                                                     : Provenance();
  const auto is_it = [&](const ObservedDll& dll) { return iequals(dll.name, file.name); };
  Origin origin{.kind = kind,
                .name = file.name,
                .version = file.version(),
                .package = owner.package,
                .license = owner.license,
                .is_observed = std::ranges::any_of(graph.project->observed, is_it),
                .is_in_place = graph.project->installed != nullptr,
                .is_new = true,
                .is_just_found = true};
  if (owner.from_conda) {
    origin.purl = fmt::format("pkg:conda/{}@{}", owner.package, owner.package_version);
    if (origin.version.empty()) origin.version = owner.package_version;
  }
  const auto release =
      family != nullptr ? release_in(folder.releases, family->toolkit) : std::nullopt;
  if (release) origin.release = release->text();
  if (!graph.project->dist_info.empty()) {
    for (const auto& [name, text] : owner.license_files)
      planner.notes.licenses.emplace(in_folder(origin.license_folder(), name), text);
    if (owner.license_files.empty()) planner.notes.unlicensed.insert(file.name);
  }
  std::shared_ptr<BinaryFile> member = file.clone_binary();
  member->origin = std::make_shared<const Origin>(std::move(origin));
  return member;
}

Edited edit_binaries(const Planner& planner, const EditsByFile& edits) {
  const std::vector<std::pair<const BinaryFile*, pe::Edits>> all(edits.begin(), edits.end());
  std::vector<std::uint64_t> sizes;
  sizes.reserve(all.size());
  for (const auto& [file, more] : all) sizes.push_back(file->size);
  Edited edited;
  std::mutex mutex;
  for_each_largest_first(sizes, planner.jobs, [&](std::size_t i) {
    const auto& [file, more] = all[i];
    const pe::Edits earlier = file->edit ? file->edit->edits : pe::Edits();
    std::shared_ptr<BinaryFile> result = file->clone_binary();
    try {
      set_edit(*result, earlier.followed_by(more, file->unedited()), planner.patcher);
      const std::lock_guard lock(mutex);
      edited.files.emplace(file, std::move(result));
    } catch (const Error& error) {
      const std::lock_guard lock(mutex);
      edited.failures.emplace(file, error.what());
    }
  });
  return edited;
}

void put_edited(const Project& from, const BinaryFile& old, const BinaryFile& edited,
                Project& into) {
  for (const BinaryFile* file : with_copies(from, old)) {
    const std::shared_ptr<BinaryFile> member = edited.clone_binary();
    member->path = file->path;
    member->label = file->label;
    member->origin = file->origin;
    into.put(member);
  }
}

bool is_vendor_file(const Catalog& catalog, const Node& node) {
  return (node.family != nullptr && node.family->never_edit) ||
         (node.binary() != nullptr &&
          matches_any(catalog.never_edit_companies, node.binary()->info.company));
}

std::optional<Hindrance> why_not_editable(const Graph& graph, const PlanSettings& settings,
                                          const Node& node) {
  if (node.is(Supplier::project)) return Hindrance{"belongs to " + node.dependency->name};
  const bool is_new = node.file()->is_newly_added();
  if (const auto owner = is_new ? std::nullopt : graph.project->other_owner(node.path()))
    return Hindrance{"belongs to " + *owner};
  if (node.binary()->is_packed())
    return Hindrance{"is packed, so it opens its imports again by name"};
  if (is_vendor_file(*graph.catalog, node)) return Hindrance{"its vendor allows no changes"};
  if (node.family != nullptr && iequals(unmangled(node.name), node.family->cpp_library))
    return Hindrance{"keeps its bytes and its signature"};
  if (settings.keep_signed && node.binary()->is_signed())
    return Hindrance{"is signed (`--keep-signed`)", "leave out `--keep-signed`"};
  if (settings.spare_existing_dlls && !is_new && node.is_a(BinaryFile::Kind::library))
    return Hindrance{"is left alone (`--ignore-existing`)", "add `--with-mangle`"};
  return std::nullopt;
}

void put_python(Project& project, const std::string& member, std::string source) {
  project.put_text(member, std::move(source));
  invalidate_bytecode(project, member);
}

void put_snippet(Project& project, const PlanSettings& settings, const std::string& member,
                 const std::string& source, const python::Loader& loader) {
  const auto depth =
      static_cast<std::size_t>(std::ranges::count(site_path(member).value_or(""), '/'));
  const std::string snippet = python::make_snippet(loader, depth);
  put_python(project, member, about(member, [&] {
               return python::insert_snippet(source, snippet, settings.custom_patch);
             }));
}

void edit_metadata(Project& project, const std::function<std::string(const std::string&)>& edit) {
  const Member* const member = project.find_in_dist_info("METADATA");
  if (member == nullptr) fail("it has no METADATA to change");
  const std::string path = member->path;
  project.put_text(path, edit(member->text()));
  project.read_metadata();
}

}  // namespace wheelrepair
