// The Python files that run before a wheel's extension modules load, and so can carry the snippet.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wheel/inventory.hpp"

namespace wheelrepair {

struct Host {
  std::string member;
  std::optional<std::size_t> existing;  ///< Unset if the file has to be created.
};

struct Hosts {
  std::vector<Host> files;
  std::vector<std::size_t> bare_modules;  ///< Extension modules that no such file precedes.
  std::vector<Finding> warnings;
};

Hosts find_hosts(const Inventory& inventory, const Options& options);

}  // namespace wheelrepair
