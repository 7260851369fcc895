#include "report/run_report.hpp"

#include <fmt/format.h>

#include "report/json_document.hpp"
#include "report/text.hpp"

namespace wheelrepair {
namespace {

/// Each file once, in the order of loading. Where processes differ, one in which the wheel used it.
std::vector<ImageId> distinct_loads(const LoadedFiles& files) {
  std::vector<ImageId> ids;
  std::map<Path, std::size_t> places;
  for (ImageId id = 0; id < files.size(); ++id) {
    const auto [place, is_new] = places.emplace(files[id].path, ids.size());
    if (is_new) ids.push_back(id);
    if (files[id].is_for_wheel && !files[ids[place->second]].is_for_wheel) ids[place->second] = id;
  }
  return ids;
}

}  // namespace

void print_diagnosis(Page& page, const Diagnosis& diagnosis) {
  const Diagnostics& findings = diagnosis.findings;
  const std::size_t warnings = count_severity(findings, Severity::warning);
  if (count_severity(findings, Severity::error) > 0) {
    page.add("will not work here", Style::red).line(": " + findings.front().message);
  } else if (diagnosis.attempts.empty()) {
    page.add("not tried here", Style::yellow)
        .add(": no DLL could be loaded")
        .line(warnings > 0 ? "; " + count_of(warnings, "warning")
                           : "; `wheelrepair check` reads what is missing");
  } else if (const std::string lack = diagnosis.host.lack_of_gpu(); !lack.empty()) {
    page.add("loads here, but only for the processor", Style::yellow).line(": " + lack);
  } else {
    page.add("loads here", warnings > 0 ? Style::yellow : Style::green)
        .add(": " + count_of(diagnosis.attempts.size(), "file") + " loaded")
        .line(warnings > 0 ? ", with " + count_of(warnings, "warning") : "");
  }
}

Strings describe_host(const Catalog& catalog, const Host& host) {
  Strings facts;
  if (host.machine) facts.push_back(catalog.windows.of_build(host.machine->windows_build).text());
  for (const Machine::Card& card : host.cards)
    facts.push_back(fmt::format("{} ({})", short_name(card), card.capability.text()));
  if (!host.machine) return facts;
  const Machine& machine = *host.machine;
  if (machine.driver) {
    facts.push_back(machine.driver_version.empty() ? "a driver for CUDA " + machine.driver->text()
                                                   : "driver " + machine.driver_version);
  }
  if (machine.cpu) facts.emplace_back(to_string(*machine.cpu));
  return facts;
}

void print_host(Page& page, const Catalog& catalog, const Host& host) {
  if (!host.machine) return;
  Strings facts = describe_host(catalog, host);
  facts.emplace_back(host.machine->has_long_paths ? "long paths on" : "long paths off");
  page.line("This machine: " + join(facts, ", "), Style::dim);
}

Json machine_json(const std::optional<Machine>& machine) {
  if (!machine) return {};
  return {{"windows_build", machine->windows_build},
          {"cpu", machine->cpu ? Json(short_name(*machine->cpu)) : Json()},
          {"long_paths", machine->has_long_paths},
          {"driver_cuda", machine->driver ? Json(machine->driver->text()) : Json()},
          {"driver", text_or_null(machine->driver_version)},
          {"cards", array_of(machine->cards, [](const Machine::Card& card) -> Json {
             return {{"name", card.name}, {"capability", card.capability.text()}};
           })}};
}

void set_machine(JsonReport& report, const Diagnosis& diagnosis) {
  report.document().result()["machine"] = machine_json(diagnosis.host.machine);
}

void print_attempts(Page& page, const Catalog& catalog, const std::vector<LoadAttempt>& attempts,
                    int verbosity) {
  for (const LoadAttempt& attempt : attempts) {
    if (attempt.loaded && verbosity <= 0) continue;
    page.add(attempt.loaded ? "loaded " : "FAILED ", attempt.loaded ? Style::green : Style::red)
        .line(attempt.member);
    for (const auto& [name, path] : attempt.dependencies) {
      const Family* const family = catalog.family_of(name);
      const bool is_system =
          family != nullptr && (family->role == Role::system || family->role == Role::api_set);
      if (verbosity > 0 || !is_system)
        page.add("  ").add(name).line(" from " + to_text(path), Style::dim);
    }
  }
}

void print_observed(Page& page, const std::vector<ObservedDll>& observed) {
  if (observed.empty()) return;
  page.add("Observed ", Style::green)
      .line(count_of(observed.size(), "DLL") + " that reading did not find");
  Strings names;
  for (const auto& [name, loaded_by] : observed) {
    page.add(fmt::format("  {} -> {}", loaded_by, name)).line(" (observed)", Style::dim);
    names.push_back(name);
  }
  page.line(
      fmt::format("  to bundle the same without running: --include \"{}\"", join(names, ";")));
}

void print_trial(Page& page, const Trial& trial) {
  for (const std::string& line : split(trial.output, "\n")) page.add("| ", Style::dim).line(line);
  for (const ImageId id : distinct_loads(trial.files)) {
    const LoadedFile& file = trial.files[id];
    const bool is_fault = file.is_for_wheel && file.owner == Owner::outside;
    const std::string wanted_by = trial.files.wanted_by(id);
    page.add(fmt::format("{:<12}", to_string(file.owner)), is_fault            ? Style::red
                                                           : file.is_for_wheel ? Style::green
                                                                               : Style::dim)
        .add(file.member.empty() ? to_text(file.path) : file.member)
        .line(wanted_by.empty() ? "" : ", for " + wanted_by, Style::dim);
  }
  for (const std::string& member : trial.never_loaded)
    page.add("not loaded  ", Style::yellow).line(member);
}

void print_trial_verdict(Page& page, const Trial& trial, const Diagnostics& findings,
                         const std::string& target) {
  if (count_severity(findings, Severity::error) > 0) {
    print_verdict(page, findings, target, "");
    return;
  }
  const std::size_t warnings = count_severity(findings, Severity::warning);
  page.add(target, Style::bold).add(": ").add("passed", Style::green);
  page.line(fmt::format(" on Python {}{}, with no DLL from outside{}", trial.python.version,
                        trial.card.empty() ? "" : " and " + trial.card,
                        warnings == 0 ? "" : "; " + count_of(warnings, "warning")));
}

void set_trial(JsonReport& report, const std::vector<Path>& wheels, const Trial& trial) {
  Json& result = report.document().result();
  result["wheels"] = array_of(wheels, to_text);
  result["python"] = {{"path", to_text(trial.python.program)}, {"version", trial.python.version}};
  result["card"] = text_or_null(trial.card);
  result["script_output"] = trial.output;
  result["loads"] = array_of(distinct_loads(trial.files), [&](ImageId id) -> Json {
    const LoadedFile& file = trial.files[id];
    return {{"name", file.name},
            {"path", file.member.empty() ? Json(to_text(file.path)) : Json()},
            {"member", text_or_null(file.member)},
            {"origin", to_string(file.owner)},
            {"wanted_by", text_or_null(trial.files.wanted_by(id))},
            {"kind", to_string(file.kind)},
            {"used_by_wheel", file.is_for_wheel}};
  });
  result["never_loaded"] = trial.never_loaded;
}

Json attempts_json(const std::vector<LoadAttempt>& attempts) {
  return array_of(attempts, [](const LoadAttempt& attempt) -> Json {
    return {{"member", attempt.member},
            {"loaded", attempt.loaded},
            {"dependencies", array_of(attempt.dependencies, [](const auto& dependency) -> Json {
               return {{"name", dependency.first}, {"path", to_text(dependency.second)}};
             })}};
  });
}

void set_attempts(JsonReport& report, const std::vector<LoadAttempt>& attempts) {
  report.document().result()["loads"] = attempts_json(attempts);
}

void set_observed(JsonReport& report, const std::vector<ObservedDll>& observed) {
  report.document().result()["observed"] = array_of(observed, [](const ObservedDll& dll) -> Json {
    return {{"name", dll.name},
            {"wanted_by", text_or_null(dll.loaded_by)},
            {"kind", to_string(EdgeKind::observed)}};
  });
}

}  // namespace wheelrepair
