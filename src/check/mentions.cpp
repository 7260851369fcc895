// What a binary names in its data, or Python code in a call, and may open at run time.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"
#include "graph/alternatives.hpp"

namespace wheelrepair {
namespace {

/// The library of the catalog that the mention ends in, unless it is an optional part.
std::optional<std::string> known_library(const Graph& graph, std::string_view mention) {
  constexpr std::size_t kLongestName = 48;
  mention.remove_prefix(std::max(mention.find_last_of(" %{}") + 1,
                                 mention.size() - std::min(mention.size(), kLongestName)));
  for (; !mention.empty(); mention.remove_prefix(1)) {
    const Family* const family = graph.family_of(mention);
    if (family == nullptr || family->role != Role::library) continue;
    const auto is_optional = [&](const PartRule& rule) {
      return rule.need == Need::optional && has(rule.patterns, mention);
    };
    if (std::ranges::any_of(family->part_rules, is_optional)) break;
    return std::string(mention);
  }
  return std::nullopt;
}

/// A library that is linked in keeps the names of the parts among which its DLL build would choose.
Strings libraries_named_by(const Graph& graph, const BinaryFile& file) {
  Strings names;
  for (const std::string& mention : file.mentions) {
    if (const auto dll = known_library(graph, mention)) add_once(names, *dll);
  }
  const auto is_inner_part = [&](const std::string& dll) {
    return matches_any(graph.family_of(dll)->named_when_linked_in, dll);
  };
  const auto is_only_part = [&](const std::string& dll) {
    return is_inner_part(dll) && graph.family_of(dll)->named_when_linked_in.size() == 1;
  };
  if (std::ranges::count_if(names, is_inner_part) > 1) std::erase_if(names, is_inner_part);
  std::erase_if(names, is_only_part);
  return names;
}

std::string include_or_exclude(const std::string& dll) {
  return fmt::format("if it needs it, repair with `--include {0}`; if not, pass `--exclude {0}`",
                     dll);
}

/// Code that only tries a name has a way without it. What is vital is a node of the graph.
bool is_opened_by_an_import(const python::Action& action) {
  return action.kind == python::Action::Kind::opens && action.by_name && action.is_exact() &&
         action.on_import_of && action.must_succeed() && iends_with(action.path, ".dll");
}

}  // namespace

Diagnostics check_mentions(const Graph& graph) {
  Diagnostics findings;
  // Code that opens a library often tries the names of several of its versions.
  std::set<std::string> settled;
  for (const Node& node : graph.reached()) settled.insert(without_version(node.name));
  for (const BinaryFile* file : graph.project->binaries)
    settled.insert(without_version(file->name));
  for (const auto& [name, dll] : graph.loader.borrowed())
    settled.insert(without_version(name.text()));
  for (const Dependency* other : graph.dependencies.all()) {
    for (const auto& [name, dll] : other->dlls) settled.insert(without_version(name.text()));
  }
  for (const python::Action& action : graph.project->code.actions) {
    const std::string& dll = action.path;
    if (!is_opened_by_an_import(action) || graph.supplier_of(dll) ||
        !settled.insert(without_version(dll)).second)
      continue;
    findings.push_back({codes::mentioned_dll,
                        dll,
                        fmt::format("{} opens {}, which is not bundled", action.place(), dll),
                        include_or_exclude(dll),
                        {action.file, dll}});
  }
  Strings with_paths;
  Strings paths;
  for (const BinaryFile* file : list_bundled(graph)) {
    if (!file->local_paths.empty()) {
      with_paths.push_back(file->label);
      paths.push_back(fmt::format("{}: {}", file->label, abridge(file->local_paths)));
    }
    // What a library's own DLLs open is in the catalog.
    const Family* const own = graph.family_of(file->name);
    if ((own != nullptr && own->role != Role::provided) || graph.is_dead_weight(file->path))
      continue;
    for (const std::string& dll : libraries_named_by(graph, *file)) {
      if (graph.supplier_of(dll) || !settled.insert(without_version(dll)).second) continue;
      // Such names are mostly in messages, or in checks for what else is loaded.
      const bool is_usual = own != nullptr || graph.family_of(dll)->often_mentioned;
      Diagnostic& finding = findings.emplace_back(about_file(
          graph, *file, codes::mentioned_dll.as(is_usual ? Severity::note : Severity::warning),
          fmt::format("{} names {}, which is not bundled, and may open it at run time", file->label,
                      dll),
          include_or_exclude(dll)));
      finding.subject = finding.chain.emplace_back(dll);
    }
  }
  if (with_paths.empty()) return findings;
  constexpr std::size_t kMostDetails = 10;
  paths.resize(std::min(paths.size(), kMostDetails));
  findings.push_back(
      {codes::build_machine_path,
       with_paths.front(),
       fmt::format(
           "paths of this machine are written into {}; data files there will be missed elsewhere",
           abridge(with_paths)),
       "if it reads files from there, ship them in the wheel and tell it where they are",
       {},
       paths});
  return findings;
}

}  // namespace wheelrepair
