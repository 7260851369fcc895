// The two runs of `repair --observe`.
#pragma once

#include "api/plan.hpp"

namespace wheelrepair {

/// The other targets that the project requires, as the Site has them.
std::vector<ProjectPtr> required_targets(const Site& site, const Project& project);

/// Runs the unrepaired target with the DLLs that it lacks where they are installed. Returns the
/// further DLLs that it loaded from search folders. An error in `findings` stops the repair.
std::vector<ObservedDll> observe(const Site& site, const Repair& repair, const Search& search,
                                 const Settings& settings, Diagnostics& findings);

struct WrittenWheel {
  Path file;         ///< A temporary one, which is still open for writing.
  std::string name;  ///< What it is going to be called.
};

/// Runs `test` on the outputs together. An error in `findings` keeps them from appearing.
void prove(const std::vector<WrittenWheel>& wheels, const Settings& settings,
           Diagnostics& findings);

}  // namespace wheelrepair
