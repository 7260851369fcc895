// Programs that would not find a DLL. They get nothing from Python, so only their own folders
// count.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

class ProgramCheck {
 public:
  explicit ProgramCheck(const Graph& graph) : graph_(graph) {
    for (const BinaryFile* file : graph.project->binaries)
      copies_[installed_path(file->path)] = graph_.node_of_file.at(file);
  }

  /// What is wrong with the first DLL that it would not find, as in "needs a.dll beside it".
  std::optional<std::string> lack_of(NodeId program) {
    const std::string_view folder = site_folder(graph_.nodes[program].path());
    const Arch arch = graph_.nodes[program].binary()->arch;
    std::set<NodeId>& loadable = loadable_[folder];
    std::set<NodeId> seen;
    std::set<const pe::Forwarder*> followed;
    std::vector<Import> open;
    const auto load = [&](NodeId id) {
      if (loadable.contains(id) || !seen.insert(id).second) return;
      for (const Edge& edge : graph_.nodes[id].needs) {
        if (edge.kind == EdgeKind::import || edge.kind == EdgeKind::delay)
          open.push_back({id, edge.kind, edge.link->dll, edge.link->symbols});
      }
    };
    load(program);
    for (std::size_t i = 0; i < open.size(); ++i) {
      const Import next = std::move(open[i]);
      const std::string path = in_folder(folder, next.dll);
      const auto copy = copies_.find(path);
      if (copy == copies_.end() || !graph_.nodes[copy->second].file()->runs_on(arch)) {
        if (is_on_every_machine(next.dll, arch)) continue;
        return fmt::format("needs {} beside it{}", next.dll,
                           next.kind == EdgeKind::delay ? " once it calls into it" : "");
      }
      if (is_hidden(next, path))
        return fmt::format(
            "does not look for {} beside it, because of the DependentLoadFlags of {}", next.dll,
            graph_.nodes[next.importer].name);
      load(copy->second);
      for (const std::string& symbol : next.symbols) {
        const pe::Forwarder* const to =
            graph_.nodes[copy->second].binary()->exports.forwarder(symbol);
        if (to != nullptr && followed.insert(to).second)
          open.push_back({copy->second, EdgeKind::forwarder, to->dll(), {to->symbol}});
      }
    }
    loadable.merge(seen);
    return std::nullopt;
  }

 private:
  struct Import {
    NodeId importer = 0;
    EdgeKind kind = EdgeKind::import;
    std::string dll;
    Strings symbols;
  };

  [[nodiscard]] bool is_hidden(const Import& import, const std::string& path) const {
    const std::uint16_t flags = graph_.nodes[import.importer].binary()->DependentLoadFlags;
    return graph_.loader
        .obstacle({.kind = import.kind,
                   .importer = path,
                   .dll = path,
                   .load_flags = flags,
                   .in_program = true})
        .has_value();
  }

  [[nodiscard]] bool is_on_every_machine(const std::string& dll, Arch arch) const {
    const Family* const family = graph_.catalog->family_of(dll, arch);
    if (family != nullptr && (family->role == Role::system || family->role == Role::api_set ||
                              family->role == Role::driver))
      return true;
    return matches_any(graph_.project->manifest.excluded, dll) ||
           has(graph_.catalog->unconfirmed_windows_dlls, lower(dll));
  }

  const Graph& graph_;
  std::map<MemberPath, NodeId> copies_;              ///< The project's binaries.
  std::map<MemberPath, std::set<NodeId>> loadable_;  ///< By folder.
};

Diagnostic stuck_programs(Code code, const Strings& programs, Strings reasons, std::string hint) {
  constexpr std::size_t kMostReasons = 20;
  reasons.resize(std::min(reasons.size(), kMostReasons));
  const std::string example = reasons.empty() ? "" : ": " + reasons.front();
  return {
      code,
      programs.front(),
      fmt::format("{} cannot start, since a program gets nothing from Python's DLL folders{}",
                  abridge(programs),
                  programs.size() == 1 ? replace_all(example, programs.front(), "it") : example),
      std::move(hint),
      {programs.front()},
      std::move(reasons)};
}

}  // namespace

Diagnostics check_programs(const Graph& graph) {
  Diagnostics findings;
  ProgramCheck check(graph);
  std::array<Strings, 2> programs;  // Those that matter, and dead weight.
  std::array<Strings, 2> reasons;
  for (const BinaryFile* program : graph.project->binaries_in_order()) {
    const BinaryFile& file = *program;
    // Every Windows runs x86 programs too. One that Python imports is a library to it.
    if (file.kind != BinaryFile::Kind::program ||
        (!file.runs_on(graph.project->arch) && !file.runs_on(Arch::x86)))
      continue;
    const NodeId id = graph.node_of_file.at(&file);
    const auto lack = graph.nodes[id].in_python ? std::nullopt : check.lack_of(id);
    if (!lack) continue;
    const std::size_t group = graph.is_dead_weight(file.path) ? 1 : 0;
    programs.at(group).push_back(file.label);
    reasons.at(group).push_back(file.label + ' ' + *lack);
  }
  if (!programs[0].empty()) {
    const bool was_tried = graph.project->manifest.analyses_programs;
    findings.push_back(
        stuck_programs(codes::program_cannot_start, programs[0], reasons[0],
                       was_tried ? "put the folders of those DLLs on PATH when you start it"
                                 : "repair with `--analyze-existing-exes` to put its DLLs beside "
                                   "it, or put their folders on PATH when you start it"));
  }
  if (programs[1].empty()) return findings;
  findings.push_back(
      stuck_programs(codes::program_cannot_start.as(Severity::note), programs[1], {},
                     "these only build or test the package; `--slim` leaves them out of a wheel"));
  return findings;
}

}  // namespace wheelrepair
