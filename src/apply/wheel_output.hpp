#pragma once

#include <vector>

#include "plan/plan.hpp"

namespace wheelrepair {

/// Writes the repaired wheel to `output`, whole or not at all. False if it is an exact copy.
bool write_wheel(const Analysis& analysis, const Options& options, const Path& output,
                 std::vector<Finding>& findings);

}  // namespace wheelrepair
