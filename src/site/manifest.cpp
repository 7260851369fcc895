#include "site/manifest.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "site/importer.hpp"

namespace wheelrepair {
namespace {

constexpr std::array<std::string_view, 4> kOriginKinds = {"own", "added", "renewed", "attached"};
constexpr std::array<std::pair<const char*, std::string Origin::*>, 9> kOriginTexts = {
    {{"name", &Origin::name},
     {"copy_of", &Origin::copy_of},
     {"version", &Origin::version},
     {"toolkit_release", &Origin::release},
     {"package", &Origin::package},
     {"purl", &Origin::purl},
     {"license", &Origin::license},
     {"sha256", &Origin::sha256},
     {"sha256_in_wheel", &Origin::sha256_in_wheel}}};
constexpr std::array<std::pair<const char*, bool Origin::*>, 2> kOriginFlags = {
    {{"observed", &Origin::is_observed}, {"in_place", &Origin::is_in_place}}};

std::string format_origin(const Member& member) {
  const Origin& origin = *member.origin;
  nlohmann::json json = {{"path", member.path},
                         {"kind", kOriginKinds.at(static_cast<std::size_t>(origin.kind))}};
  for (const auto& [key, text] : kOriginTexts) {
    if (!(origin.*text).empty()) json[key] = origin.*text;
  }
  for (const auto& [key, flag] : kOriginFlags) {
    if (origin.*flag) json[key] = true;
  }
  return json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

/// False if the line is damaged.
bool read_origin(std::string_view line, Project& project) {
  try {
    const auto json = nlohmann::json::parse(line);
    const auto kind = std::ranges::find(kOriginKinds, json.at("kind").get<std::string>());
    if (kind == kOriginKinds.end()) return false;
    Origin origin{static_cast<Origin::Kind>(kind - kOriginKinds.begin())};
    for (const auto& [key, text] : kOriginTexts) origin.*text = json.value(key, "");
    for (const auto& [key, flag] : kOriginFlags) origin.*flag = json.value(key, false);
    // An installer has taken the files of .data to their places.
    const auto as_listed = [&](const std::string& path) {
      return project.wheel ? path : std::string(installed_path(path));
    };
    origin.copy_of = as_listed(origin.copy_of);
    set_origin(project, as_listed(json.at("path").get<std::string>()), std::move(origin));
    return true;
  } catch (const nlohmann::json::exception&) {
    return false;
  }
}

}  // namespace

std::string manifest_path(const Project& project) {
  if (project.installed && project.dist_info.empty())
    return in_folder(project.installed->top, ".WHEELREPAIR");
  return in_folder(project.dist_info, "WHEELREPAIR");
}

std::string format_manifest(const Project& project) {
  const Manifest& manifest = project.manifest;
  std::string text;
  const auto add = [&](std::string_view field, const auto& values) {
    for (const auto& value : values) text += fmt::format("{}: {}\n", field, value);
  };
  add("Excluded-DLL", manifest.excluded);
  add("Included-DLL", manifest.included);
  add("Assumed-DLL", manifest.assumed);
  add("Required", manifest.required);
  add("Supplier", manifest.suppliers);
  if (manifest.analyses_libraries) text += "Analyzed: libraries\n";
  if (manifest.analyses_programs) text += "Analyzed: programs\n";
  for (const auto& [key, member] : project.members) {
    if (member->origin) text += fmt::format("File: {}\n", format_origin(*member));
  }
  return text.empty() ? text : "Format: 2\n" + text;
}

void read_manifest(Project& project) {
  const std::string path = manifest_path(project);
  const Member* const member = project.find(path);
  const std::string text = member != nullptr ? member->text() : "";
  const auto values = [&](std::string_view field) {
    Strings all;
    for_each_header(text, field, [&](std::string_view value) { all.emplace_back(value); });
    return all;
  };
  const auto set_of = [](const Strings& all) { return std::set(all.begin(), all.end()); };
  project.manifest = {.excluded = values("Excluded-DLL"),
                      .included = values("Included-DLL"),
                      .assumed = values("Assumed-DLL"),
                      .required = set_of(values("Required")),
                      .suppliers = set_of(values("Supplier")),
                      .analyses_libraries = has(values("Analyzed"), "libraries"),
                      .analyses_programs = has(values("Analyzed"), "programs")};
  const std::string format = first_header(text, "Format").value_or("1");
  if (format == "1") return import_origins(project);
  const auto is_read = [&](const std::string& line) { return read_origin(line, project); };
  if (format != "2" || !std::ranges::all_of(values("File"), is_read)) {
    throw Error(path + " is damaged, or from a later wheelrepair",
                "use that wheelrepair, or repair the original instead");
  }
}

}  // namespace wheelrepair
