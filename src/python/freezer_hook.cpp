#include "python/freezer_hook.hpp"

#include <fmt/format.h>

#include "python/snippet.hpp"

namespace wheelrepair::python {
namespace {

constexpr std::string_view kHookMarker = "# wheelrepair wrote this file for PyInstaller.\n";

constexpr std::string_view kHookModule = R"(import os


def hook_dirs():
    from PyInstaller.compat import importlib_metadata
    points = importlib_metadata.distribution({}).entry_points
    own = [point.load()() for point in points if point.name == 'own-hook-dirs']
    return [os.path.dirname(__file__)] + [folder for folders in own for folder in folders]
)";

// What lies outside site-packages, as MKL does, goes to the top of the program, where PyInstaller
// puts it too.
constexpr std::string_view kHookScript = R"(import fnmatch, posixpath
from PyInstaller.compat import importlib_metadata

binaries, datas = [], []
for project, patterns in [({}, {})] + [(name, ['*.dll']) for name in {}]:
    try:
        files = importlib_metadata.files(project) or []
    except importlib_metadata.PackageNotFoundError:
        continue
    for file in files:
        path = file.as_posix().replace('\\', '/')
        if any(fnmatch.fnmatch(path, pattern.replace('[', '[[]')) for pattern in patterns):
            folder = '' if path.startswith('../') else posixpath.dirname(path)
            into = binaries if path.lower().endswith(('.dll', '.pyd')) else datas
            into.append((str(file.locate()), folder or '.'))
)";

}  // namespace

std::string FreezerHook::folder() const {
  return "_wheelrepair_" + replace_all(project, "-", "_");
}

std::string FreezerHook::module() const {
  return folder() + ".freezing";
}

std::vector<std::pair<std::string, std::string>> FreezerHook::files() const {
  const std::string path = replace_all(module(), ".", "/") + ".py";
  const std::string marker(kHookMarker);
  return {{path, marker + fmt::format(kHookModule, literal(project))},
          {in_folder(folder_of(path), fmt::format("hook-{}.py", module())),
           marker + fmt::format(kHookScript, literal(project), list_literal(patterns),
                                list_literal(lenders))}};
}

std::string FreezerHook::added_to_entry_points(std::string_view text) const {
  constexpr std::string_view kGroup = "[pyinstaller40]";
  const std::string entry = fmt::format("hook-dirs = {}:hook_dirs\n", module());
  if (contains(text, trim(entry))) return std::string(text);
  std::string result;
  bool is_in_group = false;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (trim(line).starts_with('[')) is_in_group = trim(line) == kGroup;
    // Installers refuse a second entry of one name.
    const bool is_own = is_in_group && trim(line.substr(0, line.find('='))) == "hook-dirs";
    result += is_own ? fmt::format("own-{}\n", trim(line)) : fmt::format("{}\n", line);
    if (trim(line) == kGroup) result += entry;
  }
  return contains(result, entry) ? result : fmt::format("{}{}\n{}", result, kGroup, entry);
}

bool is_freezer_hook(std::string_view source) {
  return source.starts_with(kHookMarker);
}

}  // namespace wheelrepair::python
