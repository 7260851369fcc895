// Programs that would not find a DLL. They get nothing from Python, so only their own folders
// count.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

class ProgramCheck {
 public:
  explicit ProgramCheck(const Analysis& analysis) : analysis_(analysis), graph_(analysis.graph) {
    for (const BinaryFile* file : analysis.inventory.site_binaries)
      copies_[installed_path(file->label)] = graph_.node_of_file.at(file);
    for (const Output& output : analysis.plan.outputs) {
      for (const Write& write : output.writes) {
        if (const NodeId* const id = std::get_if<NodeId>(&write.from))
          copies_[installed_path(write.member)] = *id;
      }
    }
  }

  /// What is wrong with the first DLL that it would not find, as in "needs a.dll beside it".
  std::optional<std::string> lack_of(NodeId program) {
    const std::string_view folder = site_folder(graph_.nodes[program].label());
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
      const std::string path =
          in_folder(folder, analysis_.plan.decisions[next.importer].edits.renamed(next.dll));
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
    const bool is_cleared = analysis_.plan.decisions[import.importer].edits.clear_load_flags;
    const std::uint16_t flags =
        is_cleared ? 0 : graph_.nodes[import.importer].binary()->DependentLoadFlags;
    return analysis_.plan.loader
        .obstacle({.kind = import.kind,
                   .importer = path,
                   .dll = path,
                   .load_flags = flags,
                   .in_program = true})
        .has_value();
  }

  [[nodiscard]] bool is_on_every_machine(const std::string& dll, Arch arch) const {
    const Family* const family = analysis_.catalog->family_of(dll, arch);
    if (family != nullptr && (family->role == Role::system || family->role == Role::api_set ||
                              family->role == Role::driver))
      return true;
    return matches_any(analysis_.closure.exclude, dll) ||
           has(analysis_.catalog->unconfirmed_windows_dlls, lower(dll));
  }

  const Analysis& analysis_;
  const Graph& graph_;
  std::map<MemberPath, NodeId> copies_;              ///< The output's binaries.
  std::map<MemberPath, std::set<NodeId>> loadable_;  ///< By folder.
};

Diagnostic stuck_programs(Code code, const Strings& programs, Strings reasons, std::string hint) {
  constexpr std::size_t kMostReasons = 20;
  reasons.resize(std::min(reasons.size(), kMostReasons));
  return {code,
          programs.front(),
          fmt::format("{} cannot start, since a program gets nothing from Python's DLL folders",
                      abridge(programs)),
          std::move(hint),
          {programs.front()},
          std::move(reasons)};
}

}  // namespace

Diagnostics check_programs(const Analysis& analysis) {
  Diagnostics findings;
  const Graph& graph = analysis.graph;
  ProgramCheck check(analysis);
  std::array<Strings, 2> programs;  // Those that matter, and dead weight.
  std::array<Strings, 2> reasons;
  bool is_oversized = false;
  for (const auto& [member, file] : analysis.inventory.binaries) {
    // Every Windows runs x86 programs too. One that Python imports is a library to it.
    if (file.kind != BinaryFile::Kind::program ||
        (!file.runs_on(analysis.inventory.arch) && !file.runs_on(Arch::x86)))
      continue;
    const NodeId id = graph.node_of_file.at(&file);
    const auto lack = graph.nodes[id].in_python ? std::nullopt : check.lack_of(id);
    if (!lack) continue;
    const std::size_t group = analysis.is_dead_weight(file.label) ? 1 : 0;
    programs.at(group).push_back(file.label);
    std::string& reason = reasons.at(group).emplace_back(file.label + ' ' + *lack);
    if (analysis.plan.oversized_programs.contains(id)) {
      reason += fmt::format(", and its own copies would add {}, more than 50 MB",
                            format_size(analysis.plan.oversized_programs.at(id)));
      is_oversized |= group == 0;
    }
  }
  if (!programs[0].empty()) {
    const bool was_tried = analysis.searched && analysis.closure.analyze_existing_exes;
    findings.push_back(
        stuck_programs(codes::program_cannot_start, programs[0], reasons[0],
                       was_tried ? "put the folders of those DLLs on PATH when you start it"
                                 : "repair with `--analyze-existing-exes` to put its DLLs beside "
                                   "it, or put their folders on PATH when you start it"));
    if (is_oversized) findings.back().message += "; its own copies would add more than 50 MB";
  }
  if (programs[1].empty()) return findings;
  findings.push_back(
      stuck_programs(codes::program_cannot_start.as(Severity::note), programs[1], {},
                     "these only build or test the package; `--slim` leaves them out of a wheel"));
  return findings;
}

}  // namespace wheelrepair
