// An installed package, judged for the environment that it is in and not for a clean machine.
#pragma once

#include "check/judge.hpp"
#include "locate/python_environment.hpp"
#include "run/doctor.hpp"

namespace wheelrepair {

struct InstalledPackage {
  std::string name;
  std::string version;
  std::optional<Graph> graph;  ///< Unset if it could not be read.
  Needs needs;
  Diagnostics findings;
  std::vector<LoadAttempt> attempts;

  std::set<Path> found_in;   ///< The folders of the DLLs that it takes from outside any package.
  std::set<NodeId> lacking;  ///< What is nowhere.

  /// Whether it is torch, or another that the catalog knows to keep its DLLs in one folder.
  [[nodiscard]] bool is_framework() const;
  [[nodiscard]] bool has_gpu_code() const { return !needs.gpus.cards.empty(); }
  /// Else it only holds DLLs for others, as NVIDIA's and Intel's projects do.
  [[nodiscard]] bool is_imported() const;
  /// Null unless it has an error or a warning. The findings must be sorted.
  [[nodiscard]] const Diagnostic* worst() const {
    return findings.empty() || findings[0].severity() == Severity::note ? nullptr : findings.data();
  }
};

/// Where a DLL that no package has may be.
struct Outside {
  Outside(const Catalog& catalog, const PythonEnvironment& environment,
          const SearchSettings& search);

  const PythonEnvironment& environment;
  Locations searched;  ///< By Python: its own folders, conda's, and Windows'.
  Locations others;    ///< Toolkits and PATH, which a package has to ask for.
  bool knows_windows = false;
};

/// Turns what the judge has found into what holds here. What only a builder can act on is a note.
void weigh_for_environment(const Site& site, const Outside& outside, InstalledPackage& package);
/// Gives a finding to each package whose DLL breaks another in one process. torch must come first.
void find_conflicts(const Outside& outside, std::vector<InstalledPackage>& packages);
/// Loads its binaries in a child process, unless reading has shown that they cannot load.
void load_package(const PythonEnvironment& environment, std::chrono::milliseconds time_limit,
                  InstalledPackage& package);

/// Where the file is on this machine.
Path path_on_disk(const Project& project, const BinaryFile& file);
/// Whether the package as a whole is of no use unless that node loads.
bool is_essential(const Graph& graph, NodeId id);

}  // namespace wheelrepair
