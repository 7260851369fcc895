// A wheel's needs against the machine at hand. What Windows lacks shows when the DLLs are loaded.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "run/doctor.hpp"
#include "run/probe.hpp"

namespace wheelrepair {
namespace {

const ServedCard* answer_for(const Needs& needs, Version capability) {
  const auto found = std::ranges::find(needs.gpus.cards, capability, &ServedCard::capability);
  return found != needs.gpus.cards.end() ? &*found : nullptr;
}

Diagnostic unserved(const Needs& needs, const Machine::Card& card, const ServedCard& answer) {
  std::vector<Version> served;
  for (const ServedCard& other : needs.gpus.cards) {
    if (other.is_of_interest && other.support >= GpuSupport::ptx)
      served.push_back(other.capability);
  }
  std::string build = "has no code for that";
  if (!served.empty() && card.capability < served.front())
    build = "starts at " + served.front().text();
  if (!served.empty() && card.capability > served.back()) build = "ends at " + served.back().text();
  const std::string name = replace_all(replace_all(card.name, "NVIDIA ", ""), "GeForce ", "");
  return {codes::gpu_unsupported,
          card.name,
          fmt::format("your {} is {}, and this build {}", name, card.capability.text(), build),
          fmt::format("use a build for compute capability {}", card.capability.text()),
          {},
          {"not served by " + abridge(answer.held_back_by)}};
}

/// From CUDA 11 on, a driver runs the cubins of its whole major version.
bool is_driver_too_old(Version driver, const Release& toolkit, GpuSupport support) {
  constexpr unsigned kFirstCompatible = 11;
  const bool needs_minor = support == GpuSupport::ptx || toolkit.major < kFirstCompatible;
  return driver < Version{toolkit.major, needs_minor ? toolkit.minor.value_or(0) : 0};
}

void judge_cards(const Needs& needs, const Machine& machine, Diagnostics& findings) {
  if (needs.gpus.cards.empty()) return;
  if (!machine.driver || machine.cards.empty()) {
    findings.push_back({codes::not_checked, "",
                        machine.driver
                            ? "the NVIDIA driver finds no card, so the GPU code cannot run"
                            : "no NVIDIA driver answers, so the GPU code cannot run"});
    return;
  }
  Diagnostics refusals;
  for (const Machine::Card& card : machine.cards) {
    const ServedCard* const answer = answer_for(needs, card.capability);
    const std::optional<Release>& toolkit = needs.gpus.driver.release;
    if (answer != nullptr && answer->support == GpuSupport::none) {
      refusals.push_back(unserved(needs, card, *answer));
    } else if (answer != nullptr && toolkit &&
               (is_driver_too_old(*machine.driver, *toolkit, answer->support) ||
                *machine.driver < needs.gpus.driver.runs)) {
      refusals.push_back(
          {codes::old_driver, card.name,
           fmt::format("your driver runs CUDA {}, and this build is for {}", machine.driver->text(),
                       toolkit->text()),
           answer->support == GpuSupport::ptx || needs.gpus.driver.version.empty()
               ? "install a driver that is as new as that toolkit"
               : fmt::format("install driver {} or later", needs.gpus.driver.version)});
    }
  }
  for (Diagnostic& refusal : refusals)
    refusal.code = refusal.code.error_if(refusals.size() == machine.cards.size());
  append(findings, refusals);
}

}  // namespace

Diagnostics judge_machine(const Catalog& catalog, const Needs& needs, const Machine& machine,
                          const std::string& site) {
  Diagnostics findings;
  judge_cards(needs, machine, findings);
  MachineSettings offered;
  offered.windows = catalog.windows.of_build(machine.windows_build);
  offered.cpu = machine.cpu;
  for (Diagnostic& finding : check_needs(needs, offered)) {
    // Updates bring some functions to older builds, so loading has the last word.
    if (finding.code.is(codes::windows_import)) finding.code = finding.code.as(Severity::note);
    if (finding.code.is(codes::windows_import))
      finding.hint = "update Windows, or use another build";
    if (finding.code.is(codes::cpu_unsupported)) finding.hint = "use a build for this processor";
    if (finding.code.is(codes::windows_import) || finding.code.is(codes::cpu_unsupported) ||
        finding.code.is(codes::large_commit))
      findings.push_back(std::move(finding));
  }
  if (!machine.has_long_paths && !needs.paths.empty() &&
      site.size() > needs.paths.front().longest_site) {
    findings.push_back(
        {codes::long_path.as(Severity::error), needs.paths.front().member,
         fmt::format("long paths are off, and this wheel fits only where site-packages has at most "
                     "{} characters; {} has {}",
                     needs.paths.front().longest_site, site, site.size()),
         "switch on LongPathsEnabled in the registry, or use an environment with a shorter path"});
  }
  return findings;
}

void check_this_machine(const Graph& graph, const SearchSettings& search,
                        std::chrono::milliseconds time_limit, unsigned jobs, Diagnosis& diagnosis) {
  diagnosis.machine = this_machine();
  MachineSettings settings{.jobs = jobs};
  if (diagnosis.machine && graph.project->arch == Arch::x64) settings.cpu = diagnosis.machine->cpu;
  if (diagnosis.machine && !summarise_gpus(graph, {}).cards.empty()) {
    if (!probe_gpus(*diagnosis.machine, time_limit)) {
      diagnosis.findings.push_back({codes::not_checked.as(Severity::warning), "nvcuda.dll",
                                    "the NVIDIA driver crashed or hung when asked for its cards",
                                    "install the driver again"});
    }
    for (const Machine::Card& card : diagnosis.machine->cards)
      add_once(settings.gpus.cards, card.capability);
  }
  diagnosis.needs = find_needs(graph, settings);
  if (!diagnosis.machine) return;
  // An installed package has got past its paths.
  const std::vector<Path> sites =
      graph.project->wheel != nullptr ? site_folders({}, search) : std::vector<Path>();
  append(diagnosis.findings,
         judge_machine(*graph.catalog, diagnosis.needs, *diagnosis.machine,
                       sites.empty() ? "" : to_text(absolute_path(sites.front()))));
}

}  // namespace wheelrepair
