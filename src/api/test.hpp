#pragma once

#include "api/settings.hpp"
#include "run/runner.hpp"

namespace wheelrepair {

struct Tested {
  Trial trial;
  Diagnostics findings;
};

/// Installs the wheels together, and runs their code with nothing of this machine's to help it.
Tested test_wheels(const std::vector<Path>& wheels, const Settings& settings);

}  // namespace wheelrepair
