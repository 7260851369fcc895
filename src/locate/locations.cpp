#include "locate/locations.hpp"

#include <ranges>
#include <set>

#include "base/error.hpp"
#include "base/file_source.hpp"
#include "locate/releases.hpp"

namespace wheelrepair {
namespace {

using Kind = SearchFolder::Kind;

struct Root {
  Path path;
  std::string label;
  Kind kind = Kind::discovered;
};

std::vector<Path> path_folders(const Environment& environment) {
  std::vector<Path> folders;
  for (const std::string& entry : split_list(variable(environment, "PATH"))) {
    if (Path folder = clean_path(entry); is_folder(folder)) folders.push_back(std::move(folder));
  }
  return folders;
}

/// The installation or virtual environment of the first python.exe there.
std::optional<Path> python_on_path(const Environment& environment) {
  for (const Path& folder : path_folders(environment)) {
    // The Store's alias is an empty file, and no installation.
    if (file_info(folder / "python.exe").value_or(FileInfo()).size > 0)
      return iequals(file_name(folder), "Scripts") ? folder.parent_path() : folder;
  }
  return std::nullopt;
}

std::optional<Path> windows_root(const Environment& environment) {
  for (const std::string_view name : {"SystemRoot", "WINDIR"}) {
    if (const Path root = clean_path(variable(environment, name)); !root.empty())
      return absolute_path(root);
  }
  return std::nullopt;
}

/// The folder below which `relative` is `folder`.
std::optional<Path> root_above(Path folder, const std::string& relative) {
  const Strings parts = split(relative, "/");
  for (const std::string& part : std::views::reverse(parts)) {
    if (!iequals(file_name(folder), part)) return std::nullopt;
    folder = folder.parent_path();
  }
  return folder;
}

bool is_windows_folder(const Path& folder, const Environment& environment) {
  const Path full = absolute_path(folder);
  const std::optional<Path> top = windows_root(environment);
  return (top && path_below(*top, full)) || root_above(full, "Windows/System32") ||
         root_above(full, "Windows/SysWOW64");
}

std::optional<std::string> why_no_folder(const Path& path) {
  if (!file_info(path)) return "it does not exist";
  if (!is_folder(path)) return "it is a file";
  try {
    read_folder(path);
  } catch (const Error& error) {
    return error.what();
  }
  return std::nullopt;
}

class Locator {
 public:
  Locator(const Catalog& catalog, const SearchSettings& settings, Arch arch, const Listings& disk)
      : catalog_(catalog), settings_(settings), arch_(arch), disk_(disk) {}

  Locations search_order(const Releases& wanted) {
    for (const Path& folder : settings_.add_path) add_named_folder(folder);
    for (const LocationRule& rule : catalog_.locations) {
      if (rule.before_flags) add_roots(rule, rule.roots, wanted);
    }
    Strings flags;
    for (const LocationRule& rule : catalog_.locations) add_once(flags, rule.flag);
    for (const std::string& flag : flags) add_flag(flag);
    for (const LocationRule& rule : catalog_.locations) {
      const bool found = rule.before_flags || add_roots(rule, rule.roots, wanted);
      if (!found && !rule.if_absent.empty() && settings_.roots_for(rule.flag).empty())
        result_.absences.push_back(rule.if_absent);
    }
    for (const LocationRule& rule : catalog_.locations) add_roots(rule, rule.default_roots, wanted);

    const std::optional<Path> top = windows_root(settings_.environment);
    std::vector<Path> windows =
        top && arch_ == Arch::x86 ? disk_.glob(*top, "SysWOW64") : std::vector<Path>();
    if (top && windows.empty()) windows = disk_.glob(*top, "System32");
    for (const Path& folder : path_folders(settings_.environment)) {
      if (is_windows_folder(folder, settings_.environment)) {
        windows.push_back(folder);
      } else {
        add_loose_folder({folder, "PATH", Kind::on_path});
      }
    }
    // A toolkit's bin folder leads to the rest of it, which may never be on PATH.
    for (const auto& [rule, root] : implied_toolkits_) add_installation(*rule, root);
    for (const LocationRule& rule : catalog_.locations) add_roots(rule, rule.last_roots, wanted);
    for (const Path& folder : windows)
      add_folder({folder, folder, "the Windows folder", Kind::windows});
    return std::move(result_);
  }

