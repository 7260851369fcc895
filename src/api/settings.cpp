#include "api/settings.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "check/gpu.hpp"

namespace wheelrepair {
namespace {

void require_names(const Strings& names, std::string_view option, std::string_view forbidden) {
  for (const std::string& name : names) {
    const auto is_forbidden = [&](char c) { return (c >= 0 && c < ' ') || has(forbidden, c); };
    if (std::ranges::any_of(name, is_forbidden)) {
      throw UsageError(
          fmt::format("`{} {}` holds a character that no file name may hold", option, name),
          "give a name, not a path; folders go to `--add-path`");
    }
  }
}

void require(bool condition, const std::string& message) {
  if (!condition) throw UsageError(message);
}

/// Windows drops a space at the end of a name, so a folder in a wheel must have none.
std::string clean_lib_dir(const std::string& text) {
  Strings parts = split(replace_all(text, "\"", ""), "/\\");
  for (std::string& part : parts) part = std::string(trim(part));
  std::erase(parts, "");
  return (text.starts_with('/') || text.starts_with('\\') ? "/" : "") + join(parts, "/");
}

void validate_requirement(const std::string& text) {
  const auto requirement = printable(text) == text ? Requirement::parse(text) : std::nullopt;
  if (!requirement) {
    throw UsageError(
        fmt::format("`--require {}` is no requirement", text),
        "give one project for each `--require`, such as `--require \"mkl==2025.3.*\"`");
  }
  require(Installers({}, {}).may_need(*requirement, {}),
          fmt::format("`--require {}` would not be installed on Windows", text));
}

VersionSettings read_version_settings(const Options& options) {
  VersionSettings versions{.local = std::string(trim(options.local_version, "+ "))};
  if (!options.local_version.empty() && !ProjectVersion::parse("0+" + versions.local)) {
    throw UsageError(fmt::format("`--local-version {}` is no local version", options.local_version),
                     "use ASCII letters and digits with dots between them, such as cu126.pascal");
  }
  for (const std::string& text : options.set_version) {
    const std::size_t equals = text.find('=');
    const std::string project =
        equals == std::string::npos ? "" : canonical_name(trim(text.substr(0, equals)));
    const auto version = ProjectVersion::parse(trim(text.substr(equals + 1), "= "));
    if (!version || version->has_local()) {
      throw UsageError(fmt::format("`--set-version {}` has no public version", text),
                       "write it as torch=2.7.1; what follows a + goes to `--local-version`");
    }
    require(versions.public_versions.emplace(project, *version).first->second == *version,
            fmt::format("`--set-version {}` contradicts an earlier one", text));
  }
  return versions;
}

MachineSettings read_machine_settings(const Options& options, const Catalog& catalog) {
  MachineSettings machine{.gpus = make_gpu_settings(catalog, options.gpu, options.environment),
                          .windows = catalog.windows.find(options.windows),
                          .cpu = pe::parse_cpu(options.cpu),
                          .jobs = options.jobs};
  if (!options.windows.empty() && !machine.windows) {
    throw UsageError(
        fmt::format("`--windows {}` is no release of Windows", options.windows),
        "write it as 7, 8, 8.1, 10, 11, 1809, 22H2, server-2019 or a build such as 17763");
  }
  if (!options.cpu.empty() && !machine.cpu) {
    throw UsageError(fmt::format("`--cpu {}` is no level or feature of x86-64", options.cpu),
                     "write it as x86-64, x86-64-v2, v3, v4, sse4.2, avx, avx2 or avx512");
  }
  if (machine.cpu && !pe::can_decode()) {
    throw UsageError("this build has no instruction decoder, so it cannot judge `--cpu`",
                     "use the packaged wheelrepair.exe, or build with Zydis (docs/building.md)");
  }
  return machine;
}

void validate_options(const Options& options) {
  constexpr std::string_view kForbidden = R"(<>:"/\|?*)";
  constexpr std::string_view kForbiddenInPatterns = kForbidden.substr(0, kForbidden.size() - 2);
  require_names(options.include, "--include", kForbiddenInPatterns);
  require_names(options.exclude, "--exclude", kForbiddenInPatterns);
  require_names(options.no_mangle, "--no-mangle", kForbiddenInPatterns);
  require_names(options.mangle_existing, "--mangle-existing", kForbiddenInPatterns);
  require_names(options.namespace_pkg, "--namespace-pkg", kForbidden);
  for (const std::string& name : options.namespace_pkg)
    require(!has(name, ' '), fmt::format("`--namespace-pkg {}` has a space in it", name));
  require_names({options.lib_sdir}, "--lib-sdir", kForbidden);
  for (const std::string& name : options.include) {
    require(!matches_any(options.exclude, name),
            fmt::format("{} is both included and excluded", name));
  }
  std::ranges::for_each(options.require, validate_requirement);
  require(!matches_any({"", "*.", "* ", "*.data", "*.dist-info"}, options.lib_sdir),
          "`--lib-sdir` may not be empty, or end in a dot, a space, .data or .dist-info");
  require(!options.with_mangle || options.ignore_existing,
          "`--with-mangle` needs `--ignore-existing`");
  require(!options.with_mangle || options.mangle != false,
          "`--with-mangle` contradicts `--no-mangle-all`");
  require(!options.custom_patch || options.namespace_pkg.empty(),
          "`--custom-patch` and `--namespace-pkg` cannot be combined");
  require(options.compression_level >= 0 && options.compression_level <= 12,
          "`--compression-level` must be from 0 to 12");
}

/// A companion's version stands for its content, and a required project is someone else's release.
bool is_passed_on(const Settings& settings, const WheelName& name) {
  const std::string project = canonical_name(name.distribution);
  return (contains(project, kCompanionInfix) && name.version.starts_with(kCompanionVersion)) ||
         settings.required_projects.contains(project);
}

}  // namespace

