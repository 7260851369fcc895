#include "run/host.hpp"

#include <fmt/format.h>

#include "base/codes.hpp"
#include "run/probe.hpp"

namespace wheelrepair {
namespace {

const ServedCard* answer_for(const Needs& needs, Version capability) {
  const auto found = std::ranges::find(needs.gpus.cards, capability, &ServedCard::capability);
  return found != needs.gpus.cards.end() ? &*found : nullptr;
}

Diagnostic unserved(const Needs& needs, const Machine::Card& card, const ServedCard& answer,
                    const std::string& package) {
  std::vector<Version> served;
  for (const ServedCard& other : needs.gpus.cards) {
    if (other.is_of_interest && other.support >= GpuSupport::ptx)
      served.push_back(other.capability);
  }
  std::string build = "has no code for that";
  if (!served.empty() && card.capability < served.front())
    build = "starts at " + served.front().text();
  if (!served.empty() && card.capability > served.back()) build = "ends at " + served.back().text();
  const std::string name = short_name(card);
  const std::string number = card.capability.text();
  Diagnostic finding{codes::gpu_unsupported,
                     card.name,
                     fmt::format("your {} is {}, and this build {}", name, number, build),
                     fmt::format("use a build for compute capability {}", number),
                     {},
                     {"the code is missing in " + abridge(answer.held_back_by)}};
  if (package.empty()) return finding;
  finding.message = fmt::format("{} has no code for your {} ({})", package, name, number);
  finding.brief = "no code for " + number + (build.starts_with("has") ? "" : "; it " + build);
  return finding;
}

/// From CUDA 11 on, a driver runs the cubins of its whole major version.
bool is_driver_too_old(Version driver, const Release& toolkit, GpuSupport support) {
  constexpr unsigned kFirstCompatible = 11;
  const bool needs_minor = support == GpuSupport::ptx || toolkit.major < kFirstCompatible;
  return driver < Version{toolkit.major, needs_minor ? toolkit.minor.value_or(0) : 0};
}

}  // namespace

std::string short_name(const Machine::Card& card) {
  return replace_all(replace_all(card.name, "NVIDIA ", ""), "GeForce ", "");
}

Host::Host(const GpuSettings& gpus)
    : machine(this_machine()), has_given_cards_(!gpus.cards.empty()) {
  for (const Version card : gpus.cards)
    cards.push_back({gpus.products.contains(card) ? gpus.products.at(card).front() : "card", card});
}

void Host::ask_driver(std::chrono::milliseconds time_limit) {
  if (!machine || has_given_cards_ || std::exchange(has_asked_, true)) return;
  has_failed_driver = !probe_gpus(*machine, time_limit);
  cards = machine->cards;
}

std::string Host::lack_of_gpu() const {
  if (!has_asked_ || !machine || !cards.empty()) return "";
  if (has_failed_driver) return "the NVIDIA driver crashed or hung when asked for its cards";
  return machine->driver ? "the NVIDIA driver finds no card" : "no NVIDIA driver answers";
}

MachineSettings Host::settings_for(Arch arch, unsigned jobs) const {
  MachineSettings settings{.jobs = jobs};
  if (machine && arch == Arch::x64) settings.cpu = machine->cpu;
  for (const Machine::Card& card : cards) add_once(settings.gpus.cards, card.capability);
  return settings;
}

Diagnostics Host::judge_cards(const Needs& needs, const std::string& package) const {
  const std::optional<Version> driver = machine ? machine->driver : std::nullopt;
  Diagnostics refusals;
  Diagnostics doubts;
  for (const Machine::Card& card : cards) {
    const ServedCard* const answer = answer_for(needs, card.capability);
    const std::optional<Release>& toolkit = needs.gpus.driver.release;
    if (answer != nullptr && answer->support == GpuSupport::none) {
      refusals.push_back(unserved(needs, card, *answer, package));
    } else if (answer != nullptr && answer->support == GpuSupport::unknown) {
      doubts.push_back({codes::gpu_unknown, card.name,
                        fmt::format("it is unknown whether {} has code for {}",
                                    abridge(answer->held_back_by), card.capability.text()),
                        "try a computation on that card"});
    } else if (answer != nullptr && toolkit && driver &&
               (is_driver_too_old(*driver, *toolkit, answer->support) ||
                *driver < needs.gpus.driver.runs)) {
      refusals.push_back(
          {codes::old_driver, card.name,
           fmt::format("your driver runs CUDA {}, and this build is for {}", driver->text(),
                       toolkit->text()),
           answer->support == GpuSupport::ptx || needs.gpus.driver.version.empty()
               ? "install a driver that is as new as that toolkit"
               : fmt::format("install driver {} or later", needs.gpus.driver.version)});
    }
  }
  for (Diagnostic& refusal : refusals)
    refusal.code = refusal.code.error_if(refusals.size() == cards.size());
  append(refusals, doubts);
  return refusals;
}

Diagnostics Host::judge(const Catalog& catalog, const Needs& needs, const std::string& site) const {
  Diagnostics findings;
  if (!machine) return findings;
  MachineSettings offered;
  offered.windows = catalog.windows.of_build(machine->windows_build);
  offered.cpu = machine->cpu;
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
  if (!machine->has_long_paths && !needs.paths.empty() &&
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

}  // namespace wheelrepair
