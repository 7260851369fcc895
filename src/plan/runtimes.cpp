#include <fmt/format.h>

#include "base/codes.hpp"
#include "graph/cpp_runtime.hpp"
#include "plan/edits.hpp"

namespace wheelrepair {
namespace {

Wanted wanted_instead_of(const Graph& graph, const BinaryFile& old) {
  const Project& project = *graph.project;
  Wanted wanted{.name = old.name,
                .family = graph.family_of(old.name),
                .arch = project.arch,
                .forbidden_folders = graph.catalog->nonredistributable_folders,
                .considers_neighbours = true};
  for (const BinaryFile* file : project.binaries) {
    for (const pe::Link& link : file->links()) {
      if (file->runs_on(project.arch) && iequals(link.dll, old.name))
        wanted.demands.push_back({file->binary.get(), &link});
    }
  }
  return wanted;
}

bool is_newer(const BinaryFile& copy, const BinaryFile& old) {
  return copy.version().empty() || old.version().empty()
             ? old.binary->image.linker < copy.binary->image.linker
             : natural_less(old.version(), copy.version());
}

/// Where a better copy of the runtime's C++ library is. May be null.
const SearchFolder* find_newer(Planner& planner, const Graph& graph, const BinaryFile& library) {
  const Wanted wanted = wanted_instead_of(graph, library);
  const auto needs_newer = [&](const Demand& demand) {
    return is_runtime_too_old(*library.binary, *demand.importer) &&
           depends_on_release(*wanted.family, *demand.link);
  };
  if (!breaks_new_code(wanted.family, library) && std::ranges::none_of(wanted.demands, needs_newer))
    return nullptr;
  Disk& disk = planner.machine.disk;
  const Choice choice =
      choose(wanted, planner.machine.locations(wanted.arch, graph.built_with), disk);
  const Candidate* const best = choice.chosen();
  const bool is_better =
      best != nullptr && best->verdict.shortfall == 0 && is_newer(disk.read(best->path), library);
  return is_better ? best->folder : nullptr;
}

void renew(Planner& planner, const Graph& graph, const BinaryFile& library,
           const SearchFolder& folder, Project& next) {
  const Project& project = *graph.project;
  std::vector<std::pair<const BinaryFile*, Path>> parts;
  for (const BinaryFile* old : project.binaries_in_order()) {
    if (!iequals(folder_of(old->path), folder_of(library.path)) ||
        graph.family_of(old->name) != graph.family_of(library.name) ||
        unmangled(old->name) != old->name || !old->runs_on(project.arch))
      continue;
    const std::optional<Path> path = folder.find(old->name);
    if (!path || project.other_owner(old->path)) return;
    const Verdict verdict = appraise(wanted_instead_of(graph, *old), folder, planner.machine.disk);
    if (verdict.kind != Verdict::Kind::usable || verdict.shortfall > 0) return;
    parts.emplace_back(old, *path);
  }
  for (const auto& [old, path] : parts) {
    const auto copy = take_from_machine(planner, graph, planner.machine.disk.read(path), folder,
                                        Origin::Kind::renewed);
    copy->path = old->path;
    copy->label = old->label;
    copy->mentions = old->mentions;
    next.put(copy);
    planner.notes.warnings.push_back(
        {codes::runtime_replaced, old->label,
         fmt::format("{}{} is too old, and gives way to the copy in {}", old->label,
                     old->version().empty() ? "" : " (" + old->version() + ")",
                     to_text(folder.path)),
         "pass `--ignore-existing` to keep it"});
  }
}

}  // namespace

ProjectPtr renew_runtimes(Planner& planner, const ProjectPtr& project) {
  BinaryFiles libraries = project->binaries;
  std::erase_if(libraries, [&](const BinaryFile* file) {
    const Family* const family = planner.site.catalog()->family_of(file->name, project->arch);
    return family == nullptr || !iequals(file->name, family->cpp_library) ||
           !file->runs_on(project->arch);
  });
  if (libraries.empty() || planner.settings.preferences.accepts_old_runtime) return project;
  const Graph graph(planner.site, project);
  Project next = *project;
  for (const BinaryFile* library : libraries) {
    const SearchFolder* const folder =
        graph.supplier_of(library->name) ? nullptr : find_newer(planner, graph, *library);
    if (folder != nullptr) renew(planner, graph, *library, *folder, next);
  }
  return share(std::move(next));
}

}  // namespace wheelrepair
