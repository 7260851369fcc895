#include "site/sbom.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace wheelrepair {
namespace {

using Json = nlohmann::json;

Json property(std::string_view name, std::string_view value) {
  return {{"name", fmt::format("wheelrepair:{}", name)}, {"value", value}};
}

/// SPDX's identifiers, with AND, OR or WITH between them. A word such as "Proprietary" is none.
bool is_spdx_expression(std::string_view license) {
  const Strings words = split(license, " ()");
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto is_in_id = [](char c) {
      return (is_word_char(c) && c != '_') || has(std::string_view("-.+"), c);
    };
    const bool is_id =
        std::ranges::all_of(words[i], is_in_id) &&
        (std::ranges::any_of(words[i], is_digit) || words[i].ends_with("-exception") ||
         matches_any({"LicenseRef-*", "MIT", "MIT-*", "ISC", "NCSA", "Zlib", "Unlicense"},
                     words[i]));
    if (i % 2 == 0 ? !is_id : !has(Strings{"AND", "OR", "WITH"}, words[i])) return false;
  }
  return words.size() % 2 == 1;
}

Json to_json(const std::string& path, const Origin& dll) {
  Json json = {{"type", "library"},
               {"bom-ref", path},
               {"name", dll.name},
               {"hashes", Json::array({{{"alg", "SHA-256"}, {"content", dll.sha256}}})},
               {"properties", Json::array({property("path", path),
                                           property("sha256-in-wheel", dll.sha256_in_wheel)})}};
  if (!dll.version.empty()) json["version"] = dll.version;
  if (!dll.package.empty()) json["properties"].push_back(property("package", dll.package));
  if (dll.is_observed) json["properties"].push_back(property("edge", "observed"));
  if (!dll.purl.empty()) json["purl"] = dll.purl;
  if (is_spdx_expression(dll.license))
    json["licenses"] = Json::array({{{"expression", dll.license}}});
  else if (!dll.license.empty())
    json["licenses"] = Json::array({{{"license", {{"name", dll.license}}}}});
  return json;
}

Origin to_origin(const Json& json) {
  std::map<std::string, std::string> properties;
  for (const Json& entry : json.at("properties"))
    properties[entry.at("name").get<std::string>()] = entry.at("value").get<std::string>();
  return {.kind = Origin::Kind::added,
          .name = json.at("name").get<std::string>(),
          .version = json.value("version", ""),
          .package = properties["wheelrepair:package"],
          .purl = json.value("purl", ""),
          .license = json.value(Json::json_pointer("/licenses/0/expression"),
                                json.value(Json::json_pointer("/licenses/0/license/name"), "")),
          .sha256 = json.at("hashes").at(0).at("content").get<std::string>(),
          .sha256_in_wheel = properties["wheelrepair:sha256-in-wheel"],
          .is_observed = properties["wheelrepair:edge"] == "observed"};
}

}  // namespace

std::map<std::string, Origin> read_sbom(const Project& project) {
  std::map<std::string, Origin> origins;
  const Member* const member = project.find_in_dist_info(kSbomName);
  if (member == nullptr) return origins;
  try {
    const Json document = Json::parse(member->text());
    for (const Json& component : document.at("components"))
      origins[component.at("bom-ref").get<std::string>()] = to_origin(component);
  } catch (const Json::exception&) {
    throw Error(member->path + " is damaged: it is not the list of DLLs that a repair wrote",
                "repair the original wheel instead");
  }
  return origins;
}

bool is_component(const Member& member) {
  // Nothing tells what another tool made its files from.
  return member.origin && member.origin->is_from_machine() && !member.is_copy() &&
         (member.origin->is_just_found || !member.origin->sha256.empty());
}

std::string format_sbom(const Project& project) {
  const std::string& name = project.name;
  const std::string_view stem = stem_of(project.dist_info);
  const std::string_view release = stem.substr(stem.find('-') + 1);
  const std::string purl = fmt::format("pkg:pypi/{}@{}", name, replace_all(release, "+", "%2B"));
  const Json tool = {{"type", "application"}, {"name", "wheelrepair"}, {"version", version()}};
  Json document = {{"bomFormat", "CycloneDX"},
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
                   {"components", Json::array()},
                   {"dependencies", Json::array({{{"ref", purl}}})}};
  std::map<std::string, const Origin*> components;
  for (const BinaryFile* file : project.binaries) {
    if (is_component(*file)) components.emplace(installed_path(file->path), file->origin.get());
  }
  for (const auto& [path, origin] : components) {
    document["components"].push_back(to_json(path, *origin));
    document["dependencies"][0]["dependsOn"].push_back(path);
  }
  return document.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace wheelrepair
