// DLLs that are not in the wheel and will not be.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

/// Folders grouped by what led to them. PATH is long, and the user can print it.
Strings places_searched(const Locations& locations) {
  Strings places;
  std::size_t on_path = 0;
  for (const SearchFolder& folder : locations.folders) {
    if (folder.kind == SearchFolder::Kind::on_path) {
      ++on_path;
    } else {
      places.push_back(fmt::format("looked in {} ({})", to_text(folder.path), folder.label));
    }
  }
  places.push_back(fmt::format("looked in {} on PATH", count_of(on_path, "folder")));
  append(places, locations.absences);
  return places;
}

std::string toolkit_hint(const Analysis& analysis, const Node& node) {
  const Toolkit& toolkit = *node.family->toolkit;
  const auto own = toolkit.release_of(node.name);
  const auto built_with = release_in(analysis.graph.built_with, &toolkit);
  const std::optional<Release> wanted =
      own && (own->minor || !built_with || own->major != built_with->major) ? own : built_with;
  for (const Candidate& candidate : node.choice.candidates) {
    const auto release = release_in(candidate.folder->releases, &toolkit);
    if (candidate.verdict.kind != Verdict::Kind::other_installation || !wanted || !release ||
        !release->agrees_with(*wanted))
      continue;
    return fmt::format(
        "no one installation of {} has every DLL; to combine two, pass `--add-path {}`",
        wanted->text(), to_text(candidate.folder->path));
  }
  Strings others;
  std::optional<Path> incomplete;
  for (const SearchFolder& folder : analysis.locations.folders) {
    const auto release = release_in(folder.releases, &toolkit);
    if (!release || !release->minor) continue;
    if (!wanted || !release->agrees_with(*wanted)) {
      add_once(others, fmt::format("{} ({})", release->text(), folder.label));
    } else if (!incomplete) {
      incomplete = folder.root;
    }
  }
  std::string state = "no toolkit was found";
  if (!others.empty()) state = "found only " + join(others, ", ");
  if (incomplete) state = fmt::format("the one at {} lacks it", to_text(*incomplete));
  return fmt::format("it is part of {}; {}. Pass `{} DIR`", wanted ? wanted->text() : toolkit.name,
                     state, toolkit.option());
}

std::string hint_for(const Analysis& analysis, const Node& node) {
  const bool may_be_bundled =
      node.family == nullptr || node.family->redistributable == Redistributable::yes;
  if (node.may_be_at_hand && node.family != nullptr && node.family->follows_linker) {
    return "later Pythons bring it; raise the wheel's Requires-Python to 3.9, or repair it where "
           "it was built";
  }
  if (!analysis.searched && may_be_bundled) {
    return "run `wheelrepair repair` where it was built, or pass `--exclude` if the target machine "
           "has this DLL";
  }
  if (node.name.find_first_of("/\\:") != std::string::npos) {
    return "this import holds a path, which cannot be bundled; change it with `wheelrepair "
           "replace-needed`";
  }
  if (node.family != nullptr && node.family->is_in_toolkit()) return toolkit_hint(analysis, node);
  if (!may_be_bundled) {
    return fmt::format(
        "it is part of {}; to use the wheel yourself with no rebuild, repair it on the build "
        "machine with `--include {}`; to publish it, {}",
        node.family->name, node.name, node.family->hint);
  }
  if (node.family != nullptr && !node.family->hint.empty()) {
    return fmt::format("it is part of {}; {}", node.family->name, node.family->hint);
  }
  return "pass its folder with `--add-path DIR`, or `--exclude` it if the target machine has it";
}

/// Whether it is the DLL of another Python than the tag allows.
bool is_wrong_python(const Node& node, const Tags& tags) {
  if (!node.is(Supplier::interpreter) || !node.in_python || tags.is_inferred ||
      tags.abis.size() != 1)
    return false;
  const std::string& abi = tags.abis.front();
  if (!matches_any({"cp?*", "abi3*"}, abi)) return false;
  if (istarts_with(node.name, "libpython"))
    return tags.arch().has_value();  // MSYS2's has other tags.
  if (!matches("python*.dll", node.name) ||
      matches_any({"python3.dll", "python3_d.dll", "python3t*.dll", "python-*"}, node.name))
    return false;
  return !iequals(node.name, fmt::format("python{}{}{}.dll", trim(abi, "cpdmtu"),
                                         has(abi, 't') ? "t" : "", has(abi, 'd') ? "_d" : ""));
}

}  // namespace

