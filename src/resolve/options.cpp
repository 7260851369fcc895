// Search folders and roots that had no effect, or were overruled.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "resolve/search.hpp"

namespace wheelrepair {
namespace {

/// Only a note, since scripts pass one list of folders for all their wheels.
void check_added_paths(const Search& search, Diagnostics& findings) {
  std::set<const SearchFolder*> used;
  for (const Node& node : search.graph.reached()) {
    for (const Candidate& candidate : search.choice_of(node).candidates)
      used.insert(candidate.folder);
  }
  for (const SearchFolder& folder : search.locations->folders) {
    const auto is_dll = [](const auto& file) { return file.first.ends_with(".dll"); };
    if (folder.kind != SearchFolder::Kind::add_path || std::ranges::none_of(folder.files, is_dll))
      continue;
    const std::string option = "--add-path " + to_text(folder.path);
    if (used.contains(&folder)) continue;
    findings.push_back({codes::option_unused.as(Severity::note), option,
                        fmt::format("`{}` has none of the DLLs that were looked for", option),
                        "to bundle a DLL that nothing imports, pass `--include NAME`"});
  }
}

/// Why a DLL does not come from the installation that a root option names.
std::optional<std::pair<const SearchFolder*, std::string>> overruled_root(const Search& search,
                                                                          const Node& node) {
  const auto is_root = [](const SearchFolder& folder) {
    return folder.kind == SearchFolder::Kind::root_flag;
  };
  if (search.folder_of(node).is_explicit() ||
      search.folder_of(node).kind == SearchFolder::Kind::build_variable)
    return std::nullopt;
  for (const Candidate& candidate : search.choice_of(node).candidates) {
    if (is_root(*candidate.folder))
      return std::pair(candidate.folder,
                       fmt::format("{}: {}", to_text(candidate.path), candidate.verdict.reason));
  }
  for (const SearchFolder& folder : search.locations->folders) {
    if (node.family == nullptr || !node.family->is_in_toolkit() || !is_root(folder) ||
        folder.label != node.family->toolkit->option())
      continue;
    const auto release = release_in(folder.releases, node.family->toolkit);
    return std::pair(
        &folder, fmt::format("it {}has no {}", release ? "is " + release->text() + ", and " : "",
                             node.name));
  }
  return std::nullopt;
}

void check_roots(const Search& search, Diagnostics& findings) {
  std::map<std::pair<Path, const Family*>, std::size_t> reported;
  for (const NodeId id : search.found()) {
    const Node& node = search.graph.nodes[id];
    const auto overruled = overruled_root(search, node);
    if (!overruled) continue;
    const auto& [folder, reason] = *overruled;
    const std::string option = fmt::format("{} {}", folder->label, to_text(folder->root));
    const auto [entry, is_new] =
        reported.emplace(std::pair(folder->root, node.family), findings.size());
    if (is_new) {
      findings.push_back(
          {codes::root_overruled, option,
           fmt::format("`{}` cannot be used for {}, which comes from {} instead", option,
                       node.family != nullptr ? node.family->name : node.name,
                       to_text(search.folder_of(node).root)),
           "complete that installation, or pass the folder of what it lacks with `--add-path "
           "DIR`"});
    }
    findings[entry->second].details.push_back(reason);
  }
}

}  // namespace

Diagnostics check_folder_options(const Locations& locations) {
  Diagnostics findings;
  for (const auto& [flag, why] : locations.unusable_flags) {
    findings.push_back(
        {codes::unusable_folder, flag, fmt::format("`{}` leads to no DLL: {}", flag, why),
         "`--add-path` takes a folder of DLLs, and the other folder options the top folder of "
         "an installation"});
  }
  return findings;
}

Diagnostics check_search_options(const Search& search) {
  Diagnostics findings = check_folder_options(*search.locations);
  check_roots(search, findings);
  check_added_paths(search, findings);
  return findings;
}

}  // namespace wheelrepair
