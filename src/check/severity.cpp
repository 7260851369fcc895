#include "check/severity.hpp"

#include "base/codes.hpp"

namespace wheelrepair {

Code unless_presumed(bool is_presumed, Code code) {
  return is_presumed ? code.as(std::min(code.severity, Severity::warning)) : code;
}

Code unless_presumed(const Graph& graph, NodeId id, Code code) {
  return unless_presumed(graph.nodes[id].is_presumed && !graph.nothing_loads, code);
}

void weigh_for_repair(const Project& project, Diagnostics& findings) {
  std::erase_if(findings, [&](const Diagnostic& finding) {
    return project.standing == Project::Standing::passed_on &&
           finding.severity() != Severity::error && !finding.code.is(codes::shadowed_dll) &&
           !finding.code.is(codes::unmet_requirement);
  });
}

}  // namespace wheelrepair
