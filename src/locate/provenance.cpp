#include "locate/provenance.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/file_source.hpp"
#include "base/paths.hpp"
#include "locate/license_text.hpp"

namespace wheelrepair {
namespace {

std::string text_at(const nlohmann::json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

nlohmann::json read_record(const Path& path) {
  std::string text;
  try {
    text = read_text_file(path);
  } catch (const Error&) {
    return {};  // Its DLLs are then reported as having no known licence.
  }
  if (!contains(text, ".dll\"") && !contains(text, ".DLL\"")) return {};
  // Most of a record is "paths_data", which repeats "files" at length.
  const auto keep = [](int depth, nlohmann::json::parse_event_t event,
                       const nlohmann::json& value) {
    return depth != 1 || event != nlohmann::json::parse_event_t::key || value != "paths_data";
  };
  return nlohmann::json::parse(text, keep, false);
}

bool holds_license_text(const Path& file) {
  try {
    return is_license_text(file_name(file), read_text_file(file));
  } catch (const Error&) {
    return false;  // A folder, a dangling link, or far too large.
  }
}

std::vector<Path> texts_at(const Path& root, const Strings& patterns) {
  std::vector<Path> files = glob(root, patterns);
  std::erase_if(files, std::not_fn(holds_license_text));
  return files;
}

}  // namespace

const std::vector<Path>& ProvenanceFinder::licenses_in(const Path& folder) {
  const auto [entry, is_new] = licenses_.try_emplace(folder);
  if (is_new) entry->second = texts_at(folder, {"*licen?e*", "copying*", "eula*"});
  return entry->second;
}

const std::map<std::string, Path>& ProvenanceFinder::licenses_of(const CondaPackage& package) {
  const auto [entry, is_new] = conda_licenses_.try_emplace(package.unpacked);
  if (is_new && !package.unpacked.empty()) {
    const Path folder = package.unpacked / "info" / "licenses";
    for (const std::string& file : list_tree(folder).files) {
      if (holds_license_text(folder / to_path(file))) entry->second[file] = folder / to_path(file);
    }
  }
  return entry->second;
}

const ProvenanceFinder::OwnerOfFile& ProvenanceFinder::conda_owners(const Path& prefix) {
  const auto [entry, is_new] = prefixes_.try_emplace(prefix);
  if (!is_new) return entry->second;
  for (const Path& path : glob(prefix, "conda-meta/*.json")) {
    const nlohmann::json record = read_record(path);
    if (!record.contains("files")) continue;
    const CondaPackage owner{
        {text_at(record, "name"), text_at(record, "version"), true, text_at(record, "license"), {}},
        clean_path(text_at(record, "extracted_package_dir"))};
    for (const nlohmann::json& file : record["files"]) {
      if (!file.is_string()) continue;
      const std::string name = replace_all(lower(file.get<std::string>()), "\\", "/");
      if (name.ends_with(".dll")) entry->second.emplace(name, owner);
    }
  }
  return entry->second;
}

Provenance ProvenanceFinder::find(const Path& dll, const SearchFolder& folder,
                                  const Family* family) {
  Provenance found;
  constexpr int kDeepestInPrefix = 4;  // Library/mingw-w64/bin/x.dll
  Path prefix = dll;
  std::string relative;
  for (int depth = 0; depth < kDeepestInPrefix && !found.from_conda; ++depth) {
    relative = in_folder(lower(file_name(prefix)), relative);
    prefix = prefix.parent_path();
    const OwnerOfFile& owners = conda_owners(prefix);
    if (const auto owner = owners.find(relative); owner != owners.end()) {
      found = owner->second.provenance;
      found.license_files = licenses_of(owner->second);
    }
  }
  const std::string stem(stem_of(file_name(dll)));
  if (family != nullptr && found.package.empty()) found.package = family->name;
  if (family != nullptr && found.license.empty()) found.license = family->license;
  const auto take = [&](const Strings& patterns, const auto& files_for) {
    for (const std::string& pattern : patterns) {
      if (!found.license_files.empty()) return;
      for (const Path& file : files_for(pattern))
        found.license_files.emplace(file_name(file), file);
    }
  };
  const auto beside = [&](const std::string& pattern) {
    std::vector<Path> files = licenses_in(dll.parent_path());
    std::erase_if(files, [&](const Path& file) { return !matches(pattern, file_name(file)); });
    return files;
  };
  const auto below_root = [&](const std::string& pattern) {
    return texts_at(folder.root, {pattern});
  };
  take({stem + ".licen?e*", stem + "-licen?e*", stem + "_licen?e*", stem + ".dll.licen?e*",
        "licen?e?" + stem, "licen?e?" + stem + ".*"},
       beside);
  if (family != nullptr && !found.from_conda) take(family->license_files, below_root);
  // A conda environment's and Windows' folders hold many products.
  if (!found.from_conda && !folder.is_in_windows)
    take({"licen?e", "licen?e.*", "licen?e-*", "copying*", "eula*"}, beside);
  return found;
}

}  // namespace wheelrepair
