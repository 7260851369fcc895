// What running a wheel's code showed, as text and JSON.
#pragma once

#include "report/json.hpp"
#include "report/page.hpp"
#include "run/doctor.hpp"
#include "run/runner.hpp"

namespace wheelrepair {

/// The answer in one line, and then the machine in another.
void print_diagnosis(Page& page, const Diagnosis& diagnosis);
/// Its Windows, cards, driver and processor, as far as they are known.
Strings describe_host(const Catalog& catalog, const Host& host);
void print_host(Page& page, const Catalog& catalog, const Host& host);
void set_machine(JsonReport& report, const Diagnosis& diagnosis);
void print_attempts(Page& page, const Catalog& catalog, const std::vector<LoadAttempt>& attempts,
                    int verbosity);
void print_observed(Page& page, const std::vector<ObservedDll>& observed);
/// The script's output, each load, and what was never loaded.
void print_trial(Page& page, const Trial& trial);
void print_trial_verdict(Page& page, const Trial& trial, const Diagnostics& findings,
                         const std::string& target);

void set_trial(JsonReport& report, const std::vector<Path>& wheels, const Trial& trial);
void set_attempts(JsonReport& report, const std::vector<LoadAttempt>& attempts);
void set_observed(JsonReport& report, const std::vector<ObservedDll>& observed);

}  // namespace wheelrepair
