// From the words on the command line to the wheels and folders that they name.
#pragma once

#include <vector>

#include "base/file.hpp"
#include "cli/arguments.hpp"

namespace wheelrepair {

/// A pattern that matches nothing stays, to be reported in its turn.
std::vector<Path> expand_targets(const Strings& words);
/// Throws Error if nothing is there.
void require_target(const Path& target, const Arguments& arguments);

}  // namespace wheelrepair
