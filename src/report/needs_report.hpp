// What a wheel needs of a machine, as text and JSON.
#pragma once

#include "check/needs.hpp"
#include "report/json.hpp"
#include "report/page.hpp"

namespace wheelrepair {

/// For a release page: the needs but for Windows itself, the GPU and other DLLs. No line has a name
/// from the wheel.
Strings further_requirements(const Needs& needs);

void print_needs(Page& page, const Needs& needs, int verbosity);
void set_needs(JsonReport& report, const Needs& needs);

}  // namespace wheelrepair
