#include "locate/python_environment.hpp"

#include "base/error.hpp"
#include "wheel/member.hpp"

namespace wheelrepair {
namespace {

constexpr std::string_view kSitePackages = "Lib/site-packages";

std::optional<Version> version_of_interpreter(const Path& folder) {
  for (const Path& dll : glob(folder, "python3?*.dll")) {
    const std::string name = file_name(dll);
    if (is_digit(name[7])) return Version::find_in("3." + name.substr(7));
  }
  return std::nullopt;
}

PythonEnvironment describe_environment(const Path& prefix, const Path& site) {
  PythonEnvironment environment{prefix, {site}};
  std::vector<Path> prefixes = {prefix};
  std::map<std::string, std::string> settings = read_venv_settings(prefix);
  if (!settings["home"].empty()) prefixes.push_back(clean_path(settings["home"]));
  if (iequals(settings["include-system-site-packages"], "true") && prefixes.size() > 1)
    append(environment.sites, glob(prefixes.back(), kSitePackages));
  environment.python = Version::find_in(settings["version"] + ' ' + settings["version_info"]);
  for (const Path& folder : prefixes) {
    const auto version = version_of_interpreter(folder);
    if (!environment.python) environment.python = version;
    if (version) {
      environment.python_folders.push_back(folder);
      const auto binary = BinaryFile::on_this_machine(glob(folder, "python3?*.dll").front()).binary;
      if (binary) environment.arch = binary->arch;
    }
    if (is_folder(folder / "conda-meta"))
      append(environment.conda_folders,
             glob(folder, Strings{"Library/mingw-w64/bin", "Library/bin", "bin"}));
  }
  return environment;
}

}  // namespace

std::optional<PythonEnvironment> PythonEnvironment::at(const Path& folder) {
  if (matches("python*.exe", file_name(folder)) && !is_folder(folder)) {
    const Path home = absolute_path(folder).parent_path();
    return at(iequals(file_name(home), "Scripts") ? home.parent_path() : home);
  }
  if (!is_folder(folder) || !glob(folder, "__init__.*").empty()) return std::nullopt;
  Path full = absolute_path(folder).lexically_normal();
  if (!full.has_filename()) full = full.parent_path();
  if (iequals(file_name(full), "site-packages"))
    return describe_environment(full.parent_path().parent_path(), full);
  std::vector<Path> sites = glob(full, kSitePackages);
  if (sites.empty() && !glob(full, "*.dist-info").empty()) return describe_environment(full, full);
  if (sites.empty()) sites = glob(full, in_folder("*", kSitePackages));
  if (sites.size() != 1) return std::nullopt;
  return describe_environment(sites[0].parent_path().parent_path(), sites[0]);
}

PythonEnvironment PythonEnvironment::active(const SearchSettings& settings) {
  for (const Path& prefix : python_prefixes({}, settings)) {
    if (auto environment = at(prefix)) return std::move(*environment);
  }
  throw Error("no Windows Python environment is active",
              "activate one, or name its folder: `wheelrepair doctor C:\\path\\to\\venv`");
}

}  // namespace wheelrepair
