// `--max-size`: parts a repaired project into a main wheel and its companions. Every member is
// packed by then, so the sizes are known and not estimated.
#pragma once

#include "plan/plan.hpp"

namespace wheelrepair {

struct SizeLimit {
  std::uint64_t bytes = 0;  ///< Every output stays below it.
  int compression_level = 0;
  /// Gives every member its hash and its packed size, and the project its RECORD.
  std::function<ProjectPtr(const ProjectPtr&)> pack;
};

/// The main wheel is the last, and the only one if it fits. Throws Error, naming a file, if the
/// limit cannot be met.
std::vector<ProjectPtr> split(Planner& planner, const ProjectPtr& project, const SizeLimit& limit);

}  // namespace wheelrepair
