// What the search adds to a finding about a missing DLL.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"
#include "resolve/search.hpp"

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

std::string toolkit_hint(const Search& search, const Node& node) {
  const Toolkit& toolkit = *node.family->toolkit;
  const auto own = toolkit.release_of(node.name);
  const auto built_with = release_in(search.graph.built_with, &toolkit);
  const std::optional<Release> wanted =
      own && (own->minor || !built_with || own->major != built_with->major) ? own : built_with;
  for (const Candidate& candidate : search.choice_of(node).candidates) {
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
  for (const SearchFolder& folder : search.locations->folders) {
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

std::string hint_after_search(const Search& search, const Node& node) {
  if (node.family != nullptr && node.family->is_in_toolkit()) return toolkit_hint(search, node);
  if (search.choice_of(node).has(Verdict::Kind::stray))
    return fmt::format("to bundle the copy in the Windows folder, pass `--include {}`", node.name);
  if (const auto hint = hint_without_a_folder(node)) return *hint;
  if (node.name.find_first_of("/\\:") != std::string::npos) {
    return "this import holds a path, which cannot be bundled; change it with `wheelrepair "
           "replace-needed`";
  }
  if (node.family != nullptr && !node.family->hint.empty())
    return fmt::format("it is part of {}; {}", node.family->name, node.family->hint);
  return "pass its folder with `--add-path DIR`";
}

bool is_forbidden(const Search& search, const Node& node) {
  return node.is(NotFound::required) && search.choice_of(node).has(Verdict::Kind::forbidden);
}

Diagnostic not_found_by(const Search& search, const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  Diagnostic finding = not_found(graph, id, "was not found");
  if (!finding.hint.empty()) finding.hint = hint_after_search(search, node);
  if (is_forbidden(search, node)) {
    finding.code = unless_presumed(graph, id, codes::not_redistributable);
    finding.message = fmt::format("{} is needed, but may not be redistributed", node.name);
    const bool has_advice = node.family != nullptr && !node.family->hint.empty();
    finding.hint =
        fmt::format("`--include {}` bundles it for your own use, with no rebuild{}", node.name,
                    has_advice ? "; to publish the wheel, " + node.family->hint : "");
  }
  for (const Candidate& candidate : search.choice_of(node).candidates) {
    finding.details.push_back(
        fmt::format("passed over {}: {}", to_text(candidate.path), candidate.verdict.reason));
  }
  if (finding.code.is(codes::missing_dll))
    finding.places_searched = places_searched(*search.locations);
  return finding;
}

}  // namespace

void explain_missing(const Search& search, const Graph& judged, Diagnostics& findings) {
  Diagnostics more;
  for (Diagnostic& finding : findings) {
    if (finding.lacking_nodes.empty() || finding.code.is(codes::optional_dll)) continue;
    const NodeId first = finding.lacking_nodes.front();
    if (finding.lacking_nodes.size() == 1 && judged.nodes[first].is(Supplier::nobody)) {
      finding = not_found_by(search, judged, first);
      continue;
    }
    finding.hint = hint_after_search(search, judged.nodes[first]);
    if (finding.code.is(codes::missing_dll))
      finding.places_searched = places_searched(*search.locations);
    for (const NodeId id : finding.lacking_nodes) {
      if (is_forbidden(search, judged.nodes[id])) more.push_back(not_found_by(search, judged, id));
    }
  }
  // Only this machine showed the need for these, as the build's copy of a required project's DLL
  // may.
  std::set<DllName> known;
  for (const Node& node : judged.reached()) {
    if (!node.is(Supplier::system)) known.insert(node.name);
  }
  for (const NodeId id : search.graph.supplied_by(Supplier::nobody)) {
    if (!known.contains(search.graph.nodes[id].name))
      more.push_back(not_found_by(search, search.graph, id));
  }
  append(findings, more);
  add_ways_out(judged, findings);
}

}  // namespace wheelrepair
