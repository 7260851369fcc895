// DLLs that load, but should not be there, or not together.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

/// Whether the wheel has builds for several major versions side by side, each importing only one.
bool serves_several(const Graph& graph, const Toolkit& toolkit) {
  std::set<unsigned> all;
  for (const Node& node : graph.reached()) {
    std::set<unsigned> majors;
    for (const Edge& edge : node.needs) {
      if (const auto release = toolkit.release_of(graph.nodes[edge.to].name))
        majors.insert(release->major);
    }
    if (majors.size() > 1) return false;
    all.merge(majors);
  }
  return all.size() > 1 && graph.project->find(toolkit.stated_in_file) == nullptr;
}

/// Its installation says more than its name.
std::optional<Release> release_of_file(const Graph& graph, const Toolkit& toolkit,
                                       const BinaryFile& file) {
  const std::optional<Release> named = toolkit.release_of(file.name);
  const Family* const family = graph.family_of(file.name);
  if (!file.is_added() || family == nullptr || !family->is_in_toolkit() ||
      family->toolkit != &toolkit)
    return named;
  const auto installed = toolkit.release_from(file.origin->release);
  return installed ? installed : named;
}

void check_one_release(const Graph& graph, const Toolkit& toolkit, const BinaryFiles& files,
                       Diagnostics& findings) {
  const std::string flag = toolkit.option();
  const bool has_several = serves_several(graph, toolkit);
  std::vector<std::pair<const BinaryFile*, Release>> seen;  // One file for each release.
  for (const BinaryFile* file : files) {
    const std::optional<Release> release = release_of_file(graph, toolkit, *file);
    if (!release) continue;
    bool is_new = true;
    for (const auto& [other, its_release] : seen) {
      is_new &= its_release.minor != release->minor || its_release.major != release->major;
      if (release->agrees_with(its_release)) continue;
      if (release->major != its_release.major && has_several) continue;
      findings.push_back(about_file(
          graph, *file,
          file->is_added() && graph.reaches(*file)
              ? unless_presumed(graph, graph.node_of_file.at(file), codes::mixed_cuda)
              : codes::mixed_cuda,
          fmt::format("{} toolkits are mixed: {} is from {}, and {} from {}", toolkit.name,
                      other->label, its_release.text(), file->label, release->text()),
          fmt::format("remove the {} DLLs that were copied by hand, and repair with one `{}`",
                      toolkit.name, flag)));
      return;
    }
    if (is_new) seen.emplace_back(file, *release);
  }
  const auto built_with = release_in(graph.built_with, &toolkit);
  for (const auto& [file, release] : seen) {
    if (!built_with || release.agrees_with(*built_with) ||
        (release.major != built_with->major && has_several))
      continue;
    findings.push_back(about_file(
        graph, *file, codes::mixed_cuda.as(Severity::warning),
        fmt::format("{} is from {}, but the wheel was built with {}", file->label, release.text(),
                    built_with->text()),
        fmt::format("repair the original wheel with the `{}` of {}", flag, built_with->text())));
    return;
  }
}

/// An extension shares a process, and its GPU memory, with the project that it extends.
void check_release_of_extended(const Graph& graph, Diagnostics& findings) {
  for (const Dependency* other : graph.dependencies.all()) {
    if (!other->loads_all_on_import()) continue;
    for (const Release& theirs : releases_of(*graph.catalog, *other->project)) {
      const auto ours = release_in(graph.built_with, theirs.toolkit);
      if (!ours || ours->major == theirs.major) continue;
      findings.push_back({codes::mixed_cuda.as(Severity::warning), other->name,
                          fmt::format("the wheel was built with {}, but {} with {}", ours->text(),
                                      other->source(), theirs.text()),
                          fmt::format("build it with the toolkit of its {}", other->name)});
    }
  }
}

/// The "2" of mkl_core.2.dll, which changes with the interface.
std::string interface_number(const std::string& name) {
  const std::string plain = unmangled(name);
  const std::string_view stem = stem_of(plain);
  return std::string(contains(stem, ".") ? stem.substr(stem.rfind('.') + 1) : "");
}

