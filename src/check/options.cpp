// Options that had no effect, or were overruled.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

/// A mention may start with unrelated characters, so it is matched by its end.
void check_patterns(std::string_view flag, const Strings& patterns, const Strings& names,
                    const Strings& mentions, Diagnostics& findings) {
  for (const std::string& pattern : patterns) {
    const std::string option = fmt::format("{} {}", flag, pattern);
    const bool is_used = std::ranges::any_of(names, std::bind_front(matches, pattern)) ||
                         std::ranges::any_of(mentions, std::bind_front(matches, '*' + pattern));
    if (is_used) continue;
    const std::string with_extension = pattern + ".dll";
    const auto meant = near_miss(contains(pattern, ".") ? pattern : with_extension, names);
    findings.push_back(
        {codes::option_unused, option, fmt::format("`{}` matches no DLL that is needed", option),
         meant ? fmt::format("did you mean {}?", *meant) : "`wheelrepair show -v` lists them"});
  }
}

/// Only a note, since scripts pass one list of folders for all their wheels.
void check_added_paths(const Analysis& analysis, Diagnostics& findings) {
  std::set<const SearchFolder*> used;
  for (const Node& node : analysis.graph.reached()) {
    for (const Candidate& candidate : node.choice.candidates) used.insert(candidate.folder);
  }
  for (const SearchFolder& folder : analysis.locations.folders) {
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
std::optional<std::pair<const SearchFolder*, std::string>> overruled_root(const Analysis& analysis,
                                                                          const Node& node) {
  const auto is_root = [](const SearchFolder& folder) {
    return folder.kind == SearchFolder::Kind::root_flag;
  };
  if (node.added()->folder->is_explicit() ||
      node.added()->folder->kind == SearchFolder::Kind::build_variable)
    return std::nullopt;
  for (const Candidate& candidate : node.choice.candidates) {
    if (is_root(*candidate.folder))
      return std::pair(candidate.folder,
                       fmt::format("{}: {}", to_text(candidate.path), candidate.verdict.reason));
  }
  for (const SearchFolder& folder : analysis.locations.folders) {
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

void check_roots(const Analysis& analysis, Diagnostics& findings) {
  std::map<std::pair<Path, const Family*>, std::size_t> reported;
  for (const NodeId id : analysis.graph.added()) {
    const Node& node = analysis.graph.nodes[id];
    const auto overruled = overruled_root(analysis, node);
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
                       to_text(node.added()->folder->root)),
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
    findings.push_back({codes::unusable_folder, flag,
                        fmt::format("`{}` leads to no DLL: {}", flag, why),
                        "`--add-path` takes a folder of DLLs, and a root option the top folder of "
                        "an installation"});
  }
  return findings;
}

Diagnostics check_options(const Analysis& analysis) {
  Diagnostics findings = check_folder_options(analysis.locations);
  check_roots(analysis, findings);
  check_added_paths(analysis, findings);
  if (const Strings excluded = list_excluded(analysis); !excluded.empty()) {
    findings.push_back({codes::excluded_dll, excluded.front(),
                        fmt::format("it needs {} on the target machine", abridge(excluded)),
                        "to bundle one after all, repair without its `--exclude`"});
  }
  if (analysis.closure.exclude.empty() && analysis.no_mangle.empty() &&
      analysis.mangle_existing.empty())
    return findings;
  std::set<std::string> distinct;
  Strings mentions;
  for (const Node& node : analysis.graph.nodes) distinct.insert({node.name, unmangled(node.name)});
  for (const BinaryFile* file : list_bundled(analysis)) append(mentions, file->mentions);
  for (const python::Action& action : analysis.own_code.actions) {
    if (action.by_name) mentions.push_back(action.path);
  }
  const Strings names(distinct.begin(), distinct.end());
  Strings given = analysis.closure.exclude;
  std::erase_if(
      given, [&](const std::string& pattern) { return has(analysis.inventory.excluded, pattern); });
  check_patterns("--exclude", given, names, mentions, findings);
  check_patterns("--no-mangle", analysis.no_mangle, names, {}, findings);
  check_patterns("--mangle-existing", analysis.mangle_existing, names, {}, findings);
  return findings;
}

}  // namespace wheelrepair