Settings::Settings(const Options& options, std::shared_ptr<const Catalog> its_catalog)
    : catalog(std::move(its_catalog)),
      workers{options.jobs, options.progress},
      lib_dir(clean_lib_dir(options.lib_dir)),
      lib_sdir(options.lib_sdir),
      search{options.environment, options.add_path, options.roots},
      premises{.excluded = options.exclude,
               .included = options.include,
               .analyses_libraries = options.analyze_existing,
               .analyses_programs = options.analyze_existing_exes},
      plan{.drop = options.drop,
           .slim = options.slim,
           .requirements = options.require,
           .mangle = options.mangle,
           .no_mangle = options.no_mangle,
           .mangle_existing = options.mangle_existing,
           .keep_signed = options.keep_signed,
           .spare_existing_dlls = options.ignore_existing && !options.with_mangle,
           .namespace_pkg = options.namespace_pkg,
           .custom_patch = options.custom_patch,
           .versions = read_version_settings(options),
           .source_date = variable(options.environment, "SOURCE_DATE_EPOCH")},
      trial{options.script, options.python, options.timeout},
      observe(options.observe),
      sign(options.sign),
      in_place(options.in_place),
      force(options.force),
      compression_level(options.compression_level),
      max_size(options.max_size) {
  validate_options(options);
  // OpenSSL crashes if its first use runs out of memory, as it may once threads have their stacks.
  Hasher().finish();
  for (const auto& [flag, roots] : options.roots) {
    require(std::ranges::find(catalog->locations, flag, &LocationRule::flag) !=
                catalog->locations.end(),
            fmt::format("`--{}` is no option", flag));
  }
  std::ranges::sort(plan.requirements);  // Their order would else show in METADATA.
  for (const std::string& text : plan.requirements) {
    const std::string name = required_name(text);
    required_projects.insert(name);
    if (const KnownProject* const known = catalog->project_named(name))
      required_projects.insert(known->required.begin(), known->required.end());
  }
  machine = read_machine_settings(options, *catalog);
  plan.preferences = {machine.gpus.cards, options.ignore_existing ||
                                              (machine.windows && machine.windows->nt.major < 10)};
  if (options.include_symbols) plan.sibling_extensions.emplace_back(".pdb");
  if (options.include_imports) plan.sibling_extensions.emplace_back(".lib");
  if (options.wheel_dir != Options().wheel_dir) wheel_dir = options.wheel_dir;
}

std::string Settings::new_name(const Path& wheel) const {
  const WheelName name = WheelName::parse(file_name(wheel));
  const std::string project = canonical_name(name.distribution);
  if (is_passed_on(*this, name)) return file_name(wheel);
  return WheelName::with_version(file_name(wheel), plan.versions.relabel(project, name.version));
}

void Settings::require_fit_for(const std::vector<Path>& targets, bool may_name_others) const {
  if (plan.versions.public_versions.empty()) return;
  Strings projects;
  for (const Path& target : targets) {
    try {
      const WheelName name = WheelName::parse(file_name(target));
      if (!is_passed_on(*this, name)) add_once(projects, canonical_name(name.distribution));
    } catch (const Error&) {
      continue;  // It is reported in its turn.
    }
  }
  for (const auto& [project, version] : plan.versions.public_versions) {
    if (projects.empty() ||
        (project.empty() ? projects.size() == 1 : may_name_others || has(projects, project)))
      continue;
    throw UsageError(
        project.empty()
            ? "`--set-version` needs a project's name, since there are several"
            : fmt::format("`--set-version` names {}, which is not among the wheels", project),
        fmt::format("write it as NAME={}, for one of {}", version.text(), join(projects, ", ")));
  }
}

void Settings::require_fit_for_folder() const {
  const std::array<bool, kOptionsOfWheels.size()> is_given = {
      observe,
      !plan.drop.empty(),
      plan.slim,
      !plan.requirements.empty(),
      max_size > 0,
      !plan.versions.local.empty(),
      !plan.versions.public_versions.empty()};
  for (std::size_t i = 0; i < is_given.size(); ++i) {
    if (is_given.at(i))
      throw Error(fmt::format("`{}` takes a wheel, and this is a folder", kOptionsOfWheels.at(i)),
                  "repair the wheel, and install it again");
  }
}

}  // namespace wheelrepair
