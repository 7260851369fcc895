// Reports for people. Their wording is not an interface; report/json.hpp is.
#pragma once

#include <string>
#include <vector>

#include "api/plan.hpp"
#include "report/page.hpp"

namespace wheelrepair {

std::string_view to_string(Severity severity);

void print_error(Page& page, const Error& error);
/// `target` is the name of the wheel or folder. Unless `verbosity` is above 0, findings of one kind
/// share a line and a hint, and only errors have their chains and details.
void print_findings(Page& page, const Diagnostics& findings, const std::string& target,
                    int verbosity);
/// "2 errors, 1 warning", or `if_none`.
void print_verdict(Page& page, const Diagnostics& findings, const std::string& target,
                   std::string_view if_none);

/// Whether it can be repaired.
void print_answer(Page& page, const Repair& repair);
/// `verbosity` is below 0 for -q and above it for -v.
void print_plan(Page& page, const Repair& repair, int verbosity);
void print_why(Page& page, const Search& search, NodeId id, int verbosity);
void print_licenses(Page& page, const std::map<std::string, Path>& licenses);
void print_summary(Page& page, const RepairResult& result, const Path& target, int verbosity);

/// In Graphviz's language, coloured by origin. Windows' own DLLs appear only if `verbose`.
std::string to_dot(const Graph& graph, bool verbose);

/// How an origin is shown.
struct OriginLook {
  std::string_view name;  ///< In JSON.
  std::string words;
  Style style;
  std::string_view fill;  ///< In DOT.
};

OriginLook look_of(const Node& node);

}  // namespace wheelrepair
