#pragma once

#include <vector>

#include "plan/plan.hpp"

namespace wheelrepair {

/// Repairs a package folder in place, all or nothing. False if it needs nothing.
bool write_folder(const Analysis& analysis, const Options& options, std::vector<Finding>& findings);

/// Finishes or discards what a killed repair of this folder left. True if it finished one.
bool recover_folder(const Path& package);

}  // namespace wheelrepair
