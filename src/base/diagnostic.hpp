#pragma once

#include "base/code.hpp"
#include "base/text.hpp"

namespace wheelrepair {

/// A Finding, with the parts apart that a report lays out.
struct Diagnostic {
  Code code;
  std::string subject;
  std::string message;
  std::string hint;
  Strings chain;
  Strings details;
  std::optional<std::string> unusual_need;  ///< Of a missing DLL that is no plain import.
  Strings places_searched;
  /// The nodes of the judged graph that nobody has, or that lack a folder of data.
  std::vector<std::size_t> lacking_nodes;
  std::string package;  ///< The wheel or project, where one report is about several.
  /// For a table's row, if the message is too long there. The message then names the package.
  std::string brief;

  [[nodiscard]] Severity severity() const { return code.severity; }
  [[nodiscard]] Finding to_finding() const {
    Finding finding{std::string(code.name), code.severity, subject, message, hint, chain, details};
    finding.details.insert(finding.details.end(), places_searched.begin(), places_searched.end());
    return finding;
  }
};

using Diagnostics = std::vector<Diagnostic>;

inline void sort_by_severity(Diagnostics& all) {
  std::ranges::stable_sort(all, std::greater(), &Diagnostic::severity);
}

inline bool has_subject(const Diagnostics& all, std::string_view subject) {
  return std::ranges::any_of(all,
                             [&](const Diagnostic& one) { return iequals(one.subject, subject); });
}

inline std::size_t count_severity(const Diagnostics& all, Severity severity) {
  return static_cast<std::size_t>(std::ranges::count(all, severity, &Diagnostic::severity));
}

}  // namespace wheelrepair
