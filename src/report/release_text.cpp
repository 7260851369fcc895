#include "report/release_text.hpp"

#include <fmt/format.h>

#include "base/hash.hpp"
#include "report/gpu_report.hpp"
#include "report/needs_report.hpp"

namespace wheelrepair {
namespace {

Block listing(Block::Kind kind, Phrases start, const Strings& names, std::string end = "") {
  for (const std::string& name : names) {
    if (&name != &names.front()) start.push_back({", "});
    start.push_back({name, true});
  }
  start.push_back({std::move(end)});
  return {kind, std::move(start)};
}

std::string python_of(const Tags& tags) {
  Strings names;
  for (const std::string& tag : tags.pythons) {
    const std::string version = Tags{{tag}}.oldest_python().text();
    if (!matches_any({"cp??*", "pp??*"}, tag)) {
      add_once(names, "any Python");
    } else if (has(tags.abis, "abi3")) {
      add_once(names, fmt::format("Python {} or later", tags.oldest_python().text()));
    } else {
      const bool is_free_threaded = has(tags.abis, tag + 't');
      add_once(names, fmt::format("{} {}{}", tag[0] == 'p' ? "PyPy" : "Python", version,
                                  is_free_threaded ? " (free-threaded)" : ""));
    }
  }
  return join(names, ", ");
}

/// The wheels that are installed together: all that fit one interpreter.
struct PythonsWheels {
  std::string python;
  std::vector<const Offer*> wheels;
};

std::vector<PythonsWheels> wheels_by_python(const std::vector<Offer>& wheels) {
  std::vector<PythonsWheels> sets;
  const auto is_general = [](const Offer& wheel) {
    return has(wheel.name.tags.abis, "none") || has(wheel.name.tags.abis, "abi3");
  };
  const bool all_general = std::ranges::all_of(wheels, is_general);
  std::set<const Offer*> covered;
  // A wheel for one Python leads, unless only a general one serves some other.
  for (const bool takes_general : {all_general, true}) {
    for (const Offer& lead : wheels) {
      if (covered.contains(&lead) || (is_general(lead) && !takes_general)) continue;
      std::map<std::string, const Offer*> by_project = {{lead.project, &lead}};
      for (const Offer& other : wheels) {
        if (other.name.tags.fits_with(lead.name.tags)) by_project.emplace(other.project, &other);
      }
      PythonsWheels& set = sets.emplace_back(PythonsWheels{python_of(lead.name.tags)});
      for (const auto& [project, wheel] : by_project)
        covered.insert(set.wheels.emplace_back(wheel));
    }
  }
  std::ranges::stable_sort(sets, natural_less, &PythonsWheels::python);
  return sets;
}

void add_requirements(const ListedWheels& wheels, const std::vector<PythonsWheels>& sets,
                      Document& text) {
  using enum Block::Kind;
  Strings pythons;
  Strings architectures;
  Strings excluded;
  Strings required;
  std::map<Strings, std::set<std::string>> projects_by_gpu_needs;
  std::map<Strings, std::set<std::string>> projects_by_further_needs;
  for (const ListedWheel& wheel : wheels) {
    if (const auto arch = wheel.name().tags.arch())
      add_once(architectures, std::string(to_string(*arch)));
    if (wheel.is_companion) continue;
    if (!wheel.gpu_needs.empty())
      projects_by_gpu_needs[wheel.gpu_needs].insert(wheel.name().distribution);
    if (!wheel.further_needs.empty())
      projects_by_further_needs[wheel.further_needs].insert(wheel.name().distribution);
    for (const std::string& dll : wheel.excluded) add_once(excluded, dll);
    for (const std::string& requirement : wheel.required) add_once(required, requirement);
  }
  for (const PythonsWheels& set : sets) add_once(pythons, set.python);
  text.push_back({heading, {{"Requirements"}}});
  text.push_back(
      {item,
       {{fmt::format("{} or later{}",
                     std::ranges::max(wheels, {}, &ListedWheel::windows_build).windows,
                     architectures.empty() ? "" : " (" + join(architectures, ", ") + ")")}}});
  if (!pythons.empty()) text.push_back({item, {{join(pythons, ", ")}}});
  if (!excluded.empty())
    text.push_back(listing(item, {{"These DLLs, which the wheels do not hold: "}}, excluded));
  if (!required.empty())
    text.push_back(listing(item, {{"The DLLs of these projects, which pip installs: "}}, required));
  for (const auto& [start, groups] : {std::pair("The GPU code of ", &projects_by_gpu_needs),
                                      std::pair("For ", &projects_by_further_needs)}) {
    for (const auto& [needs, projects] : *groups) {
      text.push_back(listing(item, {{start}}, {projects.begin(), projects.end()}, ":"));
      for (const std::string& need : needs) text.push_back({subitem, {{need}}});
    }
  }
}

constexpr std::string_view kWhyConstraints =
    "Installing another package later may replace these with PyPI's. ";

void add_commands_for_files(const ListedWheels& wheels, const std::vector<PythonsWheels>& sets,
                            Document& text) {
  using enum Block::Kind;
  text.push_back({paragraph, {{"Download the files into one folder, and run pip there."}}});
  for (const PythonsWheels& set : sets) {
    // By file, so that no index can offer its own wheel of the same version.
    std::string line = "pip install --find-links .";
    for (const Offer* wheel : set.wheels) {
      const bool is_plain = wheel->name.is_well_formed && !contains(wheel->file, " ");
      line += is_plain ? ' ' + wheel->file : " \"" + wheel->file + '"';
    }
    text.push_back({paragraph, {{"For " + set.python + ':'}}});
    text.push_back({command, {{line}}});
  }
  text.push_back({paragraph,
                  {{std::string(kWhyConstraints) + "To prevent that, save these lines as "},
                   {"constraints.txt", true},
                   {", and give pip or uv "},
                   {"-c constraints.txt", true},
                   {":"}}});
  text.push_back({command});
  for (const std::string& line : constraints_of(wheels)) text.back().phrases.push_back({line});
}

/// With exact versions, so that what is installed already is replaced.
void add_commands_for_index(const std::vector<PythonsWheels>& sets, const std::string& constraints,
                            Document& text) {
  using enum Block::Kind;
  std::map<std::string, Strings> pythons_by_pins;
  for (const PythonsWheels& set : sets) {
    std::string pins;
    for (const Offer* wheel : set.wheels)
      pins += fmt::format(" {}=={}", wheel->project, wheel->name.version);
    add_once(pythons_by_pins[pins], set.python);
  }
  for (const auto& [pins, pythons] : pythons_by_pins) {
    text.push_back({paragraph, {{"For " + join(pythons, ", ") + ", with pip or with uv:"}}});
    for (const std::string_view start : {"pip install --extra-index-url", "uv pip install --index"})
      text.push_back({command, {{fmt::format("{} {}simple/{}", start, kIndexAddress, pins)}}});
  }
  text.push_back({paragraph,
                  {{std::string(kWhyConstraints) + "To prevent that, give pip or uv "},
                   {"this release's constraints", false, constraints},
                   {" each time, or put their address into "},
                   {"PIP_CONSTRAINT", true},
                   {" and "},
                   {"UV_CONSTRAINT", true},
                   {":"}}});
  text.push_back(
      {command, {{fmt::format("pip install -c {}{} PACKAGE", kIndexAddress, constraints)}}});
}

void add_files(const ListedWheels& wheels, Document& text) {
  using enum Block::Kind;
  text.push_back({heading, {{"Files"}}});
  const auto companion = std::ranges::find(wheels, true, &ListedWheel::is_companion);
  if (companion != wheels.end()) {
    text.push_back(
        {paragraph,
         {{"A file such as "},
          {companion->name().distribution, true},
          {" holds DLLs that did not fit into the main wheel. pip installs it with that."}}});
  }
  text.push_back({row, {{"File"}, {"Size"}, {"SHA-256"}}});
  for (const ListedWheel& wheel : wheels)
    text.push_back(
        {row, {{wheel.file, true, wheel.url}, {format_size(wheel.size)}, {wheel.sha256, true}}});
}

/// Without the companions, which come by themselves.
std::vector<Offer> main_offers(const ListedWheels& wheels) {
  std::vector<Offer> offers;
  for (const ListedWheel& wheel : wheels) {
    if (!wheel.is_companion) offers.emplace_back(wheel.file, false, Strings());
  }
  return offers;
}

void add_licenses(const ListedWheels& wheels, Document& text) {
  std::map<std::string, std::set<std::string>> covered;
  for (const ListedWheel& wheel : wheels) {
    for (const auto& [license, names] : wheel.licenses)
      covered[license].insert(names.begin(), names.end());
  }
  text.push_back({Block::Kind::heading, {{"Licences"}}});
  for (const auto& [license, names] : covered) {
    text.push_back(listing(Block::Kind::item,
                           {{license.empty() ? "Not stated" : license, !license.empty()}, {": "}},
                           {names.begin(), names.end()}));
  }
}

}  // namespace

ListedWheel list_for_release(const ReleasedWheel& wheel) {
  MemorySource metadata(wheel.metadata);
  Strings excluded;
  for (const Needs::Dll& dll : wheel.needs.excluded) add_once(excluded, dll.name);
  return {.file = file_name(wheel.file.path),
          .size = wheel.file.info.size,
          .sha256 = wheel.sha256,
          .metadata_sha256 = to_hex(digest_of(metadata)),
          .requires_python = first_header(wheel.metadata, "Requires-Python").value_or(""),
          .is_companion = wheel.is_companion,
          .windows = wheel.windows.text(),
          .windows_build = wheel.windows.build,
          .further_needs = further_requirements(wheel.needs),
          .gpu_needs = gpu_requirements(wheel.needs.gpus),
          .excluded = excluded,
          .required = wheel.needs.required,
          .licenses = wheel.licenses,
          .requirements = wheel.requirements};
}

std::string title_of(const ListedWheels& wheels) {
  Strings projects;
  std::set<std::string> named;
  for (const Offer& wheel : main_offers(wheels)) {
    if (named.insert(wheel.project).second)
      projects.push_back(wheel.name.distribution + ' ' + wheel.name.version);
  }
  return projects.empty() ? wheels.front().file : join(projects, ", ");
}

Strings constraints_of(const ListedWheels& wheels) {
  std::set<std::string> lines;
  for (const Offer& wheel : main_offers(wheels))
    lines.insert(wheel.project + "==" + wheel.name.version);
  return {lines.begin(), lines.end()};
}

Document release_text(const ListedWheels& wheels, const std::string& constraints) {
  const std::vector<Offer> offers = main_offers(wheels);
  const std::vector<PythonsWheels> sets = wheels_by_python(offers);
  Document text;
  if (!sets.empty()) {
    text.push_back({Block::Kind::heading, {{"Installing"}}});
    if (constraints.empty()) add_commands_for_files(wheels, sets, text);
    if (!constraints.empty()) add_commands_for_index(sets, constraints, text);
  }
  add_requirements(wheels, sets, text);
  add_files(wheels, text);
  add_licenses(wheels, text);
  return text;
}

Document text_of_releases(const ListedWheels& wheels) {
  Offers offers;
  std::map<std::string, const ListedWheel*> by_file;
  for (const ListedWheel& wheel : wheels) {
    offers.add(wheel.offer());
    by_file[wheel.file] = &wheel;
  }
  const std::vector<WheelSet> sets = group_offers(offers);
  Document text;
  for (const WheelSet& set : sets) {
    ListedWheels release;
    for (const std::string& file : set.files) release.push_back(*by_file.at(file));
    if (sets.size() > 1) text.push_back({Block::Kind::title, {{title_of(release), true}}});
    append(text, release_text(release, ""));
  }
  return text;
}

}  // namespace wheelrepair
