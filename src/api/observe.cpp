#include "api/observe.hpp"

#include "api/test.hpp"
#include "base/codes.hpp"
#include "base/error.hpp"
#include "graph/walk.hpp"

namespace wheelrepair {
namespace {

/// What the repair would bring within reach, and then every other search folder.
ExtraSearchPath path_to_search_folders(const Search& search, const LoaderModel& planned) {
  ExtraSearchPath extra{.keeps_toolkit_variables = true};
  std::vector<const SearchFolder*> folders;
  const Graph& graph = search.graph;
  for (const Node& node : graph.reached()) {
    if (const Candidate* const chosen = search.choice_of(node).chosen())
      add_once(folders, chosen->folder);
    if (node.in_wheel() && planned.registers(site_folder(node.path())))
      add_once(extra.wheel_folders, std::string(site_folder(node.path())));
  }
  for (const SearchFolder& folder : search.locations->folders) add_once(folders, &folder);
  std::erase_if(folders, [](const SearchFolder* folder) { return folder->is_in_windows; });
  for (const SearchFolder* folder : folders) add_once(extra.folders, folder->path);

  // No order of folders need lead to the chosen copy of every DLL.
  for (const NodeId id : graph.leaves_first(graph.roots())) {
    const Node& node = graph.nodes[id];
    const Candidate* const chosen = search.choice_of(node).chosen();
    const auto first = std::ranges::find_if(
        folders, [&](const SearchFolder* folder) { return folder->find(node.name).has_value(); });
    if (chosen != nullptr && node.in_python && first != folders.end() && *first != chosen->folder)
      extra.preload.push_back(chosen->path);
  }
  return extra;
}

const Node* bundled_node(const Graph& graph, std::string_view name) {
  const auto node = std::ranges::find_if(graph.reached(), [&](const Node& candidate) {
    return candidate.binary() != nullptr && iequals(candidate.name, name);
  });
  return node == graph.reached().end() ? nullptr : &*node;
}

/// Whether code that opens this DLL by its name would find it in the wheel as it is planned.
bool is_planned_by_name(const Repair& repair, const Search& search, const std::string& name) {
  const Node* const node = bundled_node(search.graph, name);
  if (node == nullptr || !node->is(Supplier::machine)) return node != nullptr;
  const BinaryFile& member = *repair.output_of(*node);
  const LoaderModel& loader = repair.judged().graph.loader;
  return iequals(member.name, name) &&
         (loader.preloads(name) || loader.is_surely_opened(installed_path(member.path)) ||
          (node->family != nullptr && node->family->looks_beside_itself));
}

bool may_be_taken(const Search& search, const LoadedFile& file) {
  const Family* const family = search.graph.family_of(file.name);
  if (family != nullptr && family->redistributable != Redistributable::yes) return false;
  return std::ranges::any_of(search.locations->folders, [&](const SearchFolder& folder) {
    const std::optional<Path> path = folder.find(file.name);
    return path && is_same_file(*path, file.path);
  });
}

std::vector<ObservedDll> further_dlls(const Repair& repair, const Search& search,
                                      const LoadedFiles& files) {
  std::vector<ObservedDll> observed;
  std::set<std::string> seen;
  for (ImageId id = 0; id < files.size(); ++id) {
    const LoadedFile& file = files[id];
    if (!file.is_for_wheel || file.owner != Owner::outside) continue;
    // The closure follows the links of all that it adds, but not of every member.
    const bool is_in_closure = file.kind != EdgeKind::observed && file.wanted_by &&
                               (files[*file.wanted_by].owner == Owner::outside ||
                                bundled_node(search.graph, files[*file.wanted_by].name) != nullptr);
    if (is_in_closure || is_planned_by_name(repair, search, file.name) ||
        !may_be_taken(search, file))
      continue;
    if (seen.insert(lower(file.name)).second)
      observed.push_back({file.name, std::string(name_of(files.wanted_by(id)))});
  }
  // Threads load in any order, and the wheel must not depend on that.
  std::ranges::sort(observed, {}, [](const ObservedDll& dll) { return lower(dll.name); });
  return observed;
}

}  // namespace

std::vector<ProjectPtr> required_targets(const Site& site, const Project& project) {
  std::vector<ProjectPtr> targets;
  for (const auto& [name, is_always] : project.required_projects) {
    const ProjectPtr other = name == project.name ? nullptr : site.find(name, project);
    if (other && other->standing != Project::Standing::neighbour) targets.push_back(other);
  }
  return targets;
}

std::vector<ObservedDll> observe(const Site& site, const Repair& repair, const Search& search,
                                 const Settings& settings, Diagnostics& findings) {
  require_windows("--observe");
  std::vector<Graph> graphs = {link(site, search.graph.project)};
  for (const ProjectPtr& other : required_targets(site, *search.graph.project)) {
    graphs.push_back(link(site, other));
    for (const auto& [name, version] : other->companions) {
      if (const ProjectPtr companion = site.find(name, *other))
        graphs.push_back(link(site, companion));
    }
  }
  WheelsUnderTest all;
  for (const Graph& graph : graphs) all.push_back(&graph);
  const Trial trial =
      run_trial(all, settings.trial, settings.search.environment,
                path_to_search_folders(search, repair.judged().graph.loader), settings.workers);
  for (Diagnostic finding : trial.of_script) {
    if (trial.timed_out) {
      findings.push_back(std::move(finding));
    } else if (finding.code.is(codes::script_failed)) {
      // Some wheels work only once repaired, such as one that holds half of a family. The test of
      // the output decides.
      finding.code = finding.code.as(Severity::warning);
      finding.message = "before the repair, " + finding.message + ", so later loads were not seen";
      finding.hint = "a DLL that it opens by name must be in a search folder; see `--add-path`";
      findings.push_back(std::move(finding));
    }
  }
  return further_dlls(repair, search, trial.files);
}

void prove(const std::vector<WrittenWheel>& wheels, const Settings& settings,
           Diagnostics& findings) {
  // A wheel's name holds its tags, and tells a companion wheel from the others.
  const TemporaryPrefix copies;
  std::vector<Path> paths;
  paths.reserve(wheels.size());
  for (const auto& [file, name] : wheels)
    paths.push_back(copies.write(name, *FileSnapshot::take(file).open()));
  Tested tested = test_wheels(paths, settings);
  for (Diagnostic& finding : tested.findings) {
    // The repair has said what reading finds, and was itself the advice.
    if (finding.code.is(codes::missing_dll) && finding.severity() != Severity::error) continue;
    if (contains(finding.hint, "--observe")) {
      finding.hint =
          "`--observe` bundles only from the search folders, and only helps code that "
          "opens a DLL by its name and not by a path";
    }
    findings.push_back(std::move(finding));
  }
  if (count_severity(tested.findings, Severity::error) > 0) return;
  findings.push_back(
      {codes::observed_here, "",
       fmt::format("the wheel's code was run, and passed on this machine{}; another processor or "
                   "card may load other files",
                   tested.trial.card.empty() ? "" : " with its " + tested.trial.card),
       "add those with `--include`, which takes wildcards"});
}

}  // namespace wheelrepair
