// Copies in the Python environment or on PATH that can be loaded in place of a package's DLLs, or
// beside them. Windows reuses whichever DLL of a name was loaded first.
#include "base/error.hpp"
#include "check/doctor.hpp"
#include "locate/cuda_version.hpp"

namespace wheelrepair {
namespace {

std::vector<SearchFolder> rival_folders(const Inventory& inventory, const Options& options) {
  std::vector<SearchFolder> folders;
  const auto add = [&](const Path& path, const std::string& label) {
    const auto is_known = [&](const SearchFolder& other) { return is_same_file(other.path, path); };
    if (!is_folder(path) || std::ranges::any_of(folders, is_known)) return;
    folders.push_back({.path = path, .label = label, .cuda = installed_cuda(path, {path}, false)});
    folders.back().list_files({"*.dll"});
  };
  for (const Path& prefix : python_prefixes(inventory.path, options)) {
    add(prefix, "the Python environment");
    for (const Path& bin : glob(prefix, "Library/bin")) add(bin, "the Python environment");
  }
  const Path site = inventory.path.parent_path();
  if (iequals(file_name(site), "site-packages")) {
    for (const std::string_view pattern : {"*.libs", "*/.libs", "*/lib", "nvidia/*/bin"}) {
      for (const Path& folder : glob(site, pattern)) add(folder, "another package");
    }
  }
  for (const Path& folder : path_folders(options.environment)) add(folder, "PATH");
  std::erase_if(folders, [&](const SearchFolder& folder) {
    return std::ranges::any_of(inventory.binaries_by_name, [&](const auto& binary) {
      return folder.files.contains(binary.first) &&
             is_same_file(folder.path,
                          site / to_path(folder_of(inventory.members[binary.second].name)));
    });
  });
  return folders;
}

/// Intel's and LLVM's OpenMP detect each other under any name.
Strings rival_names(const Bundled& file, const Family* family) {
  Strings names = {file.name};
  if (family == nullptr || family->openmp != "kmp") return names;
  for (const Family& other : catalog().families) {
    if (other.openmp == family->openmp) names.push_back(other.dlls.front());
  }
  return names;
}

std::optional<Finding> find_rivals(const Analysis& analysis, const Bundled& file,
                                   const std::vector<SearchFolder>& folders) {
  const Family* const family = catalog().family_of(file.name);
  const Strings names = rival_names(file, family);
  const Path own = analysis.inventory.path.parent_path() / to_path(file.label);
  Strings rivals;
  bool sizes_differ = false;
  for (const SearchFolder& folder : folders) {
    for (const auto& [key, name] : folder.files) {
      if (!matches_any(names, key)) continue;
      const Path path = folder.path / to_path(name);
      rivals.push_back(fmt::format("{} ({})", to_text(path), folder.label));
      sizes_differ |=
          file_info(path).value_or(FileInfo()).size != file_info(own).value_or(FileInfo()).size;
    }
  }
  if (rivals.empty()) return std::nullopt;
  if (family != nullptr && !family->openmp.empty()) {
    return finding_about(
        analysis.graph, file, "duplicate-openmp", Severity::warning,
        fmt::format(
            "{} has a second OpenMP runtime beside it: {}; a process that starts both {}",
            to_text(own), abridge(rivals),
            family->openmp == "kmp" ? "aborts with OMP Error #15" : "runs two thread pools"),
        "keep one: use packages that do not load the other (pip's NumPy in place of conda's MKL "
        "build), or repair with `--exclude` for it");
  }
  return finding_about(analysis.graph, file, "shadowed-dll",
                       sizes_differ ? Severity::warning : Severity::note,
                       fmt::format("{} has {} copy elsewhere: {}", file.label,
                                   sizes_differ ? "a different" : "another", abridge(rivals)),
                       "whichever is loaded first serves the whole process; import this package "
                       "first, or repair with `--mangle`");
}

}  // namespace

std::vector<Path> python_prefixes(const Path& package, const Options& options) {
  std::vector<Path> prefixes = options.conda_prefix;
  const Path site = package.parent_path();
  if (iequals(file_name(site), "site-packages"))
    prefixes.push_back(site.parent_path().parent_path());
  for (const std::string_view name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const Path prefix = clean_path(variable(options.environment, name));
    if (!prefix.empty()) add_once(prefixes, prefix);
  }
  // A virtual environment borrows its interpreter.
  for (const Path& prefix : std::vector(prefixes)) {
    for (const Path& config : glob(prefix, "pyvenv.cfg")) {
      for (const std::string& line : split(read_text_file(config), "\r\n")) {
        if (line.starts_with("home"))
          add_once(prefixes, clean_path(line.substr(line.find('=') + 1)));
      }
    }
  }
  for (const Path& folder : path_folders(options.environment)) {
    if (!file_info(folder / "python.exe")) continue;
    add_once(prefixes, folder);
    break;
  }
  return prefixes;
}

void check_rival_copies(const Analysis& analysis, const Options& options, Findings& findings) {
  const std::vector<SearchFolder> folders = rival_folders(analysis.inventory, options);
  for (const Bundled& file : list_bundled(analysis)) {
    if (!iends_with(file.name, ".dll")) continue;
    if (auto finding = find_rivals(analysis, file, folders))
      findings.push_back(std::move(*finding));
  }
  const std::optional<Toolkit>& own = analysis.graph.toolkit;
  for (const SearchFolder& folder : folders) {
    if (!own || !folder.cuda || folder.cuda->agrees_with(*own)) continue;
    findings.push_back(
        {"other-cuda", Severity::warning, to_text(folder.path),
         fmt::format("{} ({}) holds {}, and the package was built with {}", to_text(folder.path),
                     folder.label, folder.cuda->text(), own->text()),
         "toolkits share DLL names; take that folder out of this environment if imports fail"});
  }
}

}  // namespace wheelrepair
