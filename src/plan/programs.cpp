// A program gets nothing from Python's DLL folders, so all that it needs must lie beside it.
#include "plan/draft.hpp"

namespace wheelrepair {
namespace {

/// The bundled DLLs that it needs, with its own copies in place of Python's C runtime.
std::set<NodeId> dlls_of(const Graph& graph, NodeId program, bool with_neighbours) {
  std::set<NodeId> dlls;
  std::set<NodeId> runtimes;
  std::vector<NodeId> reached = graph.leaves_first({program});
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const Node& node = graph.nodes[reached[i]];
    if (node.copy_for_programs && runtimes.insert(*node.copy_for_programs).second)
      append(reached, graph.leaves_first({*node.copy_for_programs}));
    if (node.file() != nullptr && dlls.insert(reached[i]).second && with_neighbours)
      append(reached, graph.leaves_first(graph.neighbours_of(reached[i])));
  }
  dlls.erase(program);
  return dlls;
}

class ProgramPlanner {
 public:
  explicit ProgramPlanner(Draft& draft) : draft_(draft) {
    for (const BinaryFile* file : draft.analysis.inventory.site_binaries)
      present_.insert(installed_path(file->label));
  }

  void serve(NodeId program) {
    Copies copies = copies_for(program, true);
    if (copies.bytes > kMostBytesForProgram) copies = copies_for(program, false);
    if (copies.bytes > kMostBytesForProgram) {
      draft_.plan.oversized_programs[program] = copies.bytes;
      return;
    }
    for (const Write& copy : copies.writes) {
      if (draft_.analysis.inventory.is_taken(copy.member)) continue;
      present_.insert(installed_path(copy.member));
      const NodeId id = std::get<NodeId>(copy.from);
      if (moves(id)) {
        placed_.insert(id);
        decisions_[id].member = copy.member;
      } else {
        draft_.writes.push_back(copy);
      }
    }
  }

 private:
  struct Copies {
    std::vector<Write> writes;
    std::uint64_t bytes = 0;  ///< That they add to the wheel.
  };

  /// What only programs need is needed nowhere else, so the first of them gets the file itself.
  [[nodiscard]] bool moves(NodeId id) const {
    return !graph_.nodes[id].in_wheel() && !graph_.nodes[id].in_python && !placed_.contains(id);
  }

  [[nodiscard]] Copies copies_for(NodeId program, bool with_neighbours) const {
    Copies copies;
    for (const NodeId id : dlls_of(graph_, program, with_neighbours)) {
      const std::string& member = decisions_[id].member;
      const std::string copy = in_folder(folder_of(decisions_[program].member), name_of(member));
      const Load load{.importer = copy, .dll = member, .in_program = true};
      if (present_.contains(installed_path(copy)) || !draft_.plan.loader.obstacle(load) ||
          iequals(installed_path(copy), installed_path(member)))
        continue;
      copies.writes.push_back({copy, id});
      if (!moves(id)) copies.bytes += graph_.nodes[id].file()->size;
    }
    return copies;
  }

  Draft& draft_;
  const Graph& graph_ = draft_.analysis.graph;
  std::vector<Decision>& decisions_ = draft_.plan.decisions;
  std::set<MemberPath> present_;
  std::set<NodeId> placed_;
};

}  // namespace

void plan_programs(Draft& draft) {
  ProgramPlanner planner(draft);
  for (const NodeId program : draft.analysis.graph.programs()) planner.serve(program);
}

}  // namespace wheelrepair
