// Gives DLLs the names that plan/renaming.cpp allows, and has their importers follow.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "graph/cpp_runtime.hpp"
#include "graph/walk.hpp"
#include "plan/edits.hpp"
#include "plan/name_hashes.hpp"
#include "plan/renaming.hpp"

namespace wheelrepair {
namespace {

using NewNames = std::map<NodeId, std::string>;

/// A copy shares its original's fate, so the names are chosen as if an earlier repair had made
/// none.
ProjectPtr without_copies(const ProjectPtr& project) {
  const auto is_spare = [&](const BinaryFile* file) {
    return file->is_copy() && project->find(file->origin->copy_of) != nullptr;
  };
  if (std::ranges::none_of(project->binaries, is_spare)) return project;
  Project next = *project;
  for (const BinaryFile* file : project->binaries) {
    if (is_spare(file)) next.remove(file->path);
  }
  return share(std::move(next));
}

NewNames make_names(Planner& planner, const Graph& graph, const Renaming& renaming) {
  NodeIds members(renaming.renamed.begin(), renaming.renamed.end());
  std::erase_if(members, [&](NodeId id) { return !graph.nodes[id].in_wheel(); });
  const Strings hashes = hash_names(graph, members, planner.machine.disk, planner.jobs);
  NewNames names;
  for (const NodeId id : renaming.renamed) {
    const Node& node = graph.nodes[id];
    const std::string_view stem = stem_of(node.name);
    names[id] = node.in_wheel()
                    ? fmt::format("{}-{}{}", stem, hashes[id], node.name.substr(stem.size()))
                    : name_in_its_project(node);
  }
  return names;
}

EditsByFile edits_for(const Graph& graph, const Renaming& renaming, const NewNames& names) {
  EditsByFile edits;
  for (const auto& [id, name] : names) {
    const Node& dll = graph.nodes[id];
    NodeIds importers = dll.needed_by;
    if (has(graph.needs_of(id), id)) importers.push_back(id);
    for (const NodeId importer : importers) {
      const Node& node = graph.nodes[importer];
      const bool stays_plain = renaming.plain_runtime_users.contains(importer) ||
                               (is_cpp_runtime(node) && !names.contains(importer));
      if (node.in_wheel() && (!is_cpp_runtime(dll) || !stays_plain))
        edits[node.file()].renames[lower(dll.name)] = name;
    }
  }
  return edits;
}

/// `renamed` is the DLL with its own edits. A folder loses no file that is the project's own.
void rename(const Project& project, const BinaryFile& dll, const BinaryFile& renamed,
            const std::string& name, bool keeps_plain_name, Project& next) {
  for (const BinaryFile* file : with_copies(project, dll)) {
    Origin origin = origin_of(*file);
    if (file->is_copy()) origin.copy_of = in_folder(folder_of(dll.path), name);
    if (!keeps_plain_name && (project.is_wheel() || file->origin)) next.remove(file->path);
    next.put(placed_at(renamed, in_folder(folder_of(file->path), name), origin));
  }
}

void warn_of_import_library(const Project& project, const Node& node, const std::string& name,
                            bool keeps_plain_name, Diagnostics& warnings) {
  const Member* const library = project.find(fmt::format("{}.lib", stem_of(node.path())));
  if (library == nullptr || (keeps_plain_name && !node.file()->is_newly_added())) return;
  warnings.push_back(
      {codes::stale_import_library, library->path,
       fmt::format("{} names {}, which is renamed to {}", library->path, node.name, name),
       fmt::format("pass `--no-mangle {}` if others link against it", node.name)});
}

/// A wildcard takes what it can, so only a DLL that is named in full gets a warning.
void note_kept_names(Planner& planner, const Graph& graph, const Renaming& renaming) {
  planner.notes.mangles = planner.settings.mangles(graph.project->layout);
  for (const auto& [id, reason] : renaming.kept_because)
    planner.notes.kept_because[graph.nodes[id].label()] = reason;
  for (const auto& [id, why] : renaming.denied_own_runtime)
    planner.notes.denied_own_runtime[graph.nodes[id].label()] = why;
  for (const std::string& name : planner.settings.mangle_existing) {
    for (const BinaryFile* file : graph.project->binaries_named(name)) {
      const auto kept = renaming.kept_because.find(graph.node_of_file.at(file));
      const bool has_reason = kept != renaming.kept_because.end();
      if (file->is_newly_added() || (graph.reaches(*file) && !has_reason)) continue;
      planner.notes.warnings.push_back(
          {codes::option_ignored, file->label,
           fmt::format("{} keeps its name in spite of `--mangle-existing`: {}", file->label,
                       has_reason ? kept->second : "no module imports it")});
    }
  }
}

}  // namespace

ProjectPtr mangle(Planner& planner, const ProjectPtr& project) {
  const Graph graph = link(planner.site, without_copies(project));
  Renaming renaming;
  NewNames names;
  Edited edited;
  // A file that cannot be patched is not edited in the next round, so there are few rounds.
  for (Unpatchable unpatchable;; unpatchable.merge(edited.failures)) {
    renaming = choose_renaming(graph, planner.settings, unpatchable);
    names = make_names(planner, graph, renaming);
    edited = edit_binaries(planner, edits_for(graph, renaming, names));
    if (edited.failures.empty()) break;
  }
  note_kept_names(planner, graph, renaming);
  if (names.empty()) return project;

  Project next = *project;
  for (const auto& [file, result] : edited.files) {
    if (!names.contains(graph.node_of_file.at(file))) put_edited(*project, *file, *result, next);
  }
  for (const auto& [id, name] : names) {
    const Node& node = graph.nodes[id];
    if (!node.in_wheel()) continue;
    const BinaryFile& dll = *node.file();
    const bool keeps_plain_name = renaming.under_both_names.contains(id);
    rename(*project, dll, edited.files.contains(&dll) ? *edited.files.at(&dll) : dll, name,
           keeps_plain_name, next);
    warn_of_import_library(*project, node, name, keeps_plain_name, planner.notes.warnings);
  }
  return share(std::move(next));
}

}  // namespace wheelrepair
