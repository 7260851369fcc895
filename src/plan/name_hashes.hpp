#pragma once

#include "graph/graph.hpp"
#include "resolve/disk.hpp"

namespace wheelrepair {

constexpr std::size_t kHashDigits = 32;

/// For each node, the digits of its new name; empty unless it is one of `renamed`.
Strings hash_names(const Graph& graph, const NodeIds& renamed, Disk& disk, unsigned jobs);
/// For a file in no cycle. `imports` are the digits of those that it imports.
std::string hash_for_name(Disk& disk, const BinaryFile& file, const Strings& imports);
/// Of a mangled name.
std::string hash_in_name(std::string_view dll);

}  // namespace wheelrepair
