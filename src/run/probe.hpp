// Loads one DLL, in a watched child process. The child's side is in probe_win32.cpp.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "pe/binary.hpp"
#include "run/machine.hpp"
#include "run/watch.hpp"

namespace wheelrepair {

/// The hidden command with which the program starts itself as the child.
constexpr std::string_view kProbeCommand = "load-probe";

struct ProbeRequest {
  Path dll;
  std::vector<Path> folders;  ///< Registered first.
  std::vector<Path> preload;
  bool retry_on_path = false;  ///< After error 126, as torch does.
  std::chrono::milliseconds time_limit{};
  std::vector<Path> before;  ///< Loaded first; unlike `preload`, each has to load.
};

struct ProbeResult {
  enum class Outcome : std::uint8_t { loaded, loaded_through_path, failed, crashed, hung };

  Outcome outcome = Outcome::crashed;
  std::uint32_t code = 0;      ///< The Windows error, or the child's exit code.
  std::vector<Path> modules;   ///< All that the child had loaded.
  std::vector<Path> unloaded;  ///< What a failed load took back.

  [[nodiscard]] bool is_loaded() const {
    return outcome == Outcome::loaded || outcome == Outcome::loaded_through_path;
  }
};

/// What this program can load; unset outside Windows.
std::optional<Arch> probe_architecture();
Path this_program();
ProbeResult probe(const ProbeRequest& request);
/// Fills in the driver and the cards. False if the driver crashed or hung when it was asked.
bool probe_gpus(Machine& machine, std::chrono::milliseconds time_limit);

/// The child's side, given the arguments after kProbeCommand. Returns the exit code.
int run_probe_child(const Strings& arguments);

}  // namespace wheelrepair