  Locations rivals(const Path& site) {
    const auto add = [&](const std::vector<Path>& folders, const std::string& label) {
      for (const Path& folder : folders) {
        const auto is_known = [&](const SearchFolder& other) {
          return is_same_file(other.path, folder);
        };
        if (std::ranges::any_of(result_.folders, is_known)) continue;
        add_folder(
            {folder, folder, label, Kind::discovered, releases_of({folder}, {folder}, nullptr)});
      }
    };
    for (const Path& prefix : python_prefixes(site, settings_))
      add(disk_.glob(prefix, Strings{".", "Library/bin"}), "the Python environment");
    if (iequals(file_name(site), "site-packages"))
      add(disk_.glob(site, catalog_.package_dll_folders), "another package");
    add(path_folders(settings_.environment), "PATH");
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool holds_binaries(const std::vector<Path>& folders) const {
    const Strings patterns = {"*.dll", "*.drv", "*.so", "*.ocx", "*.pyd", "*.exe"};
    return std::ranges::any_of(
        folders, [&](const Path& folder) { return !disk_.glob(folder, patterns).empty(); });
  }

  void add_named_folder(const Path& folder) {
    const std::vector<Path> matched =
        is_folder(folder) ? std::vector{folder} : expand_wildcards(folder);
    for (const Path& path : matched) add_loose_folder({path, "--add-path", Kind::add_path});
    if (!holds_binaries(matched)) {
      const std::string fix = holds_binaries({folder / "bin"}) ? "; its bin folder does" : "";
      result_.unusable_flags.emplace_back("--add-path " + to_text(folder),
                                          why_no_folder(folder).value_or("it holds no DLL" + fix));
    }
  }

  void add_flag(const std::string& flag) {
    for (const Path& root : settings_.roots_for(flag)) {
      bool usable = false;
      std::string why = "it has none of the folders that such an installation keeps its DLLs in";
      for (const LocationRule& rule : catalog_.locations) {
        if (rule.flag != flag) continue;
        add_installation(rule, {root, "--" + flag, Kind::root_flag});
        usable |= holds_binaries(folders_of(rule, root));
        if (!folders_of(rule, root).empty())
          why = to_text(folders_of(rule, root).front()) + " holds no DLL";
      }
      if (holds_binaries({root}))
        why = "it is a folder of DLLs, and not the top of their installation";
      if (!usable)
        result_.unusable_flags.emplace_back(fmt::format("--{} {}", flag, to_text(root)),
                                            why_no_folder(root).value_or(why));
    }
  }

  [[nodiscard]] std::vector<Root> values_of(const std::string& name) const {
    if (name == "python") {
      const auto prefix = python_on_path(settings_.environment);
      return prefix ? std::vector<Root>{{*prefix, "the Python on PATH"}} : std::vector<Root>();
    }
    std::vector<Root> roots;
    if (name.starts_with("--")) {
      for (const Path& root : settings_.roots_for(name.substr(2))) roots.push_back({root, name});
    }
    for (const auto& [key, value] : settings_.environment) {
      if (matches(name, key) && !clean_path(value).empty())
        roots.push_back({clean_path(value.ends_with(':') ? value + '/' : value), key});
    }
    // The newest release first.
    std::ranges::stable_sort(
        roots, [](const Root& a, const Root& b) { return natural_less(b.label, a.label); });
    return roots;
  }

  /// Each pattern is a path, or "{VARIABLE}" and then a path below it.
  bool add_roots(const LocationRule& rule, const Strings& patterns, const Releases& wanted) {
    std::vector<Root> roots;
    for (const std::string& pattern : patterns) {
      if (!matches("{*}*", pattern)) {
        for (const Path& path : expand_wildcards(clean_path(pattern)))
          roots.push_back({path, rule.name});
        continue;
      }
      const std::size_t close = pattern.find('}');
      for (const Root& value : values_of(pattern.substr(1, close - 1))) {
        for (const Path& path : disk_.glob(value.path, pattern.substr(close + 1)))
          roots.push_back({path, value.label});
      }
    }
    // With nothing else to go by, the build used the default release rather than the newest.
    if (rule.toolkit != nullptr && !release_in(wanted, rule.toolkit).value_or(Release()).minor) {
      std::ranges::stable_partition(
          roots, [&](const Root& root) { return !release_in_variable(*rule.toolkit, root.label); });
    }
    for (Root& root : roots) {
      if (rule.before_flags) root.kind = Kind::build_variable;
      add_installation(rule, root);
    }
    return !roots.empty();
  }

  [[nodiscard]] std::string with_arch(std::string_view pattern) const {
    return replace_all(pattern, "{arch}", to_string(arch_));
  }

  [[nodiscard]] std::vector<Path> folders_of(const LocationRule& rule, const Path& root) const {
    std::vector<Path> folders;
    for (const std::string& pattern : rule.folders)
      append(folders, disk_.glob(root, with_arch(pattern)));
    std::erase_if(folders, [](const Path& folder) { return !is_folder(folder); });
    return folders;
  }

  /// `own` is the toolkit that `root` is known to be an installation of, if any.
  [[nodiscard]] Releases releases_of(const Root& root, const std::vector<Path>& folders,
                                     const Toolkit* own) const {
    Releases releases;
    for (const Toolkit& toolkit : catalog_.toolkits) {
      std::optional<Release> release =
          installed_release(disk_, toolkit, root.path, folders, &toolkit == own);
      const std::optional<Release> named = release_in_variable(toolkit, root.label);
      if (named && (!release || !release->minor)) release = named;
      if (release) releases.push_back(*release);
    }
    return releases;
  }

  void add_installation(const LocationRule& rule, const Root& root) {
    const std::vector<Path> folders = folders_of(rule, root.path);
    if (folders.empty()) return;
    const Releases releases = releases_of(root, folders, rule.toolkit);
    for (const Path& folder : folders) {
      const auto named = rule.named_in_path != nullptr
                             ? release_in_path(*rule.named_in_path, folder)
                             : std::nullopt;
      add_folder({folder, root.path, root.label, root.kind, named ? Releases{*named} : releases},
                 rule.only);
    }
  }

  /// A folder from PATH or --add-path, which may turn out to be part of a toolkit.
  void add_loose_folder(const Root& folder) {
    for (const LocationRule& rule : catalog_.locations) {
      for (const std::string& pattern : rule.toolkit != nullptr ? rule.folders : Strings()) {
        const auto top = root_above(absolute_path(folder.path), with_arch(pattern));
        if (!top || !installed_release(disk_, *rule.toolkit, *top, folders_of(rule, *top), false))
          continue;
        const Root root{*top, folder.label,
                        folder.kind == Kind::on_path ? Kind::on_path : Kind::discovered};
        implied_toolkits_.emplace_back(&rule, root);
        add_folder({folder.path, *top, folder.label, folder.kind,
                    releases_of(root, folders_of(rule, *top), rule.toolkit)});
        return;
      }
    }
    Releases releases = releases_of(folder, {folder.path}, nullptr);
    for (const Toolkit& toolkit : catalog_.toolkits) {
      const auto named = release_in_path(toolkit, folder.path);
      if (named && !release_in(releases, &toolkit)) releases.push_back(*named);
    }
    add_folder({folder.path, folder.path, folder.label, folder.kind, releases});
  }

  /// Lists the files that match `only`, or all if that is empty.
  void add_folder(SearchFolder folder, const Strings& only = {}) {
    folder.path = absolute_path(folder.path);
    folder.root = absolute_path(folder.root);
    folder.is_in_windows = is_windows_folder(folder.path, settings_.environment);
    const std::string key = to_text(folder.path / "");
    if (seen_.contains(key) || !is_folder(folder.path)) return;
    if (only.empty()) seen_.insert(key);
    for (const FolderEntry& entry : disk_.list(folder.path)) {
      if (entry.is_folder || (!only.empty() && !matches_any(only, entry.name))) continue;
      std::string& spelling = folder.files[lower(entry.name)];
      spelling = std::max(spelling, entry.name);  // Whatever order the system lists them in.
    }
    if (only.empty() || !folder.files.empty()) result_.folders.push_back(std::move(folder));
  }

  const Catalog& catalog_;
  const SearchSettings& settings_;
  Arch arch_;
  const Listings& disk_;
  std::vector<std::pair<const LocationRule*, Root>> implied_toolkits_;
  std::set<std::string> seen_;
  Locations result_;
};

}  // namespace

std::optional<Path> SearchFolder::find(std::string_view name) const {
  // Only what the listing holds is ever opened, so an import that names a path finds nothing.
  const auto found = files.find(lower(name));
  return found == files.end() ? std::nullopt : std::optional(path / to_path(found->second));
}

Strings Locations::installations() const {
  Strings paths;
  for (const SearchFolder& folder : folders) {
    const auto is_dll = [](const auto& file) { return file.first.ends_with(".dll"); };
    if (folder.is_in_windows || std::ranges::none_of(folder.files, is_dll)) continue;
    const Path root =
        iequals(file_name(folder.root), "bin") ? folder.root.parent_path() : folder.root;
    if (root.has_relative_path()) add_once(paths, to_text(root));
  }
  return paths;
}

std::map<std::string, std::string> read_venv_settings(const Path& prefix) {
  std::map<std::string, std::string> settings;
  for (const Path& config : glob(prefix, "pyvenv.cfg")) {
    for (const std::string& line : split(without_bom(read_text_file(config)), "\r\n")) {
      if (const std::size_t equals = line.find('='); equals != std::string::npos)
        settings[lower(trim(line.substr(0, equals)))] = trim(line.substr(equals + 1));
    }
  }
  return settings;
}

std::vector<Path> python_prefixes(const Path& site, const SearchSettings& settings) {
  std::vector<Path> prefixes = settings.roots_for("conda-prefix");
  if (iequals(file_name(site), "site-packages"))
    prefixes.push_back(site.parent_path().parent_path());
  for (const std::string_view name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const Path prefix = clean_path(variable(settings.environment, name));
    if (!prefix.empty()) add_once(prefixes, prefix);
  }
  if (const auto prefix = python_on_path(settings.environment)) add_once(prefixes, *prefix);
  // A virtual environment borrows its interpreter.
  for (const Path& prefix : std::vector(prefixes)) {
    const std::string home = read_venv_settings(prefix)["home"];
    if (!home.empty()) add_once(prefixes, clean_path(home));
  }
  return prefixes;
}

std::vector<Path> site_folders(const Path& site, const SearchSettings& settings) {
  std::vector<Path> sites;
  for (const Path& prefix : python_prefixes(site, settings)) {
    for (const Path& folder : glob(prefix, "Lib/site-packages")) {
      if (std::ranges::none_of(sites, std::bind_front(is_same_file, folder)))
        sites.push_back(folder);
    }
  }
  if (!site.empty() && std::ranges::none_of(sites, std::bind_front(is_same_file, site)))
    sites.insert(sites.begin(), site);
  return sites;
}

Locations find_locations(const Catalog& catalog, const SearchSettings& settings, Arch arch,
                         const Releases& wanted, const Listings& disk) {
  return Locator(catalog, settings, arch, disk).search_order(wanted);
}

Locations find_rival_locations(const Catalog& catalog, const SearchSettings& settings,
                               const Path& site) {
  return Locator(catalog, settings, Arch::other, Listings()).rivals(site);
}

}  // namespace wheelrepair
