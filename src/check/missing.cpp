// DLLs that are not in the wheel and will not be.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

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

std::optional<std::string> hint_without_a_folder(const Node& node) {
  if (node.family == nullptr) return std::nullopt;
  if (node.may_be_at_hand && node.family->follows_linker) {
    return "later Pythons bring it; raise the wheel's Requires-Python to 3.9, or repair it where "
           "it was built";
  }
  if (node.family->redistributable == Redistributable::yes) return std::nullopt;
  return fmt::format(
      "it is part of {}; to use the wheel yourself with no rebuild, repair it on the build "
      "machine with `--include {}`; to publish it, {}",
      node.family->name, node.name, node.family->hint);
}

std::string hint_for_missing(const Node& node) {
  return hint_without_a_folder(node).value_or(
      "run `wheelrepair repair` where it was built, or pass `--exclude` if the target machine has "
      "this DLL");
}

Diagnostic not_found(const Graph& graph, NodeId id, std::string_view state) {
  const Node& node = graph.nodes[id];
  const bool required = node.is(NotFound::required);
  Diagnostic finding =
      about_file(graph, id, required ? codes::missing_dll : codes::missing_companion,
                 fmt::format("{} {}; {}{}", node.name, state, graph.why_needed(id),
                             required ? "" : " in some cases"),
                 hint_for_missing(node));
  if (node.is(NotFound::only_named)) {
    finding.code = finding.code.as(Severity::note);
    finding.message =
        fmt::format("{} {}; {} mentions it, but this release loads without it", node.name, state,
                    graph.nodes[node.needed_by.front()].short_label());
    finding.hint.clear();
  }
  finding.code = unless_presumed(graph, id, finding.code);
  if (node.is_presumed && !graph.nothing_loads) {
    finding.details.push_back(
        fmt::format("it matters only if the package opens {}", graph.nodes[node.top].label()));
  }
  if (!node.parent || node.parent_kind != EdgeKind::import)
    finding.unusual_need = graph.why_needed(id);
  finding.lacking_nodes = {id};
  return finding;
}

Diagnostics check_missing(const Graph& graph) {
  Diagnostics findings;
  const std::set<NodeId> optional = check_optional_parts(graph, findings);
  for (NodeId id = 0; id < graph.reached().size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.is(Supplier::nobody)) {
      if (!optional.contains(id)) findings.push_back(not_found(graph, id));
    } else if (node.is(Supplier::system) && node.family == nullptr) {
      findings.push_back(about_file(
          graph, id, codes::assumed_system,
          fmt::format("{} {}, so it is taken to be the system's and is not bundled", node.name,
                      !has(graph.project->manifest.assumed, lower(node.name))
                          ? "is probably part of Windows"
                          : "is only in the Windows folder"),
          fmt::format("if other machines lack it, pass `--include {0}`; if not, `--exclude {0}`",
                      node.name)));
    } else if (is_wrong_python(node, graph.project->tags)) {
      findings.push_back(about_file(
          graph, id, unless_presumed(graph, id, codes::wrong_python.beyond_repair()),
          fmt::format("{} is imported, but the wheel is for {}", node.name,
                      graph.project->tags.abis.front()),
          graph.project->tags.abis.front().starts_with("abi3")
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
                     hint_for_missing(node)));
      findings.back().lacking_nodes = {id};
    }
  }
  Strings excluded;
  for (const NodeId id : graph.supplied_by(Supplier::user))
    excluded.push_back(graph.nodes[id].name);
  if (excluded.empty()) return findings;
  findings.push_back({codes::excluded_dll, excluded.front(),
                      fmt::format("it needs {} on the target machine", abridge(excluded)),
                      "to bundle one after all, repair without its `--exclude`"});
  return findings;
}

}  // namespace wheelrepair
