#pragma once

#include "api/environment.hpp"
#include "report/json.hpp"
#include "report/page.hpp"

namespace wheelrepair {

/// One screen, unless `verbosity` is above 0.
void print_environment(Page& page, const Catalog& catalog, const EnvironmentDiagnosis& diagnosis,
                       const Environment& variables, int verbosity);
void set_environment(JsonReport& report, const EnvironmentDiagnosis& diagnosis);

}  // namespace wheelrepair
