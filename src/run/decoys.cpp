#include "run/decoys.hpp"

#include <fmt/format.h>

namespace wheelrepair {
namespace {

/// Every package uses the C++ runtime, so a decoy of that would test them and not the wheel.
bool is_vendors(const Family* family) {
  return family != nullptr && family->role == Role::library &&
         (family->never_edit || !family->keep_name.empty());
}

/// The wheels' own, and those that they leave to an installed project.
std::map<DllName, Path> find_vendor_dlls(const Testbed& testbed) {
  std::map<DllName, Path> dlls;
  for (const Graph* wheel : testbed.wheels) {
    for (const BinaryFile* file : wheel->project->binaries) {
      if (is_vendors(wheel->family_of(file->name)) && file->runs_on(wheel->project->arch))
        dlls.emplace(file->name, testbed.prefix.path_of(file->path));
    }
    for (const std::string& file : testbed.declared_files) {
      const std::string name = file_name(to_path(file));
      if (wheel->loader.borrowed().contains(name) && is_vendors(wheel->family_of(name)))
        dlls.emplace(name, to_path(file));
    }
  }
  return dlls;
}

/// CUDA_PATH, CUDA_HOME and CUDA_PATH_V12_6.
Strings variables_of(const Testbed& testbed, const Toolkit& toolkit) {
  Strings names;
  for (const LocationRule& rule : testbed.catalog().locations) {
    for (const std::string& root : rule.roots) {
      if (rule.toolkit == &toolkit && matches("{*}", root) && !has(root, '*'))
        names.emplace_back(trim(root, "{}"));
    }
  }
  for (const Graph* wheel : testbed.wheels) {
    const std::optional<Release> release = release_in(wheel->built_with, &toolkit);
    if (release && release->minor && !toolkit.version_variable.empty())
      names.push_back(
          fmt::format("{}{}_{}", toolkit.version_variable, release->major, *release->minor));
  }
  return names;
}

}  // namespace

void plant_decoys(const Testbed& testbed, Environment& environment) {
  const std::map<DllName, Path> dlls = find_vendor_dlls(testbed);
  if (dlls.empty()) return;
  const Path root = testbed.prefix.root() / kDecoyFolder;
  // Code that registers a toolkit's folders fails if one is not there.
  for (const std::string_view folder : {"bin/x64", "lib/x64", "include"})
    make_folders(root / to_path(folder));
  for (const auto& [name, installed] : dlls) {
    if (!file_info(installed)) continue;
    // Windows may report a hard link under either of its names, so this is a true copy.
    testbed.prefix.write(fmt::format("{}/bin/{}", kDecoyFolder, name.text()),
                         *FileSnapshot::take(installed).open());
    const Toolkit* const toolkit = testbed.catalog().family_of(name.text())->toolkit;
    if (toolkit == nullptr) continue;
    for (const std::string& variable : variables_of(testbed, *toolkit))
      environment[upper(variable)] = to_text(root);
  }
  const std::string bin = to_text(root / "bin");
  environment["PATH"] += has(bin, ';') ? ";\"" + bin + '"' : ';' + bin;
}

}  // namespace wheelrepair
