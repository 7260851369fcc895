// The Python that runs the wheels, and the projects that are installed in it.
#pragma once

#include <set>

#include "run/watch.hpp"
#include "site/project.hpp"

namespace wheelrepair {

struct Interpreter {
  Path program;
  std::string version;  ///< "3.11.9"
  Tags tags;            ///< Its own, such as cp311-cp311-win_amd64.
  Path prefix;
  Path base_prefix;         ///< Differs in a virtual environment.
  std::vector<Path> sites;  ///< sys.path

  [[nodiscard]] bool is_conda() const { return is_folder(base_prefix / "conda-meta"); }
  [[nodiscard]] bool takes(const Tags& wheel) const;
  /// Whether the file lies in its installation or its environment.
  [[nodiscard]] bool holds(const Path& file) const;
};

/// `named`, else the first on the environment's PATH that takes all the wheels. Each is asked about
/// itself with the variables of `clean`. Throws Error if there is none.
Interpreter find_interpreter(const std::optional<Path>& named,
                             const std::vector<const Project*>& wheels,
                             const Environment& environment, const Environment& clean);

/// The files but Python sources that RECORD lists for each requirement, and for what that requires
/// in turn, by their true paths in lower case. The `replaced` projects are passed over.
std::set<std::string> files_of_requirements(const Interpreter& python,
                                            std::vector<Requirement> requirements,
                                            const Strings& replaced);

}  // namespace wheelrepair
