// The one driver of `repair`, for the command line and the library. It plans every target, judges
// all, and only then writes. If one cannot be repaired, none is written.
#pragma once

#include "api/plan.hpp"

namespace wheelrepair {

/// What `--drop`, `--slim` and `--require` kept out of the wheel.
struct Savings {
  Strings dropped;
  std::uint64_t packed_bytes = 0;       ///< Of those.
  std::map<std::string, Strings> left;  ///< DLLs, by the project that they are left to.
};

/// It holds no file open.
struct Repaired {
  Path target;
  std::optional<Error> error;
  bool is_refused = false;  ///< For its own findings.
  RepairResult result;      ///< Without its findings.
  Diagnostics findings;
  std::vector<ObservedDll> observed;
  Needs needs;
  Savings savings;
  std::map<std::string, Path> licenses;  ///< As in Notes.
};

/// In the order of the targets. If some are refused at sight, only those are in the result.
std::vector<Repaired> repair_targets(const std::vector<Path>& targets, const Settings& settings);

}  // namespace wheelrepair
