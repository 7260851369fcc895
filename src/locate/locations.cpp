#include "locate/locations.hpp"

#include <ranges>
#include <set>

#include "base/error.hpp"
#include "locate/cuda_version.hpp"

namespace wheelrepair {
namespace {

using Kind = SearchFolder::Kind;

struct Root {
  Path path;
  std::string label;
};

bool is_windows_folder(const Path& folder, const Environment& environment) {
  const Path full = absolute_path(folder);
  const std::string inside = to_text(full / "");
  for (const std::string_view name : {"SystemRoot", "WINDIR"}) {
    const Path windows = clean_path(variable(environment, name));
    if (!windows.empty() && istarts_with(inside, to_text(absolute_path(windows) / ""))) return true;
  }
  return iequals(file_name(full.parent_path()), "Windows") &&
         matches_any({"System32", "SysWOW64"}, file_name(full));
}

class Locator {
 public:
  Locator(const Options& options, Arch arch, std::optional<Toolkit> wanted)
      : options_(options), arch_(arch), wanted_(wanted), path_(path_folders(options.environment)) {}

  Locations run() {
    for (const Path& folder : options_.add_path) {
      if (!is_folder(folder)) result_.unusable_flags.push_back("--add-path " + to_text(folder));
      add_loose_folder(folder, "--add-path", Kind::add_path);
    }
    for (const std::string_view flag : {"cuda-root", "oneapi-root", "conda-prefix"}) add_flag(flag);
    for (const LocationRule& rule : catalog().locations) add_roots(rule, rule.roots);
    for (const LocationRule& rule : catalog().locations) add_roots(rule, rule.default_roots);

    std::vector<Path> windows = windows_folders();
    for (const Path& folder : path_) {
      if (is_windows_folder(folder, options_.environment)) {
        windows.push_back(folder);
      } else {
        add_loose_folder(folder, "PATH", Kind::discovered);
      }
    }
    // A toolkit's bin folder leads to the rest of it: CUPTI is never on PATH.
    for (const auto& [rule, root] : implied_toolkits_)
      add_installation(*rule, root, Kind::discovered);
    for (const Path& folder : windows) {
      add_folder({folder, folder, "the Windows folder", Kind::windows}, {});
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] const std::vector<Path>& flag_values(std::string_view flag) const {
    if (flag == "cuda-root") return options_.cuda_root;
    return flag == "oneapi-root" ? options_.oneapi_root : options_.conda_prefix;
  }

  void add_flag(std::string_view flag) {
    const std::string label = fmt::format("--{}", flag);
    for (const Path& root : flag_values(flag)) {
      bool usable = false;
      for (const LocationRule& rule : catalog().locations) {
        if (rule.flag != flag || folders_of(rule, root).empty()) continue;
        usable = true;
        add_installation(rule, {root, label}, Kind::root_flag);
      }
      if (!usable) result_.unusable_flags.push_back(fmt::format("{} {}", label, to_text(root)));
    }
  }

  /// The prefix of the first python.exe on PATH.
  [[nodiscard]] std::vector<Root> python_prefix() const {
    for (const Path& folder : path_) {
      if (!file_info(folder / "python.exe")) continue;
      const bool in_venv = iequals(file_name(folder), "Scripts");
      return {{in_venv ? folder.parent_path() : folder, "the Python on PATH"}};
    }
    return {};
  }

  [[nodiscard]] std::vector<Root> values_of(const std::string& name) const {
    if (name == "python") return python_prefix();
    std::vector<Root> roots;
    if (name.starts_with("--")) {
      for (const Path& root : flag_values(name.substr(2))) roots.push_back({root, name});
    }
    for (const auto& [key, value] : options_.environment) {
      if (matches(name, key) && !clean_path(value).empty())
        roots.push_back({clean_path(value), key});
    }
    std::ranges::stable_sort(roots, [](const Root& a, const Root& b) {
      return natural_less(b.label, a.label);  // The newest toolkit first.
    });
    return roots;
  }

  /// Each pattern is "{VARIABLE}" and then a path below it.
  void add_roots(const LocationRule& rule, const Strings& patterns) {
    std::vector<Root> roots;
    for (const std::string& pattern : patterns) {
      const std::size_t close = pattern.find('}');
      for (const Root& value : values_of(pattern.substr(1, close - 1))) {
        for (Path& path : glob(value.path, pattern.substr(close + 1))) {
          roots.push_back({std::move(path), value.label});
        }
      }
    }
    // With nothing else to go by, the build used the default toolkit rather than the newest.
    if (rule.is_cuda_toolkit && (!wanted_ || !wanted_->minor)) {
      std::ranges::stable_partition(
          roots, [](const Root& root) { return !version_in_variable(root.label); });
    }
    for (const Root& root : roots) add_installation(rule, root, Kind::discovered);
  }

  [[nodiscard]] std::string with_arch(std::string_view pattern) const {
    return replace_all(pattern, "{arch}", to_string(arch_));
  }

  [[nodiscard]] std::vector<Path> folders_of(const LocationRule& rule, const Path& root) const {
    std::vector<Path> folders;
    for (const std::string& pattern : rule.folders) {
      for (Path& folder : glob(root, with_arch(pattern))) {
        if (is_folder(folder)) folders.push_back(std::move(folder));
      }
    }
    return folders;
  }

  void add_installation(const LocationRule& rule, const Root& root, Kind kind) {
    const std::vector<Path> folders = folders_of(rule, root.path);
    if (folders.empty()) return;
    std::optional<Toolkit> cuda = installed_cuda(root.path, folders, rule.is_cuda_toolkit);
    if (!cuda || !cuda->minor) {
      if (const auto named = version_in_variable(root.label)) cuda = named;
    }
    for (const Path& folder : folders) {
      const auto built_for = rule.names_cuda_in_path ? cuda_in_path(folder) : std::nullopt;
      add_folder({folder, root.path, root.label, kind, built_for ? built_for : cuda}, rule.only);
    }
  }

  /// A folder from PATH or --add-path, which may turn out to be part of a CUDA toolkit.
  void add_loose_folder(const Path& folder, const std::string& label, Kind kind) {
    for (const LocationRule& rule : catalog().locations) {
      if (!rule.is_cuda_toolkit) continue;
      for (const std::string& pattern : rule.folders) {
        const auto root = root_above(absolute_path(folder), with_arch(pattern));
        const auto cuda =
            root ? installed_cuda(*root, folders_of(rule, *root), false) : std::nullopt;
        if (!root || !cuda) continue;
        implied_toolkits_.emplace_back(&rule, Root{*root, label});
        add_folder(
            {folder, *root, label, kind, installed_cuda(*root, folders_of(rule, *root), true)}, {});
        return;
      }
    }
    const auto cuda = installed_cuda(folder, {folder}, false);
    add_folder({folder, folder, label, kind, cuda ? cuda : cuda_in_path(folder)}, {});
  }

  static std::optional<Path> root_above(Path folder, const std::string& relative) {
    const Strings parts = split(relative, "/");
    for (const std::string& part : std::views::reverse(parts)) {
      if (!iequals(file_name(folder), part)) return std::nullopt;
      folder = folder.parent_path();
    }
    return folder;
  }

  [[nodiscard]] std::vector<Path> windows_folders() const {
    for (const std::string_view name : {"SystemRoot", "WINDIR"}) {
      const Path windows = clean_path(variable(options_.environment, name));
      if (windows.empty()) continue;
      const std::vector<Path> wow64 = glob(windows, "SysWOW64");
      return arch_ == Arch::x86 && !wow64.empty() ? wow64 : glob(windows, "System32");
    }
    return {};
  }

  void add_folder(SearchFolder folder, const Strings& only) {
    folder.path = absolute_path(folder.path);
    folder.root = absolute_path(folder.root);
    const std::string key = to_text(folder.path / "");
    if (seen_.contains(key)) return;
    if (only.empty()) seen_.insert(key);
    folder.list_files(only);
    if (only.empty() ? is_folder(folder.path) : !folder.files.empty()) {
      result_.folders.push_back(std::move(folder));
    }
  }

  const Options& options_;
  Arch arch_;
  std::optional<Toolkit> wanted_;
  std::vector<Path> path_;
  std::vector<std::pair<const LocationRule*, Root>> implied_toolkits_;
  std::set<std::string> seen_;
  Locations result_;
};

}  // namespace

void SearchFolder::list_files(const Strings& only) {
  for (const FolderEntry& entry : list_folder(path)) {
    if (entry.is_folder || !contains(entry.name, ".")) continue;
    if (!only.empty() && !matches_any(only, entry.name)) continue;
    std::string& spelling = files[lower(entry.name)];
    spelling = std::max(spelling, entry.name);  // Whatever order the system lists them in.
  }
}

std::optional<Path> SearchFolder::find(std::string_view name) const {
  // Only what the listing holds is ever opened, so an import that names a path finds nothing.
  const auto found = files.find(lower(name));
  return found == files.end() ? std::nullopt : std::optional(path / to_path(found->second));
}

std::vector<Path> path_folders(const Environment& environment) {
  std::vector<Path> folders;
  for (const std::string& entry : split_list(variable(environment, "PATH"))) {
    if (Path folder = clean_path(entry); is_folder(folder)) folders.push_back(std::move(folder));
  }
  return folders;
}

Locations find_locations(const Options& options, Arch arch, std::optional<Toolkit> wanted) {
  return Locator(options, arch, wanted).run();
}

}  // namespace wheelrepair
