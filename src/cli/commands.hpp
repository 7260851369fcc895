// One function, in one file, for each command. Each says whether it succeeded.
#pragma once

#include "api/repair.hpp"
#include "cli/arguments.hpp"
#include "cli/console.hpp"
#include "report/json.hpp"
#include "report/release_text.hpp"

namespace wheelrepair {

struct Invocation {
  const Arguments& arguments;
  const Settings& settings;
  Console& console;
  JsonReport& json;  ///< Printed at the end if `--json` is given.
  bool has_several_targets = false;

  /// Runs `work` as the next result of the JSON report, and reports any Error from it.
  bool run_for(const Path& target, const std::function<bool()>& work) const;
  /// The same for each target that could be read.
  template <typename Targets, typename Work>
  bool run_for_each(const Targets& targets, const Work& work) const {
    bool succeeded = true;
    for (const auto& target : targets) {
      succeeded &= run_for(target.path, [&] {
        require_readable(target);
        return work(target);
      });
    }
    return succeeded;
  }
  void require_readable(const Target& target) const;

  [[nodiscard]] Page page() const { return console.page(Stream::out); }
  /// To stdout, unless that is for JSON.
  void print(const Page& page) const;
  /// Each names its wheel or folder, if the command has several.
  void add_findings(Page& page, Diagnostics findings, const Path& target, int verbosity) const;
  /// To stderr and the JSON report.
  void report(const Diagnostics& findings, const Path& target) const;
  /// No error and, with `--strict`, no warning.
  [[nodiscard]] bool passes(const Diagnostics& findings) const;
};

// These give a result for each target.
bool run_repair(const Invocation& invocation, const std::vector<Path>& targets);
bool run_show(const Invocation& invocation, const std::vector<Path>& targets);
bool run_why(const Invocation& invocation, const std::vector<Path>& targets);
bool run_check(const Invocation& invocation, const std::vector<Path>& targets);
bool run_doctor(const Invocation& invocation, const std::vector<Path>& targets);

// These give one for all.
bool run_show_markdown(const Invocation& invocation, const std::vector<Path>& wheels);
bool run_index(const Invocation& invocation, const std::vector<Path>& wheels);
bool run_test(const Invocation& invocation, const std::vector<Path>& wheels);
// These take no target.
bool run_check_before_build(const Invocation& invocation);
bool run_explain(const Invocation& invocation);

// These take binaries.
bool run_needed(const Invocation& invocation, const Path& target);
bool run_replace_needed(const Invocation& invocation, const Path& target);

/// Reports their errors and warnings, and returns them.
Diagnostics report_release(const Invocation& invocation, const std::vector<ReleasedWheel>& wheels);
/// Throws Error if one has an error among its findings.
void require_working(const std::vector<ReleasedWheel>& wheels);

/// The program, given its arguments in UTF-8 without its own name. Returns the exit code.
int run(const Strings& words);

}  // namespace wheelrepair
