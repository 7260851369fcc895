// Which of a repaired wheel's DLLs `--max-size` may move to companion wheels.
#pragma once

#include "graph/graph.hpp"
#include "plan/packing.hpp"

namespace wheelrepair {

/// Whether a bundled DLL is the same in a build for another Python, and may lie in another folder.
bool may_move(const Graph& graph, const BinaryFile& file);

struct MovableDlls {
  BinaryFiles files;
  std::vector<Group> groups;                     ///< Of indexes into `files`.
  std::map<const Member*, std::string> why_not;  ///< For those that something holds back.
};

/// Of the files in the wheel's DLL folder that pass `fits`, those that nothing finds by their
/// place. `bare_roots` are loaded with no snippet before them.
MovableDlls find_movable_dlls(const Graph& graph, const BinaryFiles& bare_roots,
                              const std::function<bool(const BinaryFile&)>& fits);

}  // namespace wheelrepair
