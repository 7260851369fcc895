// The targets, judged as they are.
#pragma once

#include "api/scan.hpp"
#include "check/judge.hpp"

namespace wheelrepair {

struct Checked : Target {
  std::optional<Judgement> judgement;  ///< Unset if there is an error.

  /// Throws that error.
  [[nodiscard]] const Judgement& judged() const;
};

/// If `depth` verifies, RECORD and the signatures are judged too.
std::vector<Checked> check_targets(const std::vector<Path>& paths, const Settings& settings,
                                   const ScanDepth& depth);
inline ScanDepth whole_check() {
  return {.verify = true, .signatures = true, .mentions = true};
}

/// The patterns that match no DLL of the graph.
Diagnostics check_patterns(const Graph& graph, std::string_view option, const Strings& patterns);
/// An option that matches something in any target is used, so only the last reports it. Give the
/// findings of those that options apply to.
void settle_unused_options(const std::vector<Diagnostics*>& all);

}  // namespace wheelrepair