void check_one_version(const Graph& graph, const BinaryFiles& files, Diagnostics& findings) {
  // For each family, the first part that states a version, and the first that has a number.
  std::map<std::pair<const Family*, bool>, std::pair<const BinaryFile*, std::string>> firsts;
  const auto describe = [](const BinaryFile& part) {
    return part.version().empty() ? part.label : fmt::format("{} ({})", part.label, part.version());
  };
  for (const BinaryFile* file : files) {
    const Family* const family = graph.family_of(file->name);
    if (family == nullptr || !family->same_version) continue;
    for (const bool by_number : {false, true}) {
      const std::string value = by_number ? interface_number(file->name) : file->version();
      if (value.empty() || (by_number && matches_any(family->own_numbering, file->name))) continue;
      const auto& [first, its_value] =
          firsts.try_emplace({family, by_number}, file, value).first->second;
      if (value == its_value) continue;
      findings.push_back(about_file(graph, *file, codes::mixed_versions,
                                    fmt::format("versions of {} are mixed: {} and {}", family->name,
                                                describe(*first), describe(*file)),
                                    "remove the DLLs that were copied by hand, and repair again"));
      return;
    }
  }
}

void check_openmp(const Graph& graph, const BinaryFiles& files, Diagnostics& findings) {
  std::map<std::string, const BinaryFile*> runtimes;
  for (const BinaryFile* file : files) {
    const Family* const family = graph.family_of(file->name);
    // A DLL of forwarders is no runtime of its own, and one of stubs starts no threads.
    if (family != nullptr && family->aborts_beside_its_kind() &&
        file->binary->exports.forwarders.empty() &&
        ((graph.reaches(*file) && !graph.nodes[graph.node_of_file.at(file)].needed_by.empty()) ||
         !contains(lower(file->name), "stubs"))) {
      runtimes.emplace(lower(file->name), file);
    }
  }
  if (runtimes.size() < 2) return;
  Strings labels;
  for (const auto& [name, file] : runtimes) labels.push_back(file->label);
  findings.push_back(about_file(
      graph, *runtimes.rbegin()->second, codes::multiple_openmp,
      fmt::format("more than one OpenMP runtime is bundled: {}; that can abort with OMP Error #15",
                  join(labels, ", ")),
      "link everything against one OpenMP runtime"));
}

void check_unwanted(const Graph& graph, const BinaryFile& file, Diagnostics& findings) {
  const Family* const family = graph.family_of(file.name);
  if (family == nullptr || family->gives_way_to_copies) return;
  const auto report = [&](Code code, std::string_view why, std::string hint) {
    findings.push_back(about_file(
        graph, file, code,
        fmt::format("{} is bundled, but it is part of {}{}", file.label, family->name, why),
        std::move(hint)));
  };
  const bool added = file.is_added();
  const std::string remove = added ? "leave it out of `--include`" : "remove it from the wheel";
  if (family->role == Role::driver) {
    report(codes::bundled_driver_dll.error_if(!family->may_be_bundled),
           " and must match the one installed", remove);
  } else if (family->role == Role::system || family->role == Role::api_set) {
    report(codes::bundled_system_dll.error_if(!family->may_be_bundled),
           ", and a copy can fail on other versions of Windows", remove);
  } else if (added && family->role != Role::library && graph.supplier_of(file.name)) {
    report(codes::bundled_foreign_dll, ", and a process must have only that copy", remove);
  } else if (family->redistributable != Redistributable::yes) {
    report(codes::not_redistributable.as(Severity::warning), ", which may not be redistributed",
           family->hint);
  }
}

}  // namespace

Diagnostics check_runtimes(const Graph& graph) {
  Diagnostics findings;
  const BinaryFiles files = list_bundled(graph);
  for (const Toolkit& toolkit : graph.catalog->toolkits)
    check_one_release(graph, toolkit, files, findings);
  check_release_of_extended(graph, findings);
  check_one_version(graph, files, findings);
  check_openmp(graph, files, findings);
  // A copy of the C runtime's redistributable has some forty API sets. One finding names them all.
  std::optional<std::size_t> api_sets;
  for (const BinaryFile* file : files) {
    const Family* const family = graph.family_of(file->name);
    const bool is_api_set = family != nullptr && family->role == Role::api_set &&
                            family->may_be_bundled && !family->gives_way_to_copies;
    if (is_api_set && api_sets) {
      findings[*api_sets].details.push_back("so is " + file->label);
      continue;
    }
    if (is_api_set) api_sets = findings.size();
    check_unwanted(graph, *file, findings);
  }
  return findings;
}

}  // namespace wheelrepair
