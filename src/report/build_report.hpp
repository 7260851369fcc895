// What `check --gpu` says before a build.
#pragma once

#include "prebuild/build_tools.hpp"
#include "report/json.hpp"
#include "report/page.hpp"

namespace wheelrepair {

void print_build_tools(Page& page, const BuildTools& build);
/// Lines to paste, for each of Windows' two shells.
void print_build_variables(Page& page, const BuildTools& build);
void set_build_tools(JsonReport& report, const BuildTools& build);

}  // namespace wheelrepair
