#include "plan/companions.hpp"

#include "base/error.hpp"
#include "plan/edits.hpp"
#include "plan/freezing.hpp"
#include "plan/snippet.hpp"
#include "site/own_code.hpp"
#include "site/sbom.hpp"
#include "site/scan.hpp"

namespace wheelrepair {
namespace {

std::string as_in_file_names(std::string_view project) {
  return replace_all(project, "-", "_");
}

/// No other build's DLLs can end up in this folder, and no other build's loader looks there.
std::string folder_for(const Project& whole, const std::vector<BinaryFiles>& parts) {
  Hasher hasher;
  for (const BinaryFiles& part : parts) {
    for (const BinaryFile* file : part) hasher.update(file->name + '/' + file->sha256);
  }
  return fmt::format("{}.dlls-{}", as_in_file_names(whole.name),
                     to_hex(hasher.finish()).substr(0, 16));
}

/// By path below .dist-info.
std::map<std::string, std::string> texts_for(const Project& whole, const BinaryFiles& files) {
  std::map<std::string, std::string> texts;
  for (const BinaryFile* file : files) {
    if (!is_component(*file)) continue;
    for (const Member* text :
         whole.starting_with(in_folder(whole.dist_info, file->origin->license_folder()) + '/'))
      texts[text->path.substr(whole.dist_info.size() + 1)] = text->text();
  }
  std::string& wheel = texts["WHEEL"] = fmt::format(
      "Wheel-Version: 1.0\nGenerator: {}\nRoot-Is-Purelib: false\n", kCompanionGenerator);
  for (const std::string& platform : whole.tags.platforms)
    wheel += fmt::format("Tag: py3-none-{}\n", platform);
  return texts;
}

ProjectPtr make_companion(const Project& whole, const std::string& name, const std::string& folder,
                          const BinaryFiles& files, const SizeLimit& limit) {
  // Its date is not the build's, so that every build gives the same file.
  Project companion{.standing = Project::Standing::passed_on,
                    .path = whole.path,
                    .wheel = whole.wheel,
                    .name = name,
                    .date = DosTime()};
  // The version stands for all that decides its bytes, so one file name never has two contents.
  Hasher hasher;
  hasher.update(fmt::format("{} {}", folder, limit.compression_level));
  for (const BinaryFile* file : files) {
    const std::shared_ptr<Member> moved = file->clone();
    moved->path = in_folder(folder, file->name);
    moved->entry.reset();
    companion.insert(moved);
    hasher.update(fmt::format(" {} {} {}", file->name, file->sha256, file->packed_size));
  }
  const auto texts = texts_for(whole, files);
  for (const auto& [path, text] : texts) hasher.update(fmt::format("{}/{}", path, text));
  hasher.update(format_manifest(companion) + format_sbom(companion));
  // PyPI refuses local versions, so no stranger can publish one that meets the pin.
  const std::string version =
      std::string(kCompanionVersion) + to_hex(hasher.finish()).substr(0, 20);
  const std::string stem = fmt::format("{}-{}", as_in_file_names(name), version);
  for (const auto& [path, text] : texts)
    companion.put_text(in_folder(stem + ".dist-info", path), text);
  companion.put_text(
      stem + ".dist-info/METADATA",
      fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\nSummary: DLLs that {} needs\n",
                  name, version, whole.name));
  companion.wheel_name = fmt::format("{}-py3-none-{}.whl", stem, join(whole.tags.platforms, "."));
  read_dist_info(companion);
  companion.arch = whole.arch;
  return limit.pack(share(std::move(companion)));
}

/// All that the wheel's snippets did, and the loading of what has moved.
python::Loader loader_after(const Project& whole, const std::vector<python::Borrowed>& moved) {
  python::Loader loader{.borrowed = moved, .supports_legacy = has_legacy_pythons(whole)};
  for (const Member* file : whole.python_files()) {
    const python::Loader old = file->python->loader.value_or(python::Loader());
    for (const std::string& folder : old.folders) add_once(loader.folders, folder);
    for (const std::string& project : old.providers) add_once(loader.providers, project);
    for (const python::Borrowed& dll : old.borrowed) add_once(loader.borrowed, dll);
    for (const std::string& path : old.preload) add_once(loader.preload, path);
    for (const std::string& path : old.legacy_preload) add_once(loader.legacy_preload, path);
  }
  add_once(loader.folders, whole.layout.folder);
  // delvewheel's snippet lists none: it loads the whole folder.
  for (const BinaryFile* file : whole.binaries) {
    if (loader.supports_legacy && !whole.layout.own_folder &&
        file->kind == BinaryFile::Kind::library &&
        iequals(site_folder(file->path), whole.layout.folder))
      add_once(loader.legacy_preload, std::string(installed_path(file->path)));
  }
  const auto has_moved = [&](const std::string& path) {
    return std::ranges::any_of(moved, [&](const python::Borrowed& dll) {
      return iequals(name_of(dll.path), name_of(path));
    });
  };
  std::erase_if(loader.preload, has_moved);
  std::erase_if(loader.legacy_preload, has_moved);
  return loader;
}

}  // namespace

std::vector<ProjectPtr> make_companions(Planner& planner, const Project& whole,
                                        const std::vector<BinaryFiles>& parts,
                                        const Strings& snippet_files, const SizeLimit& limit) {
  std::set<std::string> files(snippet_files.begin(), snippet_files.end());
  for (const Member* file : whole.python_files()) {
    if (file->python->loader) files.insert(file->path);
  }
  if (files.empty())
    fail("no Python code runs before its DLLs load, so it could not reach a companion wheel");

  const std::string folder = folder_for(whole, parts);
  std::vector<ProjectPtr> wheels;
  std::vector<python::Borrowed> moved;
  Strings requirements;
  Project main = whole;
  for (const BinaryFiles& part : parts) {
    const std::string name = fmt::format("{}{}{}", whole.name, kCompanionInfix, wheels.size() + 1);
    wheels.push_back(make_companion(whole, name, folder, part, limit));
    requirements.push_back(fmt::format("{}=={}", name, wheels.back()->version));
    for (const BinaryFile* file : part) {
      moved.push_back({name, in_folder(folder, file->name)});
      main.remove(file->path);
    }
  }
  python::Loader loader = loader_after(whole, moved);
  loader.freezer_module = put_freezer_hook(main, loader);
  for (const std::string& file : files) {
    const Member* const member = whole.find(file);
    put_snippet(main, planner.settings, file, member != nullptr ? member->text() : "", loader);
  }
  edit_metadata(main, [&](const std::string& text) {
    return add_headers(text, "Requires-Dist", requirements);
  });
  keep_emptied_folders(whole, main);
  main.code = reread_own_code(main, false);
  wheels.push_back(limit.pack(share(std::move(main))));
  return wheels;
}

}  // namespace wheelrepair
