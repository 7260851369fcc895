#include <fmt/format.h>

#include "base/codes.hpp"
#include "report/text.hpp"

namespace wheelrepair {
namespace {

void print_label(Page& page, const Code& code) {
  constexpr std::array<Style, 3> kStyles = {Style::cyan, Style::yellow, Style::red};
  page.add(fmt::format("{}[{}]", to_string(code.severity), code.name),
           kStyles.at(static_cast<std::size_t>(code.severity)))
      .add(": ");
}

void print_hint(Page& page, std::string_view indent, const std::string& hint) {
  if (!hint.empty()) page.add(indent).add("hint:", Style::cyan).add(" ").line(hint);
}

/// Missing DLLs come together, with the places searched given once.
void print_missing(Page& page, const Diagnostics& missing, const std::string& target) {
  const Strings& places = missing.front().places_searched;
  const bool one = missing.size() == 1;
  print_label(page, missing.front().code);
  page.line(fmt::format("{} that {} needs {} not {}", count_of(missing.size(), "DLL"), target,
                        places.empty() ? (one ? "is" : "are") : (one ? "was" : "were"),
                        places.empty() ? "bundled" : "found"),
            Style::bold);
  const bool share_hint =
      std::ranges::count(missing, missing.front().hint, &Diagnostic::hint) == std::ssize(missing) &&
      !one;
  if (share_hint) print_hint(page, "  ", missing.front().hint);
  for (const Diagnostic& finding : missing) {
    page.line().add("  ").line(finding.subject, Style::bold);
    if (!share_hint) print_hint(page, "    ", finding.hint);
    if (finding.chain.size() > 1) {
      page.add("    needed by ")
          .add(join({finding.chain.begin(), finding.chain.end() - 1}, " -> "));
      page.line(finding.unusual_need ? fmt::format(" ({})", *finding.unusual_need) : "");
    } else {
      page.add("    ").line(finding.unusual_need.value_or(""));
    }
    for (const std::string& detail : finding.details) page.add("    ").line(detail);
  }
  page.line();
  for (const std::string& place : places) page.add("  ").line(place, Style::dim);
}

/// Findings are of one kind if they have one code and, but for their subjects, one hint or, with no
/// hint, one message.
std::vector<Diagnostics> group_by_kind(const Diagnostics& findings, bool each_alone) {
  std::vector<Diagnostics> kinds;
  std::map<std::tuple<std::string_view, Severity, std::string>, std::size_t> known;
  for (const Diagnostic& finding : findings) {
    const std::string& text = finding.hint.empty() ? finding.message : finding.hint;
    const std::string hint =
        finding.subject.empty() ? finding.hint : replace_all(text, finding.subject, "");
    const auto [entry, is_new] =
        known.try_emplace({finding.code.name, finding.severity(), hint}, kinds.size());
    (is_new || each_alone ? kinds.emplace_back() : kinds[entry->second]).push_back(finding);
  }
  return kinds;
}

void print_kind(Page& page, const Diagnostics& kind, bool in_full) {
  const Diagnostic& first = kind.front();
  Strings subjects;
  print_label(page, first.code);
  page.add(first.package.empty() || !first.brief.empty() ? "" : first.package + ": ")
      .add(first.message);
  for (const Diagnostic& other : std::span(kind).subspan(1)) {
    if (other.subject.empty() || other.subject == first.subject) {
      page.add("; " + other.message);
    } else if (subjects.empty() || subjects.back() != other.subject) {
      subjects.push_back(other.subject);
    }
  }
  page.line(subjects.empty() ? "" : fmt::format("; likewise {} (-v has each)", abridge(subjects)));
  print_hint(page, "  ", first.hint);
  if (in_full || first.severity() == Severity::error) {
    if (first.chain.size() > 1) page.add("  chain: ").line(join(first.chain, " -> "));
    for (const std::string& detail : first.details) page.add("  ").line(detail);
  }
}

}  // namespace

std::string_view to_string(Severity severity) {
  constexpr std::array<std::string_view, 3> kNames = {"note", "warning", "error"};
  return kNames.at(static_cast<std::size_t>(severity));
}

void print_error(Page& page, const Error& error) {
  page.add("error", Style::red).add(": ").line(error.what());
  print_hint(page, "  ", error.hint());
}

void print_findings(Page& page, const Diagnostics& findings, const std::string& target,
                    int verbosity) {
  const auto is_missing = [](const Diagnostic& finding) {
    return finding.code.is(codes::missing_dll) && finding.severity() == Severity::error &&
           finding.brief.empty();
  };
  Diagnostics missing;
  std::ranges::copy_if(findings, std::back_inserter(missing), is_missing);
  if (!missing.empty()) print_missing(page, missing, target);
  Diagnostics others = findings;
  std::erase_if(others, is_missing);
  for (const Diagnostics& kind : group_by_kind(others, verbosity > 0))
    print_kind(page, kind, verbosity > 0);
}

void print_verdict(Page& page, const Diagnostics& findings, const std::string& target,
                   std::string_view if_none) {
  Strings counts;
  for (const Severity severity : {Severity::error, Severity::warning}) {
    const std::size_t count = count_severity(findings, severity);
    if (count > 0) counts.push_back(count_of(count, to_string(severity)));
  }
  page.add(target, Style::bold).add(": ");
  if (counts.empty()) {
    page.line(if_none, Style::green);
  } else {
    page.line(join(counts, ", "));
  }
}

void print_licenses(Page& page, const std::map<std::string, Path>& licenses) {
  if (!licenses.empty()) page.line("Licence texts", Style::bold);
  for (const auto& [member, file] : licenses)
    page.line(fmt::format("  {} as {}", to_text(file), member));
}

void print_summary(Page& page, const RepairResult& result, const Path& target, int verbosity) {
  if (!result.output) return;
  std::uint64_t bytes = 0;
  std::size_t renamed = 0;
  std::map<std::string, Strings> by_folder;
  for (const AddedDll& dll : result.added) {
    bytes += dll.size;
    if (name_of(dll.member) != dll.name) ++renamed;
    by_folder[to_text(dll.source.parent_path())].push_back(dll.name);
  }
  if (!result.added.empty()) {
    page.add("Added ", Style::green)
        .add(fmt::format("{} ({})", count_of(result.added.size(), "DLL"), format_size(bytes)));
    page.line(renamed > 0 ? fmt::format(", {} renamed", renamed) : "");
  }
  for (const auto& [folder, names] : by_folder) {
    page.line(
        fmt::format("  from {}: {}", folder, verbosity > 0 ? join(names, ", ") : abridge(names)));
  }
  const std::string output = to_text(*result.output);
  if (is_folder(*result.output) || (!result.changed && is_same_file(target, *result.output))) {
    page.add(result.changed ? "Repaired " : "Nothing to repair in ", Style::green).line(output);
  } else {
    const std::uint64_t size = file_info(*result.output).value_or(FileInfo()).size;
    const bool is_sound = std::ranges::all_of(
        result.findings, [](const Finding& f) { return f.severity == Severity::note; });
    const std::string_view unchanged =
        is_sound ? "Nothing to repair; copied to "
                 : "Could change nothing; copied, with the findings above, to ";
    page.add(result.changed ? "Wrote " : unchanged, Style::green);
    page.line(fmt::format("{} ({})", output, format_size(size)));
  }
}

}  // namespace wheelrepair
