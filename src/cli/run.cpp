#include <cstdlib>
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "cli/commands.hpp"
#include "cli/targets.hpp"
#include "report/text.hpp"
#include "run/probe.hpp"

namespace wheelrepair {
namespace {

constexpr int kFailure = 1;
constexpr int kUsage = 2;
constexpr int kInterrupted = 130;

void print_to_stderr(Console& console, const Error& error) {
  Page page = console.page(Stream::err);
  print_error(page, error);
  console.write(Stream::err, page.text());
}

bool run_targets(const Invocation& invocation, const std::vector<Path>& targets) {
  using Command = bool (*)(const Invocation&, const std::vector<Path>&);
  const Arguments& arguments = invocation.arguments;
  const std::string command = arguments.markdown ? "markdown" : arguments.command;
  const std::map<std::string, Command> for_each = {{"repair", run_repair},
                                                   {"show", run_show},
                                                   {"why", run_why},
                                                   {"check", run_check},
                                                   {"doctor", run_doctor}};
  const std::map<std::string, Command> for_all = {
      {"test", run_test}, {"index", run_index}, {"markdown", run_show_markdown}};
  if (command == "explain") return invocation.run_for({}, [&] { return run_explain(invocation); });
  if (targets.empty() && command == "check")
    return invocation.run_for({}, [&] { return run_check_before_build(invocation); });
  if (for_each.contains(command)) return for_each.at(command)(invocation, targets);
  if (for_all.contains(command)) {
    return invocation.run_for(targets.front(), [&] {
      for (const Path& target : targets) require_target(target, arguments);
      return for_all.at(command)(invocation, targets);
    });
  }
  bool succeeded = true;
  for (const Path& binary : targets) {
    succeeded &= invocation.run_for(binary, [&] {
      require_target(binary, arguments);
      return (command == "needed" ? run_needed : run_replace_needed)(invocation, binary);
    });
  }
  return succeeded;
}

bool run_command(Arguments arguments, const Environment& environment, Console& console) {
  if (arguments.help) {
    console.write(Stream::out, *arguments.help);
    return true;
  }
  arguments.options.environment = environment;
  if (arguments.verbosity >= 0)
    arguments.options.progress = std::bind_front(&Console::show_progress, &console);
  const Settings settings(arguments.options, arguments.catalog);
  JsonReport json(arguments.command);
  const std::vector<Path> targets = expand_targets(arguments.targets);
  settings.require_fit_for(targets, arguments.versions_are_from_config);
  if (arguments.config && arguments.verbosity > 0) {
    Page page = console.page(Stream::err);
    console.write(Stream::err, page.line("Options from " + to_text(*arguments.config)).text());
  }
  const bool succeeded =
      run_targets({arguments, settings, console, json, targets.size() > 1}, targets);
  console.write(Stream::out, arguments.json ? json.text() : "");
  return succeeded;
}

}  // namespace

bool Invocation::run_for(const Path& target, const std::function<bool()>& work) const {
  json.begin(target);
  bool succeeded = false;
  try {
    succeeded = work();
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    json.set_error(error);
    print_to_stderr(console, error);
  }
  json.set_ok(succeeded);
  return succeeded;
}

void Invocation::require_readable(const Target& target) const {
  require_target(target.path, arguments);
  target.require_no_error();
}

void Invocation::print(const Page& page) const {
  if (!arguments.json) console.write(Stream::out, page.text());
}

void Invocation::add_findings(Page& page, Diagnostics findings, const Path& target,
                              int verbosity) const {
  // The wheels of `test` run together.
  for (Diagnostic& finding : findings) {
    if (has_several_targets && arguments.command != "test") finding.package = file_name(target);
  }
  print_findings(page, findings, file_name(target), verbosity);
}

void Invocation::report(const Diagnostics& findings, const Path& target) const {
  json.set_findings(findings);
  Diagnostics shown = findings;
  if (arguments.verbosity < 0)
    std::erase_if(shown, [](const Diagnostic& f) { return f.severity() == Severity::note; });
  Page errors = console.page(Stream::err);
  add_findings(errors, shown, target, arguments.verbosity);
  console.write(Stream::err, errors.text());
}

bool Invocation::passes(const Diagnostics& findings) const {
  return count_severity(findings, Severity::error) == 0 &&
         (!arguments.strict || count_severity(findings, Severity::warning) == 0);
}

int run(const Strings& words) {
  prepare_process();
  const Environment environment = current_environment();
  Console console(environment);
  try {
    if (!words.empty() && words.front() == kProbeCommand)
      return run_probe_child({words.begin() + 1, words.end()});
    const bool succeeded = run_command(parse_arguments(words), environment, console);
    if (const auto& failure = console.output_failure())
      fail("cannot write to stdout: {}", *failure);
    return succeeded ? 0 : kFailure;
  } catch (const UsageError& error) {
    print_to_stderr(console, error);
    return kUsage;
  } catch (const Error& error) {
    print_to_stderr(console, error);
  } catch (const Interrupted&) {
    print_to_stderr(console, Error("interrupted"));
    return kInterrupted;
  } catch (const std::bad_alloc&) {
    print_to_stderr(console, Error("out of memory", "try fewer threads with `-j`"));
    std::_Exit(kFailure);  // A library's exit handler may wait for a lock that it left behind.
  } catch (const std::exception& error) {
    print_to_stderr(
        console, Error(fmt::format("unexpected failure: {}", error.what()), "please report this"));
  }
  return kFailure;
}

}  // namespace wheelrepair
