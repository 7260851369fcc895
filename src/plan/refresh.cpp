// A folder is repaired again after each build, so what its last repair added may be out of date.
#include "base/error.hpp"
#include "graph/walk.hpp"
#include "plan/edits.hpp"
#include "plan/name_hashes.hpp"

namespace wheelrepair {
namespace {

/// The project's own DLL of which this is a renamed or further copy. May be null.
const BinaryFile* own_source_of(const Project& project, const BinaryFile& copy) {
  const Origin& origin = *copy.origin;
  const Member* const source =
      project.find(in_folder(folder_of(copy.is_copy() ? origin.copy_of : copy.path), origin.name));
  const bool is_own = origin.kind == Origin::Kind::own && source != nullptr && source != &copy;
  return is_own ? source->as_binary() : nullptr;
}

/// Those that can be made again.
BinaryFiles added_in_place(const Project& project) {
  BinaryFiles files = project.binaries;
  std::erase_if(files, [&](const BinaryFile* file) {
    return project.wheel || !file->origin || !file->origin->is_in_place || file->origin->is_new ||
           (!file->is_added() && own_source_of(project, *file) == nullptr) ||
           project.other_owner(file->path);
  });
  return files;
}

/// With what came with them, and their licences.
void take_out(const BinaryFiles& dlls, Project& project) {
  std::set<DllName> names;
  std::set<std::string> licenses;
  for (const BinaryFile* dll : dlls) {
    names.insert(dll->origin->name);
    licenses.insert(dll->origin->license_folder());
    project.remove(dll->path);
  }
  for (const BinaryFile* dll : project.binaries) {
    if (!dll->origin || !dll->origin->is_from_machine()) continue;
    names.erase(dll->origin->name);
    licenses.erase(dll->origin->license_folder());
  }
  for (const Member* member : project.starting_with("")) {
    const Origin* const origin = member->origin.get();
    if (origin != nullptr && origin->kind == Origin::Kind::attached && origin->is_in_place &&
        names.contains(origin->name) && member->is_untouched())
      project.remove(member->path);
  }
  for (const std::string& folder : licenses) {
    for (const Member* text : project.starting_with(in_folder(project.dist_info, folder) + '/'))
      project.remove(text->path);
  }
}

/// The importers ask for the original names again.
ProjectPtr unbundle(const Planner& planner, const Project& project, const BinaryFiles& dlls) {
  Project next = project;
  take_out(dlls, next);
  std::map<DllName, std::string> originals;
  for (const BinaryFile* dll : dlls) {
    if (!iequals(dll->name, dll->origin->name)) originals.emplace(dll->name, dll->origin->name);
  }
  EditsByFile edits;
  for (const BinaryFile* file : next.binaries) {
    for (const pe::Link& link : file->links()) {
      if (originals.contains(link.dll)) edits[file].renames[lower(link.dll)] = originals[link.dll];
    }
  }
  const Edited edited = edit_binaries(planner, edits);
  for (const auto& [file, reason] : edited.failures) fail("{}: {}", file->label, reason);
  for (const auto& [file, result] : edited.files) {
    // A patch leaves the old name behind, where it passes for a mention. A true one would have
    // kept the DLL under that name.
    const std::shared_ptr<BinaryFile> restored = result->clone_binary();
    for (const auto& [mangled, original] : edits.at(file).renames) {
      const auto is_it = [name = original](const std::string& one) { return iequals(one, name); };
      if (std::ranges::none_of(project.binaries_named(original), &Member::is_added))
        std::erase_if(restored->mentions, is_it);
    }
    next.put(restored);
  }
  return share(std::move(next));
}

/// A release that kept no hash of the original left one in the name, or did not edit the file.
bool was_made_from(const BinaryFile& earlier, const BinaryFile& source, Disk& disk) {
  // The project's DLL and its copy got the same edits.
  if (!earlier.is_added() && earlier.name == source.name)
    return disk.digest(earlier) == disk.digest(source);
  if (!earlier.origin->sha256.empty()) return earlier.origin->sha256 == to_hex(disk.digest(source));
  Strings imports;
  for (const pe::Link& link : earlier.links()) {
    if (unmangled(link.dll) != link.dll) imports.push_back(hash_in_name(link.dll));
  }
  if (earlier.name != earlier.origin->name)
    return hash_in_name(earlier.name) == hash_for_name(disk, source, imports);
  return !imports.empty() || disk.digest(earlier) == disk.digest(source);
}

}  // namespace

ProjectPtr unbundle_if_stale(Planner& planner, const ProjectPtr& project) {
  BinaryFiles earlier = added_in_place(*project);
  if (earlier.empty()) return project;
  const Search fresh = planner.search(unbundle(planner, *project, earlier));
  const auto is_stale = [&](const BinaryFile* dll) {
    const auto choice = fresh.choices.find(dll->origin->name);
    const Candidate* const now = choice != fresh.choices.end() ? choice->second.chosen() : nullptr;
    Disk& disk = planner.machine.disk;
    const BinaryFile* source = own_source_of(*project, *dll);
    if (dll->is_added() && now != nullptr) source = &disk.read(now->path);
    return source != nullptr && !was_made_from(*dll, *source, disk) && dll->is_untouched();
  };
  if (std::ranges::none_of(earlier, is_stale)) return project;
  // What someone has changed since is theirs now.
  std::erase_if(earlier, [](const BinaryFile* dll) { return !dll->is_untouched(); });
  return unbundle(planner, *project, earlier);
}

ProjectPtr drop_leftovers(Planner& planner, const ProjectPtr& project) {
  BinaryFiles leftovers = added_in_place(*project);
  if (leftovers.empty()) return project;
  const Graph graph = link(planner.site, project);
  NodeIds starts = graph.select(&Node::is_included);
  for (const BinaryFile* file : project->binaries) {
    // Only a program has a copy of the interpreter's runtime.
    if (!has(leftovers, file) || graph.supplier_of(file->name) == Supplier::interpreter)
      starts.push_back(graph.node_of_file.at(file));
  }
  std::set<DllName> needed;
  for (const NodeId id : graph.reach(starts, [&](NodeId from) {
         NodeIds next = graph.needs_of(from);
         append(next, graph.nodes[from].mentions);
         return next;
       })) {
    if (graph.nodes[id].in_wheel()) needed.insert({graph.nodes[id].name});
  }
  // A runtime's plain name serves those that ask for it at run time.
  for (const BinaryFile* dll : leftovers) {
    const Family* const family = graph.family_of(dll->name);
    if (needed.contains(dll->name) && family != nullptr && family->is_cpp_runtime(dll->name))
      needed.insert(dll->origin->name);
  }
  std::erase_if(leftovers, [&](const BinaryFile* dll) {
    return needed.contains(dll->name) || !dll->is_untouched();
  });
  Project next = *project;
  take_out(leftovers, next);
  return share(std::move(next));
}

}  // namespace wheelrepair
