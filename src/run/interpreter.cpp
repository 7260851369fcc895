#include "run/interpreter.hpp"

#include "base/error.hpp"
#include "base/file_source.hpp"
#include "wheel/record.hpp"

namespace wheelrepair {
namespace {

constexpr Version kOldestRunnablePython{3, 6};

// Python 2 answers too, so that it can be refused by its version.
constexpr std::string_view kQuestion = R"(import platform, sys, sysconfig
number = '%d%d' % sys.version_info[:2]
python = {'CPython': 'cp', 'PyPy': 'pp'}.get(platform.python_implementation(), 'py') + number
abi = python + 't' * ('free-threading' in sys.version) + 'd' * hasattr(sys, 'gettotalrefcount')
abi += 'm' * (sys.version_info < (3, 8))
facts = ['%d.%d.%d' % sys.version_info[:3]]
facts += ['-'.join([python, abi, sysconfig.get_platform().replace('-', '_')])]
facts += [sys.prefix, getattr(sys, 'real_prefix', getattr(sys, 'base_prefix', sys.prefix))]
print('\n|' + '|'.join(facts + [folder for folder in sys.path if folder]))
)";

Path true_path(const Path& path) {
  return real_path(path).value_or(path);
}

Interpreter ask_interpreter(const Path& program, const Environment& environment) {
  // Not in the current folder, where a file could stand in for a module.
  const Watched run = watch({program,
                             {"-c", std::string(kQuestion)},
                             environment,
                             absolute_path(program).parent_path(),
                             std::chrono::minutes(2)});
  const Strings lines = split(run.output, "\r\n");
  for (const std::string& line : lines) {
    const Strings facts = split(line, "|");
    if (!line.starts_with('|') || facts.size() < 4) continue;
    Interpreter python{absolute_path(program),
                       facts[0],
                       {},
                       true_path(to_path(facts[2])),
                       true_path(to_path(facts[3]))};
    python.tags.add(facts[1]);
    for (const std::string& site : std::span(facts).subspan(4))
      python.sites.push_back(true_path(to_path(site)));
    return python;
  }
  fail("{} does not work as Python{}", to_text(program), lines.empty() ? "" : ": " + lines.back());
}

void require_fit(const Interpreter& python, const std::vector<const Project*>& wheels) {
  const std::string what = fmt::format("{} is Python {} for {}", to_text(python.program),
                                       python.version, join(python.tags.platforms, "."));
  if (python.tags.oldest_python() < kOldestRunnablePython)
    fail("{}, and running a wheel takes 3.6 or later", what);
  for (const Project* wheel : wheels) {
    if (!python.takes(wheel->tags)) fail("{}, which cannot use {}", what, file_name(wheel->path));
  }
}

/// It may be an environment's folder, lack ".exe", or be a name on PATH.
Path named_program(const Path& named, const Environment& environment) {
  std::vector<Path> found = glob(named, Strings{"python.exe", "Scripts/python.exe"});
  append(found, programs_named(named, environment));
  if (found.empty())
    throw Error(fmt::format("`--python {}` leads to no program", to_text(named)),
                "give the path of a python.exe");
  return found.front();
}

void add_recorded_files(const Path& dist_info, std::set<std::string>& files) {
  for (const Path& record : glob(dist_info, "RECORD")) {
    for_each_row(without_bom(read_text_file(record)), [&](const RecordRow& row) {
      if (matches_any({"*.py", "*.pyc", "*.pyi", "*.h"}, row.path)) return;
      const Path path = (dist_info.parent_path() / to_path(row.path)).lexically_normal();
      files.insert(lower(to_text(true_path(path))));
    });
  }
}

}  // namespace

bool Interpreter::takes(const Tags& wheel) const {
  if (tags.pythons.empty()) return false;
  if (!has(wheel.platforms, "any") && !has(wheel.platforms, tags.platforms.front())) return false;
  const std::string& abi = tags.abis.front();
  const bool is_stable = has(wheel.abis, has(abi, 't') ? "abi3t" : "abi3") && abi.starts_with("cp");
  return std::ranges::any_of(wheel.pythons, [&](const std::string& python) {
    const Version oldest = Tags{{python}}.oldest_python();
    const bool is_new_enough = oldest.major == 3 && oldest <= tags.oldest_python();
    if (python == tags.pythons.front()) {
      // Other implementations' ABI tags cannot be told from their versions.
      if (has(wheel.abis, abi) || has(wheel.abis, "none") || !abi.starts_with("cp")) return true;
    }
    return is_new_enough && (python.starts_with("py") ? has(wheel.abis, "none") : is_stable);
  });
}

bool Interpreter::holds(const Path& file) const {
  const auto is_above = [&](const Path& folder) { return path_below(folder, file).has_value(); };
  return is_above(prefix) || is_above(base_prefix) || std::ranges::any_of(sites, is_above);
}

Interpreter find_interpreter(const std::optional<Path>& named,
                             const std::vector<const Project*>& wheels,
                             const Environment& environment, const Environment& clean) {
  const std::vector<Path> programs =
      named ? std::vector{named_program(*named, environment)}
            : programs_on_path(environment, {"python.exe", "pypy.exe"});
  Strings refusals;
  for (const Path& program : programs) {
    try {
      Interpreter python = ask_interpreter(program, clean);
      require_fit(python, wheels);
      return python;
    } catch (const Error& error) {
      add_once(refusals, error.what());
    }
  }
  if (named) throw Error(refusals.front(), "name a Python that fits the wheel's tag");
  throw Error(refusals.empty() ? "there is no Python on PATH"
                               : "no Python on PATH fits: " + join(refusals, "; "),
              "activate an environment that has the wheel's dependencies, or pass `--python EXE`");
}

std::set<std::string> files_of_requirements(const Interpreter& python,
                                            std::vector<Requirement> requirements,
                                            const Strings& replaced) {
  std::map<std::string, Path> installed;
  for (const Path& site : python.sites) {
    for (const Path& folder : glob(site, "*.dist-info"))
      installed.emplace(project_of(file_name(folder)), folder);
  }
  const Installers installers(python.tags, {});
  std::set<std::string> files;
  std::set<std::string> listed;
  std::set<std::pair<std::string, Strings>> followed;
  for (std::size_t i = 0; i < requirements.size(); ++i) {
    const Strings extras = requirements[i].extras;
    const auto project = installed.find(requirements[i].name);
    if (project == installed.end() || has(replaced, project->first) ||
        !followed.emplace(project->first, extras).second)
      continue;
    if (listed.insert(project->first).second) add_recorded_files(project->second, files);
    for (const Path& metadata : glob(project->second, "METADATA")) {
      for (const Requirement& next : requirements_in(read_text_file(metadata))) {
        if (installers.may_need(next, extras)) requirements.push_back(next);
      }
    }
  }
  return files;
}

}  // namespace wheelrepair
