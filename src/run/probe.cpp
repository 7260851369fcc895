// Each argument of the child is a path after a letter: F registers a folder, P and L load a DLL,
// and R loads one with a retry on PATH. Only a failure of P does not end it. It answers in a
// message: "<outcome> <error code>". With no argument, it asks the GPU driver.
#include "run/probe.hpp"

#include <fmt/format.h>

#include <array>
#include "wheel/member.hpp"

namespace wheelrepair {
namespace {

/// The files of driver 581.57 have the version 32.0.15.8157.
std::string driver_version_of(const std::string& file_version) {
  const Strings parts = split(file_version, ".");
  if (parts.size() != 4 || parts[2].size() != 2 || parts[3].size() > 4) return "";
  const std::string digits = fmt::format("{}{:0>4}", parts[2].back(), parts[3]);
  return digits.substr(0, 3) + '.' + digits.substr(3);
}

}  // namespace

ProbeResult probe(const ProbeRequest& request) {
  Launch launch{
      this_program(), {std::string(kProbeCommand)}, current_environment(), {}, request.time_limit};
  const auto add = [&](char letter, const Path& path) {
    launch.arguments.push_back(letter + to_text(absolute_path(path)));
  };
  for (const Path& folder : request.folders) add('F', folder);
  for (const Path& dll : request.preload) add('P', dll);
  for (const Path& dll : request.before) add('L', dll);
  add(request.retry_on_path ? 'R' : 'L', request.dll);

  const Watched run = watch(launch);
  if (!run.exit_code) return {.outcome = ProbeResult::Outcome::hung};
  const Strings answer = run.messages.empty() ? Strings() : split(run.messages.back().text, " ");
  if (answer.size() != 2) return {.outcome = ProbeResult::Outcome::crashed, .code = *run.exit_code};
  ProbeResult result{static_cast<ProbeResult::Outcome>(parse_number(answer[0]).value_or(0)),
                     static_cast<std::uint32_t>(parse_number(answer[1]).value_or(0))};
  // The loader catches a crash in an initialiser, and may report it as any other failure of one.
  const bool ran_no_code = has(std::array{126U, 127U, 182U, 193U}, result.code);
  if (!result.is_loaded() && !ran_no_code && !run.crashes.empty()) {
    result.outcome = ProbeResult::Outcome::crashed;
    result.code = run.crashes.back().code;
  }
  for (const Watched::Image& image : run.images) {
    if (image.process == 0)
      (image.gone_at ? result.unloaded : result.modules).push_back(image.path);
  }
  return result;
}

bool probe_gpus(Machine& machine, std::chrono::milliseconds time_limit) {
  const Watched run =
      watch({this_program(), {std::string(kProbeCommand)}, current_environment(), {}, time_limit});
  for (const auto& [process, text] : run.messages) {
    const std::optional<Version> version = Version::find_in(text);
    if (!machine.driver) {
      machine.driver = version;
    } else if (version) {
      machine.cards.push_back({text.substr(text.find(' ') + 1), *version});
    }
  }
  for (const Watched::Image& image : run.images) {
    if (iequals(file_name(image.path), "nvcuda.dll"))
      machine.driver_version = driver_version_of(BinaryFile::on_this_machine(image.path).version());
  }
  return run.exit_code == 0U;
}

}  // namespace wheelrepair
