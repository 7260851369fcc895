#include "api/release.hpp"

#include "api/check.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "site/sbom.hpp"

namespace wheelrepair {
namespace {

std::string own_license(std::string_view metadata) {
  // Some put the whole text there, which the folded lines' indents then part from its title.
  const std::string text = first_header(metadata, "License").value_or("");
  return first_header(metadata, "License-Expression").value_or(text.substr(0, text.find("    ")));
}

void add_licenses(const Graph& graph, ReleasedWheel& wheel) {
  const Project& project = *graph.project;
  if (!project.is_companion)
    wheel.licenses[own_license(wheel.metadata)].insert(project.distribution);
  for (const BinaryFile* file : project.binaries) {
    const Family* const family = graph.family_of(file->name);
    if (is_component(*file)) {
      const Origin& dll = *file->origin;
      wheel.licenses[dll.license].insert(dll.package.empty() ? dll.name : dll.package);
    } else if (family != nullptr && family->role == Role::library) {
      wheel.licenses[family->license].insert(family->name);  // The build has copied it itself.
    }
  }
}

ReleasedWheel describe_wheel(const Path& wheel, const Judgement& judgement,
                             const Settings& settings) {
  const Project& project = *judgement.graph.project;
  const FileSnapshot& file = project.wheel->file();
  ReleasedWheel released{wheel, file.info.size, to_hex(digest_of(*file.open())),
                         WheelName::parse(file_name(wheel)), project.is_companion};
  released.metadata = project.read_in_dist_info("METADATA");
  add_licenses(judgement.graph, released);
  released.needs = judgement.needs;
  released.findings = judgement.findings;
  // Too little is known of what earlier ones lack to promise them unasked.
  released.windows = settings.machine.windows.value_or(
      settings.catalog->windows.find("10").value_or(WindowsRelease()));
  const Needs::WindowsImport* const newest = released.needs.oldest_windows();
  if (newest != nullptr && released.windows.is_older_than(newest->since))
    released.windows = newest->since;
  return released;
}

}  // namespace

std::vector<ReleasedWheel> describe_for_release(std::vector<Path> wheels,
                                                const Settings& settings) {
  if (const auto folder = std::ranges::find_if(wheels, is_folder); folder != wheels.end())
    fail("{}: a release is made of wheels, and this is a folder", to_text(*folder));
  std::vector<Checked> all = check_targets(wheels, settings, {});
  for (const Checked& wheel : all) {
    for (const Dependency* other : wheel.judged().graph.dependencies.all()) {
      if (other->is_companion && other->project &&
          std::ranges::none_of(wheels, std::bind_front(is_same_file, other->project->path)))
        wheels.push_back(other->project->path);
    }
  }
  if (wheels.size() > all.size()) all = check_targets(wheels, settings, {});
  std::vector<ReleasedWheel> released;
  released.reserve(all.size());
  for (const Checked& wheel : all)
    released.push_back(describe_wheel(wheel.path, wheel.judged(), settings));
  return released;
}

}  // namespace wheelrepair