Diagnostic not_found(const Analysis& analysis, NodeId id) {
  const Node& node = analysis.graph.nodes[id];
  const bool required = node.is(NotFound::required);
  Diagnostic finding = about_file(
      analysis.graph, id, required ? codes::missing_dll : codes::missing_companion,
      fmt::format("{} {}; {}{}", node.name, analysis.searched ? "was not found" : "is not bundled",
                  analysis.graph.why_needed(id), required ? "" : " in some cases"),
      hint_for(analysis, node));
  if (node.is(NotFound::only_named)) {
    finding.code = finding.code.as(Severity::note);
    finding.message = fmt::format("{} {}; {} mentions it, but this release loads without it",
                                  node.name, analysis.searched ? "was not found" : "is not bundled",
                                  analysis.graph.nodes[node.needed_by.front()].name);
    finding.hint.clear();
  }
  if (required && node.choice.has(Verdict::Kind::forbidden)) {
    finding.code = codes::not_redistributable;
    finding.message = fmt::format("{} is needed, but may not be redistributed", node.name);
    const bool has_advice = node.family != nullptr && !node.family->hint.empty();
    finding.hint =
        fmt::format("`--include {}` bundles it for your own use, with no rebuild{}", node.name,
                    has_advice ? "; to publish the wheel, " + node.family->hint : "");
  }
  finding.code = unless_presumed(analysis, id, finding.code);
  if (node.is_presumed && !analysis.nothing_loads) {
    finding.details.push_back(fmt::format("it matters only if the package opens {}",
                                          analysis.graph.nodes[node.top].label()));
  }
  for (const Candidate& candidate : node.choice.candidates) {
    finding.details.push_back(
        fmt::format("passed over {}: {}", to_text(candidate.path), candidate.verdict.reason));
  }
  if (!node.parent || node.parent_kind != EdgeKind::import)
    finding.unusual_need = analysis.graph.why_needed(id);
  if (analysis.searched && finding.code.is(codes::missing_dll))
    finding.places_searched = places_searched(analysis.locations);
  return finding;
}

Diagnostics check_missing(const Analysis& analysis) {
  Diagnostics findings;
  const Graph& graph = analysis.graph;
  const std::set<NodeId> optional = check_optional_parts(analysis, findings);
  for (NodeId id = 0; id < graph.reached().size(); ++id) {
    const Node& node = graph.nodes[id];
    if (std::holds_alternative<NotFound>(node.origin)) {
      if (!optional.contains(id)) findings.push_back(not_found(analysis, id));
    } else if (node.is(Supplier::system) && node.family == nullptr) {
      findings.push_back(about_file(
          graph, id, codes::assumed_system,
          fmt::format("{} {}, so it is taken to be the system's and is not bundled", node.name,
                      node.choice.candidates.empty() ? "is probably part of Windows"
                                                     : "is only in the Windows folder"),
          fmt::format("if other machines lack it, pass `--include {0}`; if not, give "
                      "`check` `--exclude {0}`",
                      node.name)));
    } else if (is_wrong_python(node, analysis.inventory.tags)) {
      // No DLL mends this, so it does not stop a repair.
      findings.push_back(about_file(
          graph, id,
          unless_presumed(analysis, id, codes::wrong_python.error_if(!analysis.searched)),
          fmt::format("{} is imported, but the wheel is for {}", node.name,
                      analysis.inventory.tags.abis.front()),
          analysis.inventory.tags.abis.front().starts_with("abi3")
              ? "build it with Py_LIMITED_API, so that it imports python3.dll, or give the wheel "
                "that Python's tag"
              : "rebuild it from a clean tree with the Python that it is for"));
    }
    for (const DataFolder& data : node.data) {
      if (data.in_wheel || data.source) continue;
      findings.push_back(
          about_file(graph, id, codes::missing_companion,
                     fmt::format("{} reads the folder {} beside it, which is not there",
                                 node.label(), data.name),
                     hint_for(analysis, node)));
    }
  }
  return findings;
}

}  // namespace wheelrepair
