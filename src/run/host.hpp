// A package's needs against this machine. What Windows lacks shows when the DLLs are loaded.
#pragma once

#include <chrono>

#include "check/needs.hpp"
#include "run/machine.hpp"

namespace wheelrepair {

class Host {
 public:
  /// The cards of `--gpu` take the place of this machine's.
  explicit Host(const GpuSettings& gpus = {});

  /// Only the first call does anything.
  void ask_driver(std::chrono::milliseconds time_limit);
  /// Why no GPU code can run here. Empty if some can, or if the driver was not asked.
  [[nodiscard]] std::string lack_of_gpu() const;
  /// For `find_needs`.
  [[nodiscard]] MachineSettings settings_for(Arch arch, unsigned jobs) const;

  /// `package` names what has the code, where a report is about several.
  [[nodiscard]] Diagnostics judge_cards(const Needs& needs, const std::string& package = "") const;
  /// All else. `site` is where a wheel would be installed; it may be empty.
  [[nodiscard]] Diagnostics judge(const Catalog& catalog, const Needs& needs,
                                  const std::string& site = "") const;

  std::optional<Machine> machine;  ///< Unset outside Windows.
  std::vector<Machine::Card> cards;
  bool has_failed_driver = false;

 private:
  bool has_given_cards_;
  bool has_asked_ = false;
};

/// "GTX 1060" for "NVIDIA GeForce GTX 1060".
std::string short_name(const Machine::Card& card);

}  // namespace wheelrepair
