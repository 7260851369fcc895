#include "base/codes.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "report/gpu_report.hpp"
#include "report/needs_report.hpp"
#include "report/size_report.hpp"
#include "report/text.hpp"

namespace wheelrepair {
namespace {

bool report_plan(const Invocation& invocation, Repairs& repairs, const Repair& repair) {
  const Arguments& arguments = invocation.arguments;
  const Path& target = repair.path;
  const auto& [planned, needs, findings] = repair.judged();
  const GpuTable gpus = tabulate_gpus(planned, invocation.settings.machine.gpus.cards);
  if (arguments.json) {
    invocation.json.set_plan(repair);
    set_gpu_table(invocation.json, gpus);
    invocation.json.set_findings(findings);
    set_needs(invocation.json, needs);
    if (arguments.size)
      set_size(invocation.json, report_size(repairs, repair, invocation.settings));
  } else if (arguments.size) {
    Page page = invocation.page();
    print_size(page, file_name(target), report_size(repairs, repair, invocation.settings));
    invocation.print(page);
    // What is missing is not counted.
    Diagnostics errors = findings;
    std::erase_if(errors, [](const Diagnostic& f) { return f.severity() != Severity::error; });
    invocation.report(errors, target);
  } else if (arguments.dot) {
    invocation.console.write(Stream::out, to_dot(repair.shown_graph(), arguments.verbosity > 0));
    invocation.report(findings, target);
  } else {
    Page page = invocation.page();
    print_gpu_answers(page, needs.gpus);
    print_answer(page, repair);
    if (!findings.empty()) invocation.add_findings(page.line(), findings, repair.project->path, 1);
    print_plan(page, repair, arguments.verbosity);
    if (arguments.verbosity >= 0) print_needs(page, needs, arguments.verbosity);
    print_gpu_table(page, gpus);
    invocation.print(page);
  }
  if (arguments.options.max_size > 0 && !arguments.dot &&
      count_severity(findings, Severity::error) == 0) {
    const std::vector<SplitPart> parts = list_parts(repair);
    set_split(invocation.json, parts);
    Page page = invocation.page();
    print_split(page, parts, arguments.verbosity);
    invocation.print(page);
  }
  // Missing DLLs are what it is there to show. But it cannot show what it cannot read.
  const auto unreadable = std::ranges::find_if(findings, [](const Diagnostic& finding) {
    return finding.severity() == Severity::error &&
           (finding.code.is(codes::malformed_binary) || finding.code.is(codes::wrong_architecture));
  });
  if (unreadable != findings.end()) fail("{}: {}", to_text(target), unreadable->message);
  return true;
}

}  // namespace

bool run_show(const Invocation& invocation, const std::vector<Path>& targets) {
  Repairs repairs(targets, invocation.settings, false);
  return invocation.run_for_each(repairs.all(), [&](const Repair& repair) {
    return report_plan(invocation, repairs, repair);
  });
}

Diagnostics report_release(const Invocation& invocation, const std::vector<ReleasedWheel>& wheels) {
  Diagnostics all;
  for (const ReleasedWheel& wheel : wheels) {
    Diagnostics findings = wheel.findings;
    std::erase_if(findings, [](const Diagnostic& f) { return f.severity() == Severity::note; });
    invocation.report(findings, wheel.file.path);
    for (Diagnostic& finding : findings) finding.package = file_name(wheel.file.path);
    append(all, findings);
  }
  invocation.json.set_findings(all);
  return all;
}

void require_working(const std::vector<ReleasedWheel>& wheels) {
  for (const ReleasedWheel& wheel : wheels) {
    if (count_severity(wheel.findings, Severity::error) == 0) continue;
    throw Error(fmt::format("{} would not work for its users", file_name(wheel.file.path)),
                "mend the errors above; is it the repaired wheel?");
  }
}

bool run_show_markdown(const Invocation& invocation, const std::vector<Path>& wheels) {
  const std::vector<ReleasedWheel> released = describe_for_release(wheels, {}, invocation.settings);
  report_release(invocation, released);
  ListedWheels listed(released.size());
  std::ranges::transform(released, listed.begin(), list_for_release);
  invocation.console.write(Stream::out, to_markdown(text_of_releases(listed)));
  require_working(released);
  return true;
}

}  // namespace wheelrepair
