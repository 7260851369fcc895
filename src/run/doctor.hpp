// For the machine where an import fails: loads a package's DLLs, and looks for rival copies.
#pragma once

#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "base/progress.hpp"
#include "check/findings.hpp"
#include "locate/locations.hpp"
#include "run/host.hpp"

namespace wheelrepair {

struct LoadAttempt {
  std::string member;
  bool loaded = false;
  /// Each direct dependency, and the file that Windows really took.
  std::vector<std::pair<std::string, Path>> dependencies;
};

struct Diagnosis {
  Needs needs;
  Host host;
  std::vector<LoadAttempt> attempts;  ///< Leaves first, up to the first that failed.
  Diagnostics findings;
};

/// Runs the package's DLLs, each in a child process with this time limit. A wheel is installed in a
/// temporary folder for that.
Diagnosis diagnose(const Graph& graph, const SearchSettings& search, const GpuSettings& gpus,
                   std::chrono::milliseconds time_limit, const Workers& workers);

/// Why the graph's package would fail with that copy of a node's DLL in its process.
std::optional<std::string> harm_of_copy(const Graph& graph, NodeId id, const BinaryFile& copy);
void check_rival_copies(const Graph& graph, const SearchSettings& search, Diagnostics& findings);
/// What to do about another DLL of this file's name: `advice`, and renaming where that can help.
std::string rival_hint(const Graph& graph, const BinaryFile& file, std::string_view advice);

}  // namespace wheelrepair
