#include "run/runner.hpp"

#include <nlohmann/json.hpp>

#include "base/codes.hpp"
#include "base/error.hpp"
#include "catalog/embedded.hpp"
#include "check/gpu.hpp"
#include "run/decoys.hpp"

namespace wheelrepair {
namespace {

/// Below the prefix, for our own files.
constexpr std::string_view kTrialFolder = "trial";

/// Those that lead the catalog to an installation may lead the wheel there too.
Strings toolkit_variables(const Catalog& catalog) {
  Strings names;
  for (const LocationRule& rule : catalog.locations) {
    for (const Strings* roots : {&rule.roots, &rule.last_roots}) {
      for (const std::string& root : *roots) {
        if (matches("{*}*", root)) names.push_back(root.substr(1, root.find('}') - 1));
      }
    }
  }
  for (const Toolkit& toolkit : catalog.toolkits) {
    if (!toolkit.version_variable.empty()) names.push_back(toolkit.version_variable + '*');
  }
  return names;
}

Environment clean_environment(const Catalog& catalog, const Environment& environment,
                              const ExtraSearchPath& extra) {
  Strings hidden = extra.keeps_toolkit_variables ? Strings() : toolkit_variables(catalog);
  append(hidden, catalog.runs.hidden_variables);
  Environment clean = {{"SYSTEMROOT", to_text(windows_folder())}};
  for (const auto& [name, value] : environment) {
    if (!matches_any(hidden, name) || matches_any(catalog.runs.kept_variables, name))
      clean[upper(name)] = value;
  }
  clean["PATH"] = to_text(windows_folder() / "System32");
  clean["PYTHONIOENCODING"] = "utf-8:backslashreplace";
  clean["PYTHONUNBUFFERED"] = "1";
  return clean;
}

/// As after activating the environment on a new machine. conda's packages need their folders.
std::string clean_search_path(const Testbed& testbed, std::vector<Path> folders) {
  const Interpreter& python = testbed.python;
  folders.push_back(testbed.prefix.root() / "Scripts");
  folders.push_back(python.program.parent_path());
  if (python.is_conda())
    append(folders, glob(python.base_prefix, testbed.catalog().runs.conda_path));
  append(folders, glob(windows_folder(),
                       Strings{"System32", ".", "System32/Wbem", "System32/WindowsPowerShell/*"}));
  Strings items;
  for (const Path& folder : folders) {
    const std::string text = to_text(folder);
    add_once(items, has(text, ';') ? '"' + text + '"' : text);
  }
  return join(items, ";");
}

/// The Requires-Dist values, and the projects to which DLLs are left without one.
std::vector<Requirement> requirements_of(const Graph& wheel) {
  std::vector<Requirement> requirements = wheel.project->requirements;
  for (const Dependency* other : wheel.dependencies.all()) {
    if (!wheel.dlls_of(*other).empty()) requirements.push_back({.name = other->name});
  }
  return requirements;
}

/// Whether sys.prefix should be the temporary one. Code finds `.data/data` through it, but that of
/// the wheels and that of their dependencies are in two places here.
bool takes_over_prefix(const Testbed& testbed) {
  const auto has_data = [](const Graph* wheel) {
    return std::ranges::any_of(wheel->project->members, [](const auto& member) {
      return !site_path(member.first) && matches("*.data/data/*", member.first);
    });
  };
  const auto is_in_prefix = [](const std::string& file) {
    return file.ends_with(".dll") && !contains(file, "site-packages");
  };
  return std::ranges::any_of(testbed.wheels, has_data) &&
         std::ranges::none_of(testbed.declared_files, is_in_prefix);
}

/// The files, from site-packages on, of the outermost packages and of the extension modules.
void add_importable(const Project& wheel, Strings& files, Diagnostics& findings) {
  std::set<std::string_view> packages;
  for (const Member* member : wheel.members_in_order()) {
    const std::string_view path = site_path(member->path).value_or("");
    if (matches_any({"__init__.py", "__init__.pyc"}, name_of(path)) && !folder_of(path).empty()) {
      packages.insert(folder_of(path));
    } else if (folder_of(path).empty() && path.ends_with(".py")) {
      files.emplace_back(path);
    }
  }
  for (const std::string_view package : packages) {
    std::string_view above = folder_of(package);
    while (!above.empty() && !packages.contains(above)) above = folder_of(above);
    if (above.empty()) files.push_back(in_folder(package, "__init__.py"));
  }
  Strings untried;
  for (const BinaryFile* file : wheel.binaries) {
    const auto path = site_path(file->path);
    if (file->kind != BinaryFile::Kind::module || !path) continue;
    std::string name = file->name.substr(0, file->name.find('.'));
    if (name == "__init__") name = name_of(folder_of(*path));
    const bool is_module =
        !file->binary || !is_ascii(name) || has(file->binary->exports.modules, name);
    (is_module ? files : untried).emplace_back(*path);
  }
  if (untried.empty()) return;
  findings.push_back({codes::not_checked, "",
                      "not imported, for lack of a module's entry point: " + abridge(untried),
                      "pass `--script FILE` with code that uses them"});
}

/// What data/trial_runner.py is to run.
void add_work(const Testbed& testbed, const TrialSettings& settings, nlohmann::json& orders,
              Diagnostics& findings) {
  Strings imports;
  Strings scripts;
  Strings optional;
  for (const Graph* wheel : testbed.wheels) {
    for (const NodeIds& list : wheel->alternatives) {
      for (const NodeId id : list) optional.emplace_back(installed_path(wheel->nodes[id].label()));
    }
  }
  for (const Graph* wheel : settings.script ? WheelsUnderTest() : testbed.wheels) {
    add_importable(*wheel->project, imports, findings);
    const auto& all = testbed.catalog().runs.scripts;
    const auto script = std::ranges::find_if(all, [&](const RunFacts::Script& candidate) {
      return wheel->project->find(candidate.for_file) != nullptr;
    });
    if (script == all.end()) continue;
    const std::string name = fmt::format("{}/{}/check_{}.py", kTrialFolder, scripts.size(),
                                         wheel->project->distribution);
    scripts.push_back(to_text(testbed.prefix.write(name, script->code)));
  }
  if (settings.script) scripts = {to_text(absolute_path(*settings.script))};
  if (scripts.empty()) {
    findings.push_back({codes::not_checked, "",
                        "the wheel was only imported, and much is loaded only to compute",
                        "pass `--script FILE` with code that computes"});
  }
  orders["imports"] = imports;
  orders["optional"] = optional;
  orders["scripts"] = scripts;
}

/// The compute capabilities of the first wheel that has GPU code, such as "5.0 6.1".
std::string served_cards(const WheelsUnderTest& wheels) {
  Strings cards;
  for (const Graph* wheel : wheels) {
    for (const ServedCard& card : summarise_gpus(*wheel, {}).cards) {
      if (card.is_of_interest && card.support >= GpuSupport::ptx)
        cards.push_back(card.capability.text());
    }
    if (!cards.empty()) break;
  }
  return join(cards, " ");
}

Launch prepare_launch(const Testbed& testbed, const TrialSettings& settings,
                      Environment environment, const ExtraSearchPath& extra,
                      Diagnostics& findings) {
  const TemporaryPrefix& prefix = testbed.prefix;
  const auto texts = [](const std::vector<Path>& paths) {
    Strings all(paths.size());
    std::ranges::transform(paths, all.begin(), to_text);
    return all;
  };
  std::vector<Path> folders;
  for (const std::string& folder : extra.wheel_folders)
    folders.push_back(prefix.site() / to_path(folder));
  append(folders, extra.folders);
  const std::chrono::seconds time_limit(settings.timeout_seconds);
  const auto deadline = std::chrono::system_clock::now() + time_limit;
  nlohmann::json orders = {
      {"site", to_text(prefix.site())},
      {"prefix", takes_over_prefix(testbed) ? to_text(prefix.root()) : ""},
      {"known_load", kKnownLoad},
      {"folders", texts(folders)},
      {"preload", texts(extra.preload)},
      {"deadline", std::chrono::duration<double>(deadline.time_since_epoch()).count()}};
  add_work(testbed, settings, orders, findings);

  prefix.write(in_folder(kTrialFolder, "orders.json"), orders.dump(-1, ' ', true));
  prefix.write(in_folder(kTrialFolder, "_wheelrepair.py"), embedded_data("trial_runner"));
  // Python runs this file as it starts, so in child processes too.
  prefix.write(in_folder(kTrialFolder, "sitecustomize.py"), "import _wheelrepair\n");
  const Path own = prefix.root() / kTrialFolder;
  const Path empty = prefix.root() / "work";
  make_folders(empty);
  make_folders(prefix.root() / "tmp");
  environment["WHEELREPAIR_CARDS"] = served_cards(testbed.wheels);
  environment["PYTHONPATH"] = to_text(own);
  environment["TEMP"] = environment["TMP"] = to_text(prefix.root() / "tmp");
  environment["PATH"] = clean_search_path(testbed, folders);
  if (!extra.keeps_toolkit_variables) plant_decoys(testbed, environment);
  // An embedded Python ignores PYTHONPATH.
  const std::string start =
      "import sys; sys.path.append(sys.argv[1]); import _wheelrepair; _wheelrepair.main()";
  return {testbed.python.program, {"-c", start, to_text(own)}, environment, empty, time_limit};
}

/// A script prints "wheelrepair: card: NAME" and "wheelrepair: untried: WHAT".
void read_remarks(const std::string& output, Trial& trial, Diagnostics& notes) {
  for (const std::string& line : split(output, "\r\n")) {
    std::string_view text = line;
    const auto take = [&](std::string_view start) {
      const bool is_there = text.starts_with(start);
      if (is_there) text.remove_prefix(start.size());
      return is_there;
    };
    if (!take(kMessagePrefix)) {
      trial.output += line + '\n';
    } else if (take("card: ")) {
      trial.card = text;
    } else if (take("untried: ")) {
      notes.push_back({codes::not_checked, "", fmt::format("not tried: {}", text)});
    }
  }
}

void list_never_loaded(const Testbed& testbed, Trial& trial, Diagnostics& notes) {
  std::set<std::string> loaded;
  for (const LoadedFile& file : trial.files) loaded.insert(file.member);
  loaded.erase("");
  for (const Graph* wheel : testbed.wheels) {
    for (const BinaryFile* file : wheel->project->binaries) {
      if (file->kind != BinaryFile::Kind::program && !loaded.contains(file->label))
        trial.never_loaded.push_back(file->label);
    }
  }
  if (loaded.empty() && !trial.never_loaded.empty()) {
    notes.push_back({codes::not_checked.as(Severity::warning), "",
                     "the run loaded none of the wheel's binaries, so it proves nothing about them",
                     "pass `--script FILE` with code that uses them"});
  }
  if (testbed.python.tags.arch() != Arch::x64) {
    notes.push_back({codes::not_checked, "",
                     "not checked: DLLs that native code opens by name, which takes an x64 wheel"});
  } else if (!trial.files.has_true_callers) {
    notes.push_back({codes::not_checked.as(Severity::warning), "",
                     "not checked: DLLs that native code opens by name, since a known load could "
                     "not be traced to its caller",
                     "a virus scanner may have hooked LoadLibrary; test where it is switched off"});
  }
}

}  // namespace

Trial run_trial(const WheelsUnderTest& wheels, const TrialSettings& settings,
                const Environment& environment, const ExtraSearchPath& extra,
                const Workers& workers) {
  if (settings.script && (!file_info(*settings.script) || is_folder(*settings.script)))
    fail("`--script {}` is no file", to_text(*settings.script));
  std::vector<const Project*> installed;
  Strings projects;
  std::vector<Requirement> requirements;
  for (const Graph* wheel : wheels) {
    installed.push_back(wheel->project.get());
    projects.push_back(wheel->project->name);
    append(requirements, requirements_of(*wheel));
  }
  const Environment clean = clean_environment(*wheels.front()->catalog, environment, extra);
  Trial trial{find_interpreter(settings.python, installed, environment, clean)};

  const TemporaryPrefix prefix;
  for (const Project* wheel : installed)
    about(file_name(wheel->path), [&] { prefix.install(*wheel, workers); });
  const Testbed testbed{wheels, prefix, trial.python,
                        files_of_requirements(trial.python, requirements, projects)};
  Diagnostics untried;
  const Launch launch = prepare_launch(testbed, settings, clean, extra, untried);
  const Watched run = watch(launch);

  trial.timed_out = !run.exit_code;
  trial.files = attribute_loads(testbed, run);
  read_remarks(run.output, trial, untried);
  list_never_loaded(testbed, trial, untried);
  explain_run(testbed, run, trial.files, launch.time_limit, trial.of_script);
  if (run.exit_code == 0U) append(trial.of_script, untried);
  check_outside_dlls(testbed, trial.files, trial.of_loads);
  return trial;
}

}  // namespace wheelrepair
