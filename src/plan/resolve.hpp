#pragma once

#include "plan/graph.hpp"
#include "plan/layout.hpp"

namespace wheelrepair {

/// From torch/version.py, else from the name of the CUPTI that the wheel holds or imports.
std::optional<Toolkit> toolkit_of_wheel(const Inventory& inventory);

/// Whether the target machine supplies a DLL, or the user has excluded it.
class Supplied {
 public:
  Supplied(const Inventory& inventory, const Options& options);

  /// Unset if the DLL has to be in the wheel.
  [[nodiscard]] std::optional<Origin> origin(std::string_view dll) const;

 private:
  const Inventory& inventory_;
  const Options& options_;
  Strings runtime_;
};

/// The closure of the wheel's roots. The graph refers to `inventory` and `locations`.
Graph resolve(const Inventory& inventory, const Layout& layout, const Locations& locations,
              const Options& options);

}  // namespace wheelrepair
