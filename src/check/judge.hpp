// What stands between a project of a Site and a machine with only Python and a GPU driver. It knows
// no command: `check` judges what was scanned, and `repair` and `show` what was planned.
#pragma once

#include "base/diagnostic.hpp"
#include "check/needs.hpp"

namespace wheelrepair {

struct Judgement {
  Graph graph;
  Needs needs;
  Diagnostics findings;  ///< Errors come first.
};

/// All that takes no further pass over the data.
Judgement judge(const Site& site, const ProjectPtr& project, const MachineSettings& machine);

/// Windows reuses a loaded DLL by name, so projects that install together must agree on what a name
/// stands for. Each judgement gains the names on which it differs from one before it.
void judge_namesakes(const std::vector<Judgement*>& judgements);

/// Whether the stored bytes are what RECORD and the signatures say. Needs a verified project.
Diagnostics check_integrity(const Graph& graph, unsigned jobs);

}  // namespace wheelrepair
