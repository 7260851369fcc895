#pragma once

#include "apply/transaction.hpp"
#include "site/project.hpp"

namespace wheelrepair {

/// Stages the `changed` members of a prepared project, and the removal of those that only `input`
/// has. Nothing in the site changes until the result is committed.
void stage_folder(const Project& input, const Project& project,
                  const std::vector<const Member*>& changed, const Workers& workers,
                  Transaction& transaction);

/// Finishes or undoes what killed repairs left of a folder's project. True if that changed it.
bool recover_project(const Path& folder, Diagnostics& findings);

}  // namespace wheelrepair
