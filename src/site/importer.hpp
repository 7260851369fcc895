// The origins of the files that delvewheel or wheelrepair 0.3 and before added. Those left no
// manifest of them, so this is the one place that has to guess.
#pragma once

#include "site/project.hpp"

namespace wheelrepair {

void import_origins(Project& project);

/// Does nothing if there is no such member.
void set_origin(Project& project, std::string_view member, Origin origin);

}  // namespace wheelrepair
