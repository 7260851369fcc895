// What the wheel says of the DLLs that it gains: the SBOM, and their licence texts.
#include "locate/provenance.hpp"
#include "base/codes.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "plan/draft.hpp"
#include "wheel/sbom.hpp"

namespace wheelrepair {
namespace {

/// Without its hashes.
Component describe(const Node& node, const Provenance& owner) {
  const std::string version = node.file()->version();
  return {
      node.name,
      version.empty() && owner.from_conda ? owner.package_version : version,
      owner.package,
      owner.from_conda ? fmt::format("pkg:conda/{}@{}", owner.package, owner.package_version) : "",
      owner.license,
      node.is_observed};
}

struct Unhashed {
  std::string reference;
  std::size_t write;
  const FileSnapshot* original;  ///< Null unless it is new and patched.
};

Summary sbom_writer(const Analysis& analysis, const Sbom& components,
                    const std::vector<Unhashed>& unhashed) {
  return [&analysis, components, unhashed](const Output&, std::span<const Digest> digests) {
    Sbom whole = components;
    for (const auto& [reference, write, original] : unhashed) {
      const std::string& written = digests[write].sha256;
      Component& component = whole[reference];
      if (component.sha256.empty())
        component.sha256 =
            to_hex(original != nullptr ? analysis.disk.memory().digest(*original) : written);
      component.sha256_in_wheel = to_hex(written);
    }
    return format_sbom(analysis.inventory.distribution,
                       relabelled_path(analysis, analysis.inventory.dist_info), whole);
  };
}

}  // namespace

void plan_provenance(Draft& draft) {
  const Inventory& inventory = draft.analysis.inventory;
  const Graph& graph = draft.analysis.graph;
  bool has_changed =
      draft.analysis.versions.own.changes() && inventory.find_in_dist_info(kSbomName);
  if (inventory.dist_info.empty() ||
      (draft.writes.empty() && inventory.dropped.empty() && !has_changed))
    return;
  const Sbom earlier = read_sbom(inventory);
  Sbom components = earlier;
  for (const auto* dropped : {&inventory.dropped, &std::as_const(draft.dropped)}) {
    for (const std::size_t member : *dropped)
      has_changed |=
          components.erase(std::string(installed_path(inventory.members[member].name))) > 0;
  }

  std::vector<Unhashed> unhashed;
  std::map<std::string, Path>& licenses = draft.plan.licenses;
  Strings unlicensed;
  ProvenanceFinder finder;
  for (std::size_t i = 0; i < draft.writes.size(); ++i) {
    const Write& write = draft.writes[i];
    const NodeId* const id = std::get_if<NodeId>(&write.from);
    if (id == nullptr || (write.member != draft.plan.decisions[*id].member && !write.is_unedited))
      continue;
    const Node& node = graph.nodes[*id];
    const std::string path(site_path(write.member).value_or(""));
    const FileSnapshot* const source = node.file()->outside_wheel();
    if (source == nullptr) {
      const auto listed = earlier.find(std::string(installed_path(node.label())));
      if (listed == earlier.end()) continue;
      components[path] = listed->second;
      unhashed.push_back({path, i, nullptr});
      continue;
    }
    const SearchFolder& folder = node.in_wheel()
                                     ? *draft.analysis.replaced.at(node.file()->member()).folder
                                     : *node.added()->folder;
    const Provenance owner = finder.find(source->path, folder, node.family);
    components[path] = describe(node, owner);
    unhashed.push_back({path, i, draft.plan.decisions[*id].patch ? source : nullptr});
    const std::string texts = in_folder(inventory.dist_info, components[path].license_folder());
    for (const auto& [name, file] : owner.license_files)
      licenses.emplace(in_folder(texts, name), file);
    if (owner.license_files.empty()) add_once(unlicensed, node.name);
  }
  if (unhashed.empty() && !has_changed) return;
  for (const auto& [member, file] : licenses)
    draft.writes.push_back({member, read_text_file(file)});
  draft.writes.push_back({in_folder(inventory.dist_info, kSbomName),
                          sbom_writer(draft.analysis, components, unhashed)});
  if (unlicensed.empty()) return;
  draft.plan.remarks.push_back(
      {codes::license_not_found, "", "no licence text was found for " + join(unlicensed, ", "),
       fmt::format("save each text beside its DLL, as {}.LICENSE or LICENSE, and repair again",
                   stem_of(unlicensed.front()))});
}

}  // namespace wheelrepair
