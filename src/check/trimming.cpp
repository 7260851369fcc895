// What `--drop`, `--slim` and `--require` would break, and where they have no effect.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

/// Only the whole graph shows what an added DLL imports, or a family opens by name.
void check_dropped_binaries(const Analysis& analysis, Diagnostics& findings) {
  const Graph& graph = analysis.graph;
  for (NodeId id = 0; id < graph.reached().size(); ++id) {
    const Node& node = graph.nodes[id];
    const auto dropped = analysis.trimmed.binaries.find(node.name);
    if (dropped == analysis.trimmed.binaries.end() || !node.parent ||
        node.is(NotFound::only_named) ||
        (node.added() == nullptr && !std::holds_alternative<NotFound>(node.origin)))
      continue;
    findings.push_back(
        {codes::dropped_but_needed.error_if(!node.is(NotFound::sometimes_needed)), dropped->second,
         fmt::format("{} is to be dropped, but {}", dropped->second, graph.why_needed(id)),
         "narrow the pattern, or pass `--exclude` too if the target machine has it",
         graph.chain(id)});
  }
}

void check_require_options(const Analysis& analysis, Diagnostics& findings) {
  Strings known;
  for (const KnownProject& project : analysis.catalog->projects) known.push_back(project.name);
  for (const std::string& requirement : analysis.trim.requirements) {
    const std::string name = required_name(requirement);
    const KnownProject* const lender = analysis.catalog->project_named(name);
    const std::string option = "--require " + requirement;
    if (analysis.projects.find(name)->claims.empty()) {
      const auto meant = near_miss(name, known);
      findings.push_back(
          {codes::option_unused, option,
           fmt::format(
               "`{}` leaves it no DLL: the catalog lacks {}, and no copy with DLLs is installed",
               option, name),
           meant ? fmt::format("did you mean {}?", *meant)
                 : "install it in the active environment"});
      continue;
    }
    for (const Release& release : analysis.graph.built_with) {
      const std::string its = lender == nullptr ? "" : lender->release;
      if (!its.starts_with(release.toolkit->name + ' ') ||
          its == Release{release.toolkit, release.major}.text())
        continue;
      findings.push_back(
          {codes::mixed_cuda, option,
           fmt::format("{} is for {}, and the wheel was built with {}", name, its, release.text()),
           "`wheelrepair show --size` names the projects that fit"});
    }
  }
}

}  // namespace

Diagnostics check_trimming(const Analysis& analysis) {
  Diagnostics findings;
  append(findings, analysis.trimmed.findings);
  for (const std::string& pattern : analysis.trimmed.unused_patterns) {
    const std::string option = "--drop " + pattern;
    findings.push_back({codes::option_unused, option,
                        fmt::format("`--drop {}` matches no file that may be dropped", pattern),
                        "give a name, a folder, or a path from the top of the wheel"});
  }
  check_dropped_binaries(analysis, findings);
  check_require_options(analysis, findings);
  return findings;
}

}  // namespace wheelrepair
