// A folder is repaired again after each build, so what its last repair added may be out of date.
#include "base/error.hpp"
#include "graph/walk.hpp"
#include "plan/edits.hpp"
#include "plan/name_hashes.hpp"

namespace wheelrepair {
namespace {

/// What someone has changed since is theirs now.
BinaryFiles added_in_place(const Project& project) {
  BinaryFiles files = project.binaries;
  std::erase_if(files, [&](const BinaryFile* file) {
    return project.wheel || !file->is_added() || !file->origin->is_in_place ||
           file->origin->is_new || project.other_owner(file->path);
  });
  return files;
}

bool is_untouched(const Member& member) {
  const std::string& recorded = member.origin->sha256_in_wheel;
  return recorded.empty() || recorded == to_hex(digest_of(*member.open_content()));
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
        names.contains(origin->name) && is_untouched(*member))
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
  for (const auto& [file, result] : edited.files) next.put(result);
  return share(std::move(next));
}

/// A release that kept no hash of the original left one in the name, or did not edit the file.
bool was_made_from(const BinaryFile& earlier, const BinaryFile& source, Disk& disk) {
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
    return now != nullptr && !was_made_from(*dll, disk.read(now->path), disk) && is_untouched(*dll);
  };
  if (std::ranges::none_of(earlier, is_stale)) return project;
  std::erase_if(earlier, [](const BinaryFile* dll) { return !is_untouched(*dll); });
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
    return needed.contains(dll->name) || !is_untouched(*dll);
  });
  Project next = *project;
  take_out(leftovers, next);
  return share(std::move(next));
}

}  // namespace wheelrepair
