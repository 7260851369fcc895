#include "api/commands.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "check/probe.hpp"
#include "cli/commands.hpp"
#include "report/text.hpp"

namespace wheelrepair {
namespace {

constexpr int kFailure = 1;
constexpr int kUsage = 2;
constexpr int kInterrupted = 130;

using Command = bool (*)(const Invocation&, const Path&);

Command find_command(const std::string& name) {
  const std::map<std::string, Command> commands = {{"repair", run_repair},
                                                   {"show", run_show},
                                                   {"why", run_why},
                                                   {"check", run_check},
                                                   {"doctor", run_doctor},
                                                   {"needed", run_needed},
                                                   {"replace-needed", run_replace_needed}};
  return commands.at(name);
}

std::vector<Path> expand_targets(const Strings& words) {
  std::vector<Path> targets;
  for (const std::string& word : words) {
    const Path path = clean_path(word);
    const bool is_pattern = word.find_first_of("*?") != std::string::npos && !file_info(path);
    for (const Path& match : is_pattern ? expand_wildcards(path) : std::vector{path})
      add_once(targets, match);
    // One that matches nothing stays, to be reported in its turn.
    if (is_pattern && expand_wildcards(path).empty()) targets.push_back(path);
  }
  return targets;
}

void require_distinct_outputs(const std::vector<Path>& targets) {
  std::map<std::string, Path> seen;
  for (const Path& target : targets) {
    const auto [other, is_new] = seen.emplace(lower(file_name(target)), target);
    if (is_new || is_folder(target) || is_same_file(other->second, target)) continue;
    throw Error(fmt::format("{} and {} would be written to one file", to_text(other->second),
                            to_text(target)),
                "repair them into different folders");
  }
}

void print_to_stderr(Console& console, const Error& error) {
  Page page = console.page(Stream::err);
  print_error(page, error);
  console.write(Stream::err, page.text());
}

bool run_targets(const Arguments& arguments, Console& console) {
  const std::vector<Path> targets = expand_targets(arguments.targets);
  const bool repairs = arguments.command == "repair";
  if (repairs) require_distinct_outputs(targets);
  JsonReport json(arguments.command);
  const Invocation invocation{arguments, console, json};
  bool all_succeeded = true;
  for (const Path& target : targets) {
    json.begin(target);
    bool succeeded = false;
    try {
      if (!file_info(target)) {
        const bool is_pattern = to_text(target).find_first_of("*?") != std::string::npos;
        fail("{}: {}", to_text(target), is_pattern ? "no file matches" : "no such file or folder");
      }
      succeeded = find_command(arguments.command)(invocation, target);
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      json.set_error(error);
      print_to_stderr(console, error);
    }
    json.set_ok(succeeded);
    all_succeeded &= succeeded;
    if (repairs && !succeeded) break;  // As delvewheel does.
  }
  console.write(Stream::out, arguments.json ? json.text() : "");
  return all_succeeded;
}

}  // namespace

void Invocation::print(const Page& page) const {
  if (!arguments.json) console.write(Stream::out, page.text());
}

void Invocation::report(const Findings& findings, const Path& target) const {
  json.set_findings(findings);
  Findings shown = findings;
  if (arguments.verbosity < 0)
    std::erase_if(shown, [](const Finding& f) { return f.severity == Severity::note; });
  Page errors = console.page(Stream::err);
  print_findings(errors, shown, file_name(target));
  console.write(Stream::err, errors.text());
}

bool Invocation::passes(const Findings& findings) const {
  return count_findings(findings, Severity::error) == 0 &&
         (!arguments.strict || count_findings(findings, Severity::warning) == 0);
}

int run(const Strings& words) {
  const Environment environment = current_environment();
  Console console(environment);
  try {
    if (!words.empty() && words.front() == kProbeCommand)
      return run_probe_child({words.begin() + 1, words.end()});
    handle_interrupts();
    Arguments arguments = parse_arguments(words);
    if (arguments.help) {
      console.write(Stream::out, *arguments.help);
      return 0;
    }
    arguments.options.environment = environment;
    if (arguments.verbosity >= 0) {
      arguments.options.progress = std::bind_front(&Console::show_progress, &console);
    }
    validate(arguments.options);
    return run_targets(arguments, console) ? 0 : kFailure;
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
  } catch (const std::exception& error) {
    print_to_stderr(
        console, Error(fmt::format("unexpected failure: {}", error.what()), "please report this"));
  }
  return kFailure;
}

}  // namespace wheelrepair
