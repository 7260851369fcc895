// What a family's DLL opens or reads at run time, by the catalog's rules.
#pragma once

#include "graph/members.hpp"
#include "graph/walk.hpp"

namespace wheelrepair {

struct OpenedParts {
  std::vector<std::pair<std::string, Need>> dlls;
  std::vector<DataFolder> folders;
};

OpenedParts opened_parts_of(const Graph& graph, const Members& members, const Node& owner,
                            Finder& finder);

}  // namespace wheelrepair
