// Binaries that are in the wheel, but that the loader would refuse or not find.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"
#include "graph/loads.hpp"
#include "site/own_code.hpp"

namespace wheelrepair {
namespace {

void check_formats(const Graph& graph, Diagnostics& findings) {
  const std::string_view arch = to_string(graph.project->arch);
  for (const NodeId id : graph.select(&Node::in_wheel)) {
    const BinaryFile& file = *graph.nodes[id].file();
    if (file.runs_on(graph.project->arch)) continue;
    const std::string way_out = findings.size() < kFewFindings ? or_drop(graph, id) : "";
    if (!file.binary) {
      findings.push_back(about_file(graph, id, unless_presumed(graph, id, codes::malformed_binary),
                                    fmt::format("{}: {}", file.label, file.defect),
                                    "build or copy that file again" + way_out));
    } else {
      findings.push_back(about_file(
          graph, id, unless_presumed(graph, id, codes::wrong_architecture),
          fmt::format("{} has the wrong architecture: it is {}, and the wheel is {} (error 193)",
                      file.label, to_string(file.binary->arch), arch),
          fmt::format("replace it with its {} build{}", arch, way_out)));
    }
  }
  for (const BinaryFile* file : graph.project->binaries) {
    // Under another name, it may be a sample that is damaged on purpose.
    if (file->binary || graph.reaches(*file) || !site_path(file->path) ||
        !matches_any({"*.dll", "*.exe"}, file->name))
      continue;
    findings.push_back(
        about_file(graph, *file, codes::malformed_binary.as(Severity::warning),
                   fmt::format("{}: {}", file->label, file->defect),
                   "nothing imports it; build it again if the package opens it by name"));
  }
}

std::string cause_of(const Blocked& blocked) {
  switch (blocked.obstacle.kind) {
    case Obstacle::Kind::other_folder:
      return "nothing registers its folder (error 126)";
    case Obstacle::Kind::load_flags:
      return "the importer's DependentLoadFlags hide its folder (error 126)";
    case Obstacle::Kind::opened_later:
      return fmt::format("it is a {} target, and nothing preloads it",
                         to_string(blocked.edge.kind));
    case Obstacle::Kind::plain_search:
      return blocked.obstacle.cause->place() +
             " opens that without searching its folder (error 126)";
    case Obstacle::Kind::late_snippet:
      return blocked.obstacle.cause->place() + " imports it before the snippet has run (error 126)";
    default:
      return "it is looked for only beside that file";
  }
}

Diagnostic unreachable(const Graph& graph, const Blocked& blocked, bool is_certain) {
  const Node& importer = graph.nodes[blocked.importer];
  const Node& dll = graph.nodes[blocked.edge.to];
  const bool is_late = blocked.obstacle.kind == Obstacle::Kind::late_snippet;
  const python::Action* const helper = blocked.obstacle.cause;
  const bool may_be_helped =
      helper != nullptr && !is_late && blocked.obstacle.kind != Obstacle::Kind::plain_search;
  Diagnostic finding{
      unless_presumed(graph, blocked.importer, codes::unreachable_dll.error_if(is_certain)),
      dll.path(),
      fmt::format("{} {} be reached from {}: {}", dll.path(), is_certain ? "cannot" : "may not",
                  &importer == &dll     ? dll.opened_by->place()
                  : importer.in_wheel() ? importer.path()
                                        : importer.name,
                  may_be_helped ? helper->place() + " may see to that, but is not sure to"
                                : cause_of(blocked)),
      is_late ? "put the `# delvewheel: patch` line above that import, or repair without "
                "`--custom-patch`"
              : "run `wheelrepair repair` on the wheel, or put the two files in one folder",
      graph.chain(blocked.importer)};
  if (&importer != &dll) finding.chain.push_back(dll.short_label());
  return finding;
}

/// A DLL that has no file is `missing-dll`.
void check_what_python_asks_for(const Graph& graph, Diagnostics& findings) {
  const Project& project = *graph.project;
  std::set<MemberPath> seen;
  for (const python::Action& action : project.code.actions) {
    if (!action.is_vital() || action.by_name || !seen.insert(action.path).second) continue;
    const Member* const member = project.find(action.path);
    if (action.kind == python::Action::Kind::opens && member != nullptr &&
        member->as_binary() == nullptr) {
      findings.push_back({codes::malformed_binary, member->path,
                          fmt::format("{} opens {}, which is no DLL", action.place(), member->path),
                          "build or copy that file again"});
    } else if (action.kind == python::Action::Kind::registers && is_unmet(project, action)) {
      findings.push_back({codes::missing_folder.error_if(graph.unseen_requirements.empty()),
                          action.path,
                          fmt::format("{} registers the folder {}, which the wheel lacks",
                                      action.place(), action.path),
                          "run `wheelrepair repair` on the wheel, which creates it"});
    }
  }
}

void check_reach(const Graph& graph, Diagnostics& findings) {
  const bool opens_dlls = graph.project->has_python_for_dlls();
  std::set<NodeId> reported;
  std::vector<Blocked> all = find_blocked(graph, graph.loader);
  std::ranges::stable_sort(all, {}, [](const Blocked& blocked) { return blocked.obstacle.effect; });
  for (const Blocked& blocked : all) {
    if (blocked.obstacle.effect == Obstacle::Effect::passes_by_luck ||
        reported.contains(blocked.edge.to))
      continue;
    const Node& importer = graph.nodes[blocked.importer];
    const Family* const family = graph.nodes[blocked.edge.to].family;
    const bool windows_has_one = family != nullptr && family->gives_way_to_copies;
    const bool certain = blocked.obstacle.effect == Obstacle::Effect::fails && !windows_has_one;
    // A package that opens its own DLLs is presumed to do so in an order that works.
    const bool is_library = graph.nodes[importer.top].is_a(BinaryFile::Kind::library);
    if (importer.is_presumed && is_library && (!certain || !opens_dlls)) continue;
    findings.push_back(unreachable(graph, blocked, certain));
    reported.insert(blocked.edge.to);
  }
}

/// One finding names them all, since one repair mends them all.
void check_choosers(const Graph& graph, Diagnostics& findings) {
  const python::Action* first = nullptr;
  NodeIds exposed;
  for (const NodeId id : graph.select(&Node::file)) {
    const Node& node = graph.nodes[id];
    if (node.family == nullptr || !node.in_python) continue;
    const python::Action* const chooser =
        graph.loader.chooser_before(installed_path(node.path()), node.family->chosen_by);
    if (chooser == nullptr) continue;
    if (first == nullptr) first = chooser;
    exposed.push_back(id);
  }
  if (first == nullptr) return;
  findings.push_back(
      about_file(graph, exposed.front(), codes::shadowed_dll,
                 fmt::format("{} imports `{}` before {} {} loaded, so a copy of the user's can win",
                             first->place(), first->path, abridge(graph.labels(exposed)),
                             exposed.size() == 1 ? "is" : "are"),
                 "run `wheelrepair repair` on the wheel; its snippet loads them first"));
}

void check_unreached(const Graph& graph, Diagnostics& findings) {
  if (graph.project->is_companion) return;  // Its main wheel has the rest.
  std::set<DllName> loaded;
  for (const NodeId id : graph.supplied_by(Supplier::wheel)) {
    const Node& node = graph.nodes[id];
    loaded.insert({node.name, node.file()->origin ? node.file()->origin->name : node.name});
  }
  for (const NodeId id : graph.unreached()) {
    const BinaryFile* const file = graph.nodes[id].file();
    const Family* const family = graph.nodes[id].family;
    if (family != nullptr && matches_any(family->used_if_imported, file->name)) continue;
    // A second copy of a DLL that is reached is never loaded.
    if (file->kind != BinaryFile::Kind::library || !file->runs_on(graph.project->arch) ||
        graph.is_dead_weight(file->path) || loaded.contains(file->name))
      continue;
    Strings unmet;
    for (const Edge& edge : graph.nodes[id].needs) {
      const Node& dll = graph.nodes[edge.to];
      if (dll.is(Supplier::nobody)) add_once(unmet, edge.link->dll);
    }
    if (unmet.empty()) continue;
    findings.push_back(
        about_file(graph, *file, codes::unanalysed_dll,
                   fmt::format("no module imports {}, and the wheel lacks what it needs: {}",
                               file->label, abridge(unmet)),
                   "if the package opens it by name, repair with `--analyze-existing`"));
  }
}

}  // namespace

Diagnostics check_loading(const Graph& graph) {
  Diagnostics findings;
  check_formats(graph, findings);
  check_reach(graph, findings);
  check_what_python_asks_for(graph, findings);
  check_choosers(graph, findings);
  check_unreached(graph, findings);
  return findings;
}

}  // namespace wheelrepair
