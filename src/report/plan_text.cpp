#include <fmt/format.h>

#include <ranges>

#include "report/text.hpp"

namespace wheelrepair {
namespace {

/// Beside JSON's, which cannot change.
std::string_view words_for(EdgeKind kind) {
  return kind == EdgeKind::opened ? "opened at run time" : to_string(kind);
}

void print_tree(Page& page, const Graph& graph, bool verbose) {
  struct Row {
    Edge edge;
    std::optional<NodeId> importer;
    std::size_t depth;
  };
  constexpr std::size_t kDeepestIndent = 40;
  std::vector<Row> stack;
  for (NodeId id = graph.reached().size(); id-- > 0;) {
    if (!graph.nodes[id].parent) stack.push_back({{id}, std::nullopt, 0});
  }
  std::vector<bool> expanded(graph.nodes.size());
  while (!stack.empty()) {
    const Row row = stack.back();
    stack.pop_back();
    const Node& node = graph.nodes[row.edge.to];
    page.add(std::string(2 * (1 + std::min(row.depth, kDeepestIndent)), ' '));
    page.add(row.importer ? node.name : node.label(), look_of(node).style);
    Strings remarks;
    if (row.edge.kind != EdgeKind::import) remarks.emplace_back(words_for(row.edge.kind));
    if (!node.in_wheel()) remarks.emplace_back(look_of(node).name);
    page.line(remarks.empty() ? "" : fmt::format(" ({})", join(remarks, ", ")), Style::dim);
    // Each DLL's own needs are listed once, on its shortest chain.
    if (node.parent != row.importer || expanded[row.edge.to]) continue;
    expanded[row.edge.to] = true;
    for (const Edge& edge : std::views::reverse(node.needs)) {
      if (verbose || !graph.nodes[edge.to].is_always_there())
        stack.push_back({edge, row.edge.to, row.depth + 1});
    }
  }
}

void print_added_by_folder(Page& page, const Search& search, const NodeIds& added) {
  std::map<std::string, Strings> by_folder;
  for (const NodeId id : added) {
    const Node& node = search.graph.nodes[id];
    by_folder[fmt::format("{} ({})", to_text(node.file()->on_disk()->path.parent_path()),
                          search.folder_of(node).label)]
        .push_back(node.name);
  }
  for (const auto& [folder, names] : by_folder)
    page.line("  from " + folder).paragraph("    ", join(names, ", "));
  page.line("  -v says why each is needed, and where it goes", Style::dim);
}

void print_added(Page& page, const Repair& repair, const Search& search, int verbosity) {
  constexpr std::size_t kMostInFull = 5;
  const Graph& graph = search.graph;
  NodeIds added = search.found();
  std::ranges::sort(added, {}, [&](NodeId id) { return lower(graph.nodes[id].name); });
  std::uint64_t bytes = 0;
  for (const NodeId id : added) bytes += graph.nodes[id].file()->size;
  page.line().line(added.empty() ? "No DLL is to be added"
                                 : fmt::format("To be added: {} ({})",
                                               count_of(added.size(), "DLL"), format_size(bytes)),
                   Style::bold);
  if (verbosity <= 0 && added.size() > kMostInFull)
    return print_added_by_folder(page, search, added);
  for (const NodeId id : added) {
    const Node& node = graph.nodes[id];
    const std::string version = node.file()->version();
    page.add("  ").add(node.name, Style::green);
    page.line(fmt::format("  {}, {}", format_size(node.file()->size),
                          version.empty() ? "no version" : "version " + version));
    page.line(fmt::format("    from {} ({})", to_text(node.file()->on_disk()->path),
                          search.folder_of(node).label));
    page.line("    reason: " + graph.why_needed(id, true));
    page.add("    to " + repair.output_of(node)->path);
    const auto kept = repair.notes.kept_because.find(node.label());
    const bool is_exception = repair.notes.mangles && kept != repair.notes.kept_because.end();
    page.line(is_exception ? "; keeps its name: " + kept->second : "");
  }
}

void print_moved(Page& page, const Repair& repair) {
  Strings lines;
  for (const Node& node : repair.shown_graph().reached()) {
    const BinaryFile* const output = node.in_wheel() ? repair.output_of(node) : nullptr;
    if (output != nullptr && installed_path(output->path) != installed_path(node.path()))
      lines.push_back(fmt::format("  {} to {}", node.label(), output->path));
  }
  if (!lines.empty()) page.line().line("To be copied or renamed within the wheel", Style::bold);
  for (const std::string& line : lines) page.line(line);
}

void print_assumed(Page& page, const Graph& graph, bool verbose) {
  std::map<std::string, std::set<std::string>> groups;
  for (const Node& node : graph.reached()) {
    if (node.file() == nullptr && !node.is(Supplier::nobody))
      groups[look_of(node).words].insert(lower(node.name));
  }
  if (!groups.empty()) page.line().line("Assumed present", Style::bold);
  for (const auto& [origin, set] : groups) {
    const Strings names(set.begin(), set.end());
    page.line(fmt::format("  {}: {}", origin, verbose ? join(names, ", ") : abridge(names)));
  }
}

std::string dot_string(std::string_view text) {
  std::string escaped = replace_all(printable(text), "\\", "\\\\");
  return '"' + replace_all(replace_all(escaped, "&", "&amp;"), "\"", "\\\"") + '"';
}

}  // namespace

OriginLook look_of(const Node& node) {
  if (node.in_wheel()) return {"wheel", "in the wheel as " + node.label(), Style::plain, "#cfe2ff"};
  if (node.is(Supplier::machine))
    return {"added", "to be added from " + to_text(node.file()->on_disk()->path), Style::green,
            "#b7e4c7"};
  if (node.is(Supplier::system)) return {"system", "part of Windows", Style::dim, "#e9ecef"};
  if (node.is(Supplier::interpreter))
    return {"interpreter", "comes with Python", Style::dim, "#e9ecef"};
  if (node.is(Supplier::driver))
    return {"driver", "comes with the GPU driver", Style::dim, "#ffe8a1"};
  if (node.is(Supplier::project))
    return {"provided", "comes with " + node.dependency->name, Style::dim, "#e0cffc"};
  if (node.is(Supplier::user)) return {"excluded", "excluded", Style::dim, "#ffffff"};
  if (!node.is(NotFound::required)) return {"absent", "not found", Style::yellow, "#ffd8a8"};
  return {"missing", "not found", Style::red, "#ffa8a8"};
}

void print_answer(Page& page, const Repair& repair) {
  const Graph& graph = repair.shown_graph();
  const Diagnostics& findings = repair.findings();
  Strings facts = {std::string(to_string(graph.project->arch))};
  for (const Release& release : graph.built_with) facts.push_back("built with " + release.text());
  if (graph.project->layout.own_folder)
    facts.push_back(fmt::format("keeps its DLLs in {}", graph.project->layout.folder));
  page.add(file_name(graph.project->path), Style::bold)
      .line(fmt::format(" ({})", join(facts, ", ")));
  const std::size_t errors = count_severity(findings, Severity::error);
  const std::size_t warnings = count_severity(findings, Severity::warning);
  const std::size_t added = graph.supplied_by(Supplier::machine).size();
  std::string verdict = repair.is_changed ? "It can be repaired" : "It needs no repair";
  if (!repair.is_changed && warnings > 0) verdict = "A repair would change nothing";
  if (added > 0) verdict += ", by adding " + count_of(added, "DLL");
  if (errors > 0) verdict = "It cannot be repaired: " + count_of(errors, "error");
  page.add(verdict, errors > 0 ? Style::red : Style::green)
      .line(warnings > 0 ? "; " + count_of(warnings, "warning") : "");
}

void print_plan(Page& page, const Repair& repair, int verbosity) {
  constexpr std::ptrdiff_t kLongestTree = 40;
  const Graph& graph = repair.shown_graph();
  if (repair.search) print_added(page, repair, *repair.search, verbosity);
  if (verbosity > 0) print_licenses(page, repair.notes.licenses);
  print_moved(page, repair);
  if (verbosity >= 0 && !graph.reached().empty()) {
    Page tree(false);
    print_tree(tree, graph, false);
    const auto lines = std::ranges::count(tree.text(), '\n');
    page.line().line("Dependencies", Style::bold);
    if (verbosity > 0 || lines <= kLongestTree) {
      print_tree(page, graph, verbosity > 0);
    } else {
      page.line(fmt::format("  {} lines; -v prints them", lines), Style::dim);
    }
  }
  if (verbosity >= 0) print_assumed(page, graph, verbosity > 0);
  if (verbosity <= 0 || !repair.search) return;
  page.line().line("Search order", Style::bold);
  for (const SearchFolder& folder : repair.search->locations->folders) {
    page.add(fmt::format("  {} ({}", to_text(folder.path), folder.label));
    for (const Release& release : folder.releases) page.add(", " + release.text());
    page.line(")");
  }
}

void print_why(Page& page, const Search& search, NodeId id, int verbosity) {
  constexpr std::size_t kMostChains = 10;
  const Graph& graph = search.graph;
  const Node& node = graph.nodes[id];
  page.add(node.name, Style::bold).add(": ").line(look_of(node).words, look_of(node).style);
  const auto paths = graph.paths_from_roots(id);
  const std::size_t shown = verbosity > 0 ? paths.size() : std::min(paths.size(), kMostChains);
  page.line("  needed by");
  for (const NodeIds& path : std::span(paths).first(shown)) {
    page.add("    ").add(graph.nodes[path.front()].label());
    const std::size_t first = path.size() - std::min(path.size() - 1, kLongestChain);
    if (first > 1) page.add(" -> ...");
    for (std::size_t i = first; i < path.size(); ++i) {
      const EdgeKind kind =
          std::ranges::find(graph.nodes[path[i - 1]].needs, path[i], &Edge::to)->kind;
      page.add(" -> ").add(graph.nodes[path[i]].name);
      if (kind != EdgeKind::import) page.add(fmt::format(" ({})", words_for(kind)), Style::dim);
    }
    if (path.size() == 1)
      page.add(node.is_included ? " (`--include` names it)" : " (the package loads it)",
               Style::dim);
    page.line();
  }
  if (shown < paths.size())
    page.line(fmt::format("    and {} more; -v lists all", paths.size() - shown));
  if (!search.choice_of(node).candidates.empty()) page.line("  candidates");
  for (const Candidate& candidate : search.choice_of(node).candidates) {
    const bool chosen = &candidate == search.choice_of(node).chosen();
    page.add("    ").add(chosen ? "chosen      " : "passed over ",
                         chosen ? Style::green : Style::dim);
    page.line(fmt::format("{} ({}): {}", to_text(candidate.path), candidate.folder->label,
                          candidate.verdict.reason));
  }
}

std::string to_dot(const Graph& graph, bool verbose) {
  const std::map<EdgeKind, std::string_view> lines = {{EdgeKind::import, "solid"},
                                                      {EdgeKind::delay, "dashed"},
                                                      {EdgeKind::forwarder, "bold"},
                                                      {EdgeKind::opened, "dotted"},
                                                      {EdgeKind::observed, "dotted"}};
  const std::span<const Node> nodes = graph.reached();
  std::string dot = fmt::format(
      "digraph {} {{\n  rankdir=LR;\n  node [shape=box, style=filled, fontname=Helvetica];\n"
      "  edge [fontname=Helvetica, fontsize=10];\n",
      dot_string(file_name(graph.project->path)));
  const auto is_shown = [&](NodeId id) { return verbose || !nodes[id].is_always_there(); };
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (!is_shown(id)) continue;
    dot += fmt::format("  n{} [label={}, fillcolor=\"{}\", tooltip=\"{}\"];\n", id,
                       dot_string(nodes[id].label()), look_of(nodes[id]).fill,
                       look_of(nodes[id]).name);
    for (const Edge& edge : nodes[id].needs) {
      if (!is_shown(edge.to)) continue;
      dot +=
          fmt::format("  n{} -> n{} [style={}, label=\"{}\"];\n", id, edge.to, lines.at(edge.kind),
                      edge.kind == EdgeKind::import ? "" : words_for(edge.kind));
    }
  }
  return dot + "}\n";
}

}  // namespace wheelrepair
