// A main wheel and its companions, once it is settled which DLLs go where.
#pragma once

#include "plan/split.hpp"

namespace wheelrepair {

/// `snippet_files` are the Python files that run before the DLLs load. The main wheel is the last.
std::vector<ProjectPtr> make_companions(Planner& planner, const Project& whole,
                                        const std::vector<BinaryFiles>& parts,
                                        const Strings& snippet_files, const SizeLimit& limit);

}  // namespace wheelrepair
