// The SBOM holds no time, serial number or path of this machine, so the output stays reproducible.
// Its format is a promise: see docs/output.md.
#include "apply/sbom.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "locate/provenance.hpp"

namespace wheelrepair {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kSbomName = "sboms/wheelrepair.cdx.json";

Json property(std::string_view name, std::string_view value) {
  return {{"name", fmt::format("wheelrepair:{}", name)}, {"value", value}};
}

Json to_component(const Node& node, const Decision& decision, const HashedContent& written,
                  const Provenance& owner) {
  const std::string original =
      decision.edits.empty()
          ? written.sha256
          : HashedContent::read(node.name, [&] { return node.file.open(); }).sha256;
  const std::string path(site_path(decision.member).value_or(""));
  Json component = {
      {"type", "library"},
      {"bom-ref", path},
      {"name", node.name},
      {"hashes", Json::array({{{"alg", "SHA-256"}, {"content", to_hex(original)}}})},
      {"properties",
       Json::array({property("path", path), property("sha256-in-wheel", to_hex(written.sha256))})}};
  const std::string& version = node.binary->info.version;
  if (!version.empty() || owner.from_conda) {
    component["version"] = version.empty() ? owner.package_version : version;
  }
  if (!owner.package.empty()) component["properties"].push_back(property("package", owner.package));
  if (owner.from_conda) {
    component["purl"] = fmt::format("pkg:conda/{}@{}", owner.package, owner.package_version);
  }
  if (!owner.license.empty()) {
    component["licenses"] = Json::array({{{"license", {{"name", owner.license}}}}});
  }
  return component;
}

/// Those of an earlier repair, by reference.
std::map<std::string, Json> earlier_components(const Inventory& inventory) {
  std::map<std::string, Json> components;
  const auto member = inventory.find_in_dist_info(kSbomName);
  if (!member) return components;
  try {
    const Json sbom = Json::parse(inventory.read_text(*member));
    for (const Json& component : sbom.at("components")) {
      components[component.at("bom-ref").get<std::string>()] = component;
    }
  } catch (const Json::exception& error) {
    throw Error(fmt::format("{} is damaged: {}", inventory.members[*member].name, error.what()),
                "repair the original wheel instead");
  }
  return components;
}

std::string to_sbom(const Inventory& inventory, const std::map<std::string, Json>& components) {
  const std::string name = canonical_name(inventory.distribution);
  const std::string_view stem = stem_of(inventory.dist_info);
  const std::string_view release = stem.substr(stem.find('-') + 1);
  const std::string purl = fmt::format("pkg:pypi/{}@{}", name, replace_all(release, "+", "%2B"));
  const Json tool = {{"type", "application"}, {"name", "wheelrepair"}, {"version", version()}};
  Json sbom = {{"bomFormat", "CycloneDX"},
               {"specVersion", "1.6"},
               {"version", 1},
               {"metadata",
                {{"component",
                  {{"type", "library"},
                   {"bom-ref", purl},
                   {"name", name},
                   {"version", release},
                   {"purl", purl}}},
                 {"tools", {{"components", Json::array({tool})}}},
                 {"properties", Json::array({property("format", "1")})}}},
               {"dependencies", Json::array({{{"ref", purl}}})}};
  for (const auto& [reference, component] : components) {
    sbom["components"].push_back(component);
    sbom["dependencies"][0]["dependsOn"].push_back(reference);
  }
  return sbom.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

std::string to_folder_name(std::string_view package) {
  std::string name = lower(package);
  std::ranges::replace_if(name, [](char c) { return !is_word_char(c); }, '-');
  return name;
}

}  // namespace

void stage_provenance(const Analysis& analysis, Staged& staged) {
  const Inventory& inventory = analysis.inventory;
  if (inventory.dist_info.empty() || analysis.graph.with_origin(Origin::added).empty()) return;

  std::map<std::string, Json> components = earlier_components(inventory);
  std::map<std::string, Path> licenses;
  Strings unlicensed;
  ProvenanceFinder finder;
  for (std::size_t i = 0; i < analysis.plan.writes.size(); ++i) {
    const Write& write = analysis.plan.writes[i];
    if (!write.node) continue;
    const Node& node = analysis.graph.nodes[*write.node];
    const Decision& decision = analysis.plan.decisions[*write.node];
    if (node.origin != Origin::added || write.member != decision.member) continue;
    const Provenance owner = finder.find(node.file.path, node.folder->root, node.family);
    Json component = to_component(node, decision, staged.files[i].content, owner);
    components[component["bom-ref"].get<std::string>()] = component;
    for (const auto& [name, file] : owner.license_files) {
      licenses.emplace(fmt::format("{}/licenses/bundled/{}/{}", inventory.dist_info,
                                   to_folder_name(owner.package), name),
                       file);
    }
    if (owner.license_files.empty()) unlicensed.push_back(node.name);
  }

  for (const auto& [member, file] : licenses)
    staged.files.push_back(stage_text(member, read_text_file(file)));
  staged.files.push_back(
      stage_text(in_folder(inventory.dist_info, kSbomName), to_sbom(inventory, components)));
  if (!unlicensed.empty()) {
    staged.findings.push_back({"license-not-found", Severity::note, "",
                               "no licence text was found for " + join(unlicensed, ", "),
                               "add their licences before you pass the wheel on"});
  }
}

}  // namespace wheelrepair
