#include "check/namesakes.hpp"

#include <fmt/format.h>

#include "base/codes.hpp"
#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "wheel/sbom.hpp"

namespace wheelrepair {
namespace {

std::string unedited_sha256(const Analysis& analysis, const BinaryFile& file) {
  if (const FileSnapshot* const on_disk = file.outside_wheel())
    return to_hex(analysis.disk.memory().digest(*on_disk));
  const std::string& verified = analysis.inventory.members[file.member()].sha256;
  return to_hex(verified.empty() ? digest_of(*analysis.inventory.open(file)) : verified);
}

/// The hash that the output's SBOM has for the file before any repair. Unset if it is not listed.
std::optional<std::string> listed_original(const Sbom& sbom, const BinaryFile& file,
                                           const std::string& sha256) {
  if (file.outside_wheel() != nullptr) return sha256;
  const auto listed = sbom.find(std::string(installed_path(file.label)));
  return listed != sbom.end() && listed->second.sha256_in_wheel == sha256
             ? std::optional(listed->second.sha256)
             : std::nullopt;
}

}  // namespace

LoadedDlls list_loaded(const Analysis& analysis, unsigned jobs) {
  const Graph& graph = analysis.graph;
  const Inventory& inventory = analysis.inventory;
  const std::vector<NodeId> ids = graph.select(
      [](const Node& node) { return node.in_python && node.is_a(BinaryFile::Kind::library); });
  Strings hashes(ids.size());
  for_each_largest_first(graph.sizes_of(ids), jobs, [&](std::size_t i) {
    hashes[i] = unedited_sha256(analysis, *graph.nodes[ids[i]].file());
  });

  const Sbom sbom = read_sbom(inventory);
  LoadedDlls loaded;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const Node& node = graph.nodes[ids[i]];
    const Decision& decision = analysis.plan.decisions[ids[i]];
    const auto add = [&](const std::string& member, const std::string& bytes) {
      loaded.emplace(
          name_of(member),
          LoadedDll{.project = canonical_name(inventory.distribution),
                    .tags = inventory.tags,
                    .member = member,
                    .target = file_name(inventory.path),
                    .chain = graph.chain(ids[i]),
                    .bytes = bytes,
                    .build = listed_original(sbom, *node.file(), hashes[i]).value_or(bytes)});
    };
    add(decision.member, hashes[i] + decision.edits.key());
    if (decision.keeps_plain_copy) add(in_folder(folder_of(decision.member), node.name), hashes[i]);
  }
  return loaded;
}

Diagnostics check_namesakes(const LoadedDlls& own, const LoadedDlls& others) {
  Diagnostics findings;
  for (const auto& [name, dll] : own) {
    const auto [first, last] = others.equal_range(name);
    const auto rival = std::find_if(first, last, [&, &one = dll](const auto& entry) {
      const LoadedDll& other = entry.second;
      return other.project != one.project && other.tags.fits_with(one.tags) &&
             other.bytes != one.bytes && other.build != one.build;
    });
    if (rival == last) continue;
    findings.push_back(
        {codes::shadowed_dll, dll.member,
         fmt::format("{} differs from {} in {}; whichever is loaded first serves both", dll.member,
                     rival->second.member, rival->second.target),
         "build both against one version of it, and repair the original wheels in one command",
         dll.chain});
  }
  return findings;
}

}  // namespace wheelrepair
