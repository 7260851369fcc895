// The cards that a user asks for.
#pragma once

#include "catalog/catalog.hpp"
#include "wheelrepair/wheelrepair.hpp"

namespace wheelrepair {

struct CardList {
  std::vector<Version> cards;  ///< Compute capabilities.
  std::set<Version> named;     ///< Those that are not there only as a part of `All` or `Common`.
  std::map<Version, Strings> products;  ///< The cards that were given by name.

  /// Without the cards of a group that the wheel's toolkit cannot compile for.
  [[nodiscard]] std::vector<Version> for_toolkit(const Catalog& catalog,
                                                 const Releases& built_with) const;
};

/// Takes "3.5", "sm_35", "GTX 780" and values of TORCH_CUDA_ARCH_LIST. Throws UsageError for
/// anything else.
CardList parse_gpus(const Catalog& catalog, const Strings& values);

/// The cards of `--gpu`.
struct GpuSettings : CardList {
  CardList built_for;  ///< From TORCH_CUDA_ARCH_LIST.
};

/// Throws UsageError for a value of `--gpu` that names no card.
GpuSettings make_gpu_settings(const Catalog& catalog, const Strings& values,
                              const Environment& environment);

/// 6.0 for 6.1: its cubins run on all of Pascal.
Version oldest_of_generation(const Catalog& catalog, Version card);

bool is_newer_than_toolkit(const Catalog& catalog, Version card, const Releases& built_with);
/// The last toolkit that compiles for the card, if the wheel was built with a later one.
std::optional<Version> last_toolkit_if_passed(const Catalog& catalog, Version card,
                                              const Releases& built_with);

}  // namespace wheelrepair
