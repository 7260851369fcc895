// The importers that no new name can reach.
#include <fmt/format.h>
#include "plan/draft.hpp"
#include "resolve/cpp_runtime.hpp"

namespace wheelrepair {
namespace {

using Hindrances = std::map<NodeId, Hindrance>;

/// What a program that is not analysed loads of the wheel, by import or by name, cannot see
/// `.libs`.
void fix_for_program(const Graph& graph, NodeId program, std::set<NodeId>& seen,
                     Hindrances& fixed) {
  for (std::vector<NodeId> open = {program}; !open.empty();) {
    const NodeId id = open.back();
    const Node& node = graph.nodes[id];
    open.pop_back();
    if (!seen.insert(id).second || !node.in_wheel()) continue;
    append(open, node.mentions);
    for (const Edge& edge : node.needs) open.push_back(edge.to);
    fixed.emplace(id,
                  Hindrance{fmt::format("the program {} needs it", graph.nodes[program].label()),
                            "pass `--analyze-existing-exes`"});
  }
}

/// No patch follows the link tables of a file that no root reaches.
void fix_unreached(const Draft& draft, Hindrances& fixed) {
  const Analysis& analysis = draft.analysis;
  std::set<NodeId> seen;
  for (const NodeId id : analysis.graph.unreached()) {
    const BinaryFile& file = *analysis.graph.nodes[id].file();
    if (!file.runs_on(analysis.inventory.arch) || analysis.is_dead_weight(file.label)) continue;
    // The package's own folder is loaded first, so a second copy of one of its DLLs never is.
    const bool is_second_copy =
        analysis.layout.own_folder && analysis.inventory.find(in_folder(draft.home, file.name));
    if (file.kind == BinaryFile::Kind::program) {
      fix_for_program(analysis.graph, id, seen, fixed);
    } else if (!is_second_copy) {
      fixed.emplace(
          id, Hindrance{file.label + " needs it, and is not analysed without `--analyze-existing`",
                        "pass `--analyze-existing`"});
    }
  }
}

/// Where no Python code of the wheel opens its DLLs, another project may, with no snippet run.
void fix_for_other_projects(const Analysis& analysis, Hindrances& fixed) {
  const Graph& graph = analysis.graph;
  const auto is_module = [](const Node& node) { return node.is_a(BinaryFile::Kind::module); };
  if (analysis.closure.analyze_existing || std::ranges::any_of(graph.reached(), is_module) ||
      analysis.inventory.has_python_for_dlls())
    return;
  for (const NodeId id :
       graph.select([](const Node& n) { return n.in_wheel() && n.is_presumed; })) {
    fixed.emplace(
        id,
        Hindrance{graph.nodes[id].label() + " needs it, and may be opened from outside the package",
                  "pass `--analyze-existing`, if the package is always imported first"});
  }
}

/// Of the copies of a DLL in Python's process, the first to be loaded serves for all.
void fix_copies(const Analysis& analysis, Hindrances& fixed) {
  for (const auto& [id, why] : Hindrances(fixed)) {
    const Node& node = analysis.graph.nodes[id];
    if (!node.in_python || !node.is_a(BinaryFile::Kind::library)) continue;
    for (const NodeId copy : copies_of(analysis, id)) fixed.emplace(copy, why);
  }
}

bool uses_plain_runtime(const Catalog& catalog, const Node& node) {
  if (node.file() == nullptr || node.binary() == nullptr) return false;
  const pe::Link* const library = find_cpp_library(catalog, *node.binary());
  return library != nullptr && unmangled(library->dll) == library->dll;
}

}  // namespace

std::vector<NodeId> copies_of(const Analysis& analysis, NodeId id) {
  const Node& node = analysis.graph.nodes[id];
  std::vector<NodeId> copies;
  for (const BinaryFile* file : analysis.inventory.binaries_named(node.name)) {
    if (node.in_wheel() && file->size == node.file()->size)
      copies.push_back(analysis.graph.node_of_file.at(file));
  }
  return copies;
}

bool is_vendor_file(const Catalog& catalog, const Node& node) {
  return (node.family != nullptr && node.family->never_edit) ||
         (node.binary() != nullptr &&
          matches_any(catalog.never_edit_companies, node.binary()->info.company));
}

std::optional<Hindrance> Draft::why_not_editable(NodeId id) const {
  const Node& node = analysis.graph.nodes[id];
  if (const auto owner =
          node.in_wheel() ? analysis.inventory.other_owner(node.label()) : std::nullopt)
    return Hindrance{"belongs to " + *owner};
  if (node.loan() != nullptr) return Hindrance{"belongs to " + node.loan()->project->name};
  if (node.binary()->is_packed())
    return Hindrance{"is packed, so it opens its imports again by name"};
  if (is_vendor_file(*analysis.catalog, node)) return Hindrance{"its vendor allows no changes"};
  if (node.family != nullptr && iequals(unmangled(node.name), node.family->cpp_library))
    return Hindrance{"keeps its bytes and its signature"};
  if (settings.keep_signed && node.binary()->is_signed())
    return Hindrance{"is signed (`--keep-signed`)", "leave out `--keep-signed`"};
  if (settings.spare_existing_dlls && node.in_wheel() && node.is_a(BinaryFile::Kind::library))
    return Hindrance{"is left alone (`--ignore-existing`)", "add `--with-mangle`"};
  if (!unpatchable.contains(id)) return std::nullopt;
  return Hindrance{fmt::format("cannot be patched ({})", unpatchable.at(id))};
}

Hindrances find_fixed_importers(const Draft& draft) {
  const Graph& graph = draft.analysis.graph;
  Hindrances fixed;
  for (const NodeId id : graph.select([](const Node& node) { return !node.needs.empty(); })) {
    if (const auto why = draft.why_not_editable(id)) {
      fixed.emplace(id,
                    Hindrance{fmt::format("{} needs it and {}", graph.nodes[id].name, why->reason),
                              why->remedy});
    }
  }
  fix_unreached(draft, fixed);
  fix_for_other_projects(draft.analysis, fixed);
  fix_copies(draft.analysis, fixed);
  return fixed;
}

Hindrances find_plain_runtime_users(const Draft& draft, Hindrances fixed) {
  const Graph& graph = draft.analysis.graph;
  const Catalog& catalog = *draft.analysis.catalog;
  const auto is_user = [&](NodeId id) { return uses_plain_runtime(catalog, graph.nodes[id]); };
  std::multimap<NodeId, NodeId> partners;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (!is_user(id)) continue;
    for (const Edge& edge : graph.nodes[id].needs) {
      if (edge.link == nullptr || !is_user(edge.to) || !passes_streams(catalog, *edge.link))
        continue;
      partners.insert({{id, edge.to}, {edge.to, id}});
    }
  }
  std::vector<std::pair<NodeId, Hindrance>> open(fixed.begin(), fixed.end());
  for (std::size_t i = 0; i < open.size(); ++i) {
    const auto [from, cause] = open[i];
    const Hindrance shared{fmt::format("{} needs it, and exchanges C++ streams with the rest",
                                       graph.nodes[from].label()),
                           cause.remedy};
    for (auto [entry, last] = partners.equal_range(from); entry != last; ++entry) {
      if (fixed.emplace(entry->second, shared).second) open.emplace_back(entry->second, shared);
    }
  }
  return fixed;
}

}  // namespace wheelrepair
