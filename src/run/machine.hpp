// The machine at hand, in machine_win32.cpp. Elsewhere, nothing is known of it.
#pragma once

#include "base/file.hpp"
#include "base/version.hpp"
#include "pe/decoder.hpp"
#include "pe/link_tables.hpp"

namespace wheelrepair {

struct Machine {
  struct Card {
    std::string name;
    Version capability;
  };

  unsigned windows_build = 0;
  std::optional<pe::CpuLevel> cpu;
  bool has_long_paths = false;
  std::optional<Version> driver;  ///< The newest CUDA that it runs.
  std::string driver_version;     ///< Such as "581.57". Empty if its file does not say.
  std::vector<Card> cards;
};

/// Without its driver and cards, which only a probe may ask for.
std::optional<Machine> this_machine();

/// The vector instruction sets that this processor has.
Strings processor_features();

/// Whether Windows' own folders, or its API sets, have this DLL. It is loaded to find out.
bool windows_has(const std::string& dll);
/// The link's symbols that Windows' DLL of that name does not export.
Strings lacking_in_windows(const pe::Link& link);

/// For a probe's child: loads the GPU driver. The first line is its version of CUDA, and each
/// other is a card, as in "3.0 GeForce GTX 680". Empty if there is no driver.
Strings ask_gpu_driver();

}  // namespace wheelrepair
