// `check --gpu` with no target: whether a build in this prompt could serve the cards.
#pragma once

#include "base/diagnostic.hpp"
#include "check/gpu.hpp"
#include "locate/locations.hpp"
#include "prebuild/torch_cmake.hpp"

namespace wheelrepair {

struct BuildTools {
  /// The toolkit, or a library that is installed apart from it.
  struct Tool {
    std::string name;
    std::string version;
    Path folder;
    std::string found_through;
  };

  std::vector<Tool> tools;
  std::vector<ServedCard> answers;
  std::string arch_list;    ///< For TORCH_CUDA_ARCH_LIST: the cards that are not known to fail.
  std::string generations;  ///< The same for every card of their generations; empty if no other.
  /// For a build that serves the cards. Empty if nothing on this machine does.
  std::vector<torch_cmake::Variable> variables;
  Diagnostics findings;
};

BuildTools check_build_tools(const Catalog& catalog, const SearchSettings& search,
                             const GpuSettings& gpus, unsigned jobs);

}  // namespace wheelrepair
