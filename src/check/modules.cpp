// Extension modules that the wheel's Python would never import, because of their file names.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"
#include "site/own_code.hpp"

namespace wheelrepair {
namespace {

/// Whether every Python that the tags name tries this ending, as in ".cp311-win_amd64.pyd".
bool is_tried(const std::string& ending, const Tags& tags) {
  const bool is_debug = std::ranges::any_of(
      tags.abis, [](const std::string& abi) { return matches_any({"cp*d", "cp*dm"}, abi); });
  const std::string plain =
      lower(is_debug && ending.starts_with("_d.") ? ending.substr(2) : ending);
  if (plain == ".pyd") return true;
  if (!matches(".*.pyd", plain)) return false;
  // Nothing tells which Python it will meet, or how another implementation spells its ending.
  const auto is_cpython = [](const std::string& abi) { return matches("cp3?*", abi); };
  if (tags.is_inferred || tags.abis.empty() || has(tags.abis, "none")) return true;
  if (!std::ranges::all_of(tags.abis, is_cpython))
    return !tags.abis.front().starts_with("abi3") || matches(".abi3*", plain);
  return std::ranges::any_of(tags.abis, [&](const std::string& abi) {
    const std::string platform = tags.arch() ? tags.platforms.front() : "*";
    return matches(
        fmt::format(".cp{}{}-{}.pyd", trim(abi, "cpdmtu"), has(abi, 't') ? "t" : "", platform),
        plain);
  });
}

/// It is linked, or Python code opens or names it, so it need not be imported.
std::set<DllName> otherwise_used(const Graph& graph) {
  std::set<DllName> names;
  for (const BinaryFile* file : graph.project->binaries) {
    for (const pe::Link& link : file->links()) names.insert(link.dll);
  }
  for (const python::Action& action : graph.project->code.actions) {
    if (action.kind == python::Action::Kind::opens || action.kind == python::Action::Kind::names)
      names.insert(name_of(action.path));
  }
  return names;
}

}  // namespace

bool is_importable(const BinaryFile& file, const Tags& tags) {
  return std::ranges::any_of(file.binary->exports.modules, [&](const std::string& module) {
    const bool is_package =
        file.name.starts_with("__init__.") && module == name_of(folder_of(file.path));
    const std::string stem = is_package ? "__init__" : module;
    return file.name.starts_with(stem) && is_tried(file.name.substr(stem.size()), tags);
  });
}

Diagnostics check_modules(const Graph& graph) {
  Diagnostics findings;
  const Project& project = *graph.project;
  // A wheel may hold one module's builds for several Pythons.
  std::set<std::string> importable;
  BinaryFiles others;
  const auto key = [](const BinaryFile& file) {
    return in_folder(site_folder(file.path), file.binary->exports.modules.front());
  };
  for (const BinaryFile* file : project.binaries) {
    if (!file->runs_on(project.arch) || file->binary->exports.modules.empty() ||
        !site_path(file->path) || file->kind == BinaryFile::Kind::program ||
        !is_ascii(file->name) || file->origin)
      continue;
    is_importable(*file, project.tags) ? void(importable.insert(key(*file)))
                                       : others.push_back(file);
  }
  const std::set<DllName> used = others.empty() ? std::set<DllName>() : otherwise_used(graph);
  for (const BinaryFile* file : others) {
    const std::string& module = file->binary->exports.modules.front();
    // A DLL of another name, such as pywintypes311.dll, has a loader of its own.
    const bool is_library = iends_with(file->name, ".dll") &&
                            (stem_of(file->name) != module ||
                             graph.project->layout.is_own_folder(site_folder(file->path)));
    if (is_library || importable.contains(key(*file)) || used.contains(file->name)) continue;
    findings.push_back(about_file(
        graph, *file,
        codes::unimportable_module.error_if(importable.empty() || is_vital(project, *file)),
        fmt::format("{} is the module {}, but {} would not import it under this name", file->label,
                    module,
                    project.tags.abis.size() == 1 && project.tags.abis[0].starts_with("cp")
                        ? "Python for " + project.tags.abis[0]
                        : "Python"),
        fmt::format("have the build name it {}.pyd", module)));
  }
  return findings;
}

}  // namespace wheelrepair
