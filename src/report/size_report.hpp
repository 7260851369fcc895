#pragma once

#include "api/repair.hpp"
#include "api/size.hpp"
#include "report/json.hpp"
#include "report/page.hpp"

namespace wheelrepair {

void print_size(Page& page, const std::string& target, const SizeReport& report);
void set_size(JsonReport& json, const SizeReport& report);

void print_split(Page& page, const std::vector<SplitPart>& parts, int verbosity);
void set_split(JsonReport& json, const std::vector<SplitPart>& parts);

/// What a repair left out, and its companion wheels.
void print_savings(Page& page, const Repaired& repaired, int verbosity);
void set_savings(JsonReport& json, const Repaired& repaired);

}  // namespace wheelrepair
