// Who has a DLL that a project lacks. In this order:
//
//   1. whoever has it by its name: Windows, Python, the driver, the user, or the project that owns
//   it
//   2. a project that `--require` names
//   3. a dependency that has a copy which will do
//   4. this machine, for a walk that searches
//   5. a dependency that has any copy, so that a finding can say what is wrong with that
#pragma once

#include "graph/members.hpp"
#include "graph/walk.hpp"

namespace wheelrepair {

class Suppliers {
 public:
  Suppliers(const Graph& graph, const Members& members, Finder& finder, KnownDemands& demands)
      : graph_(graph), members_(members), finder_(finder), demands_(demands) {}

  /// `by_name` is from `Graph::supplier_of`.
  Node make_node(const std::string& name, std::optional<Supplier> by_name, bool is_included,
                 std::string_view importer_folder);
  /// Step 4 alone.
  void search(Node& node);

 private:
  const Demands& demands_on(const Node& node);
  bool needs_foreign_build(const Node& node);
  bool will_do(const Dependency& holder, const Node& node);
  [[nodiscard]] bool may_be_at_hand(const std::string& name) const;
  void leave_to_required(Node& node, const Dependency& required);

  const Graph& graph_;
  const Members& members_;
  Finder& finder_;
  KnownDemands& demands_;
};

void leave_to(Node& node, const Dependency& dependency);

}  // namespace wheelrepair
