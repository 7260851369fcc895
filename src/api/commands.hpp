// The public functions, with the detail that the command line also reports on.
#pragma once

#include "api/analyse.hpp"
#include "check/gpu.hpp"

namespace wheelrepair {

/// Throws Error if `repair` would refuse the target at sight. Writes nothing.
void validate_target(const Path& target, const Settings& settings);

/// What `--drop`, `--slim` and `--require` kept out of the wheel.
struct Savings {
  Strings dropped;
  std::uint64_t packed_bytes = 0;       ///< Of those.
  std::map<std::string, Strings> lent;  ///< DLLs, by the project that they are left to.
};

struct Repaired {
  RepairResult result;  ///< Without its findings.
  Diagnostics findings;
  std::vector<ObservedDll> observed;
  Needs needs;
  Savings savings;
  std::map<std::string, Path> licenses;  ///< As in the Plan.
};

Repaired repair_target(const Path& target, const Settings& settings);

struct SplitPart {
  std::string name;
  std::uint64_t size = 0;
  Strings dlls;  ///< Of a companion.
};

/// The wheels that `--max-size` would give, the main one last. Packed sizes decide, so they are
/// written to a temporary folder. Throws Error if the limit cannot be met.
std::vector<SplitPart> preview_split(const Path& wheel, const Settings& settings);

struct Checked : Assessment {
  std::unique_ptr<const Analysis> analysis;
};

Checked check_target(const Path& target, const Settings& settings);

}  // namespace wheelrepair
