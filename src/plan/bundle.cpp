// Where the DLLs that the search found are put, and what goes along with them.
#include "base/error.hpp"
#include "plan/edits.hpp"
#include "plan/programs.hpp"
#include "plan/snippet_sites.hpp"

namespace wheelrepair {
namespace {

std::string home_folder(const Search& search, const PlanSettings& settings) {
  const Project& project = *search.graph.project;
  const Layout& layout = project.layout;
  for (const BinaryFile* file : project.binaries) {
    if (layout.is_own_folder(site_folder(file->path))) return std::string(folder_of(file->path));
    // No package code runs before a top-level module loads, so its DLLs must lie beside it.
    if (!layout.own_folder && file->kind == BinaryFile::Kind::module &&
        site_folder(file->path).empty())
      return project.wheel ? fmt::format("{}.data/platlib", stem_of(project.dist_info)) : "";
  }
  if (layout.own_folder || search.found().empty()) return layout.folder;
  // The same holds for every root of a wheel in which no code can run first.
  const SnippetSites sites = find_snippet_sites(search.graph, settings);
  return sites.files.empty() && !sites.bare_roots.empty()
             ? std::string(folder_of(sites.bare_roots.front()->path))
             : layout.folder;
}

/// For those that do not go to the home folder.
std::map<NodeId, std::string> special_folders(const Search& search) {
  const Graph& graph = search.graph;
  // Such a family looks for its parts only beside itself.
  std::map<const Family*, std::string_view> family_homes;
  for (const Node& node : graph.reached()) {
    if (node.in_wheel() && node.family != nullptr && node.family->looks_beside_itself &&
        !graph.project->layout.own_folder && site_path(node.path()))
      family_homes.emplace(node.family, folder_of(node.path()));
  }
  std::map<NodeId, std::string> folders;
  for (const NodeId id : search.found()) {
    if (const python::Action* const opener = graph.nodes[id].opened_by;
        opener != nullptr && !opener->by_name)
      folders.emplace(id, folder_of(opener->path));
  }
  // What only programs need is needed nowhere else, so the first of them gets the file itself.
  for (const NodeId program : graph.programs()) {
    const std::string_view folder = folder_of(graph.nodes[program].path());
    for (const NodeId id : dlls_of_program(graph, program, false)) {
      const Node& dll = graph.nodes[id];
      const std::string path = in_folder(folder, dll.name);
      if (dll.is(Supplier::machine) && !dll.in_python && !graph.project->is_taken(path) &&
          graph.project->find(path) == nullptr)
        folders.emplace(id, folder);
    }
  }
  for (const NodeId id : search.found()) {
    if (const auto home = family_homes.find(graph.nodes[id].family); home != family_homes.end())
      folders.emplace(id, home->second);
  }
  return folders;
}

void attach(Project& project, const std::string& dll, const std::string& member, const Path& file) {
  const std::shared_ptr<Member> attached = Member::of_file(member, FileSnapshot::take(file));
  attached->origin = std::make_shared<const Origin>(Origin{
      .kind = Origin::Kind::attached, .name = dll, .is_in_place = !project.wheel, .is_new = true});
  project.put(attached);
}

/// `<stem><extension>` from beside an added DLL, or from the `lib` beside its `bin`.
void attach_sibling(Project& project, const Node& dll, std::string_view into,
                    const SearchFolder& folder, const std::string& extension) {
  const std::string name = std::string(stem_of(dll.name)) + extension;
  std::vector<Path> files = glob(folder.path, Strings{"../lib/" + name, "../lib/x64/" + name});
  if (const auto beside = folder.find(name)) files = {*beside};
  if (!files.empty())
    attach(project, dll.name, in_folder(into, file_name(files.front())), files.front());
}

void attach_data_folders(Project& project, const Node& dll, std::string_view into) {
  for (const DataFolder& data : dll.data) {
    if (!data.source) continue;
    const Path& source = *data.source;
    const Tree tree = list_tree(source);
    if (!tree.gaps.empty())
      fail("{}: {}", to_text(source / to_path(tree.gaps[0].path)), tree.gaps[0].reason);
    for (const std::string& file : tree.files) {
      attach(project, dll.name, in_folder(into, in_folder(data.name, file)),
             source / to_path(file));
    }
  }
}

/// Whether an `--exclude` pattern matches something that the wheel lacks, and links, opens or
/// names.
bool leaves_to_machine(const Graph& graph, const std::string& pattern) {
  const auto is_named = [&](const Node& node) {
    // A mention may start with unrelated characters.
    const auto is_mention = [&](const std::string& text) { return matches('*' + pattern, text); };
    return (!node.in_wheel() && !node.is_always_there() && matches(pattern, node.name)) ||
           (node.file() != nullptr && std::ranges::any_of(node.file()->mentions, is_mention));
  };
  const auto is_opened = [&](const python::Action& action) {
    return action.kind == python::Action::Kind::opens && action.by_name &&
           matches(pattern, action.path);
  };
  return std::ranges::any_of(graph.nodes, is_named) ||
         std::ranges::any_of(graph.project->code.actions, is_opened);
}

/// Keeps of the options what they came to mean, so that later walks need no search to agree.
void record_search(const Search& search, Project& project) {
  const Graph& graph = search.graph;
  Manifest& manifest = project.manifest;
  std::set<std::string> excluded;
  for (const std::string& pattern : manifest.excluded) {
    if (leaves_to_machine(graph, pattern)) excluded.insert(lower(pattern));
  }
  manifest.excluded.assign(excluded.begin(), excluded.end());
  manifest.included.clear();
  for (const Node& node : graph.reached()) {
    const Dependency* const other = node.dependency;
    if (node.is_included && (other == nullptr || other->is_companion))
      manifest.included.push_back(node.name);
    if (node.is(Supplier::system) && node.family == nullptr &&
        !search.choice_of(node).candidates.empty())
      manifest.assumed.push_back(lower(node.name));
    if (other == nullptr) continue;
    if (other->is_indirect && node.needs_snippet) manifest.suppliers.insert(other->name);
    if (!other->is_required || other->project) continue;
    std::shared_ptr<BinaryFile> stand_in;
    if (node.content != nullptr) {
      stand_in = node.content->clone_binary();
      stand_in->path = in_folder(other->name, node.name);
    }
    project.stand_ins.emplace(node.name, std::move(stand_in));
  }
}

}  // namespace

ProjectPtr bundle(Planner& planner, const Search& search) {
  const Graph& graph = search.graph;
  Project next = *graph.project;
  next.layout.home = home_folder(search, planner.settings);
  record_search(search, next);
  for (const NodeId id : graph.supplied_by(Supplier::wheel))
    attach_data_folders(next, graph.nodes[id], folder_of(graph.nodes[id].path()));
  const std::map<NodeId, std::string> special = special_folders(search);
  NodeIds found = search.found();
  std::ranges::sort(found, {}, [&](NodeId id) { return lower(graph.nodes[id].name); });
  for (const NodeId id : found) {
    const Node& node = graph.nodes[id];
    const SearchFolder& source = search.folder_of(node);
    const std::string& folder = special.contains(id) ? special.at(id) : next.layout.home;
    const auto dll = take_from_machine(planner, graph, *node.file(), source, Origin::Kind::added);
    Origin origin = *dll->origin;
    for (const DataFolder& data : node.data) origin.data_folders.push_back(data.name + '/');
    next.put(placed_at(*dll, in_folder(folder, node.name), origin));
    attach_data_folders(next, node, folder);
    for (const std::string& extension : planner.settings.sibling_extensions)
      attach_sibling(next, node, folder, source, extension);
  }
  return share(std::move(next));
}

ProjectPtr avoid_taken_names(const ProjectPtr& project) {
  BinaryFiles at_home = project->binaries;
  std::erase_if(at_home, [&](const BinaryFile* file) {
    return !file->is_newly_added() || folder_of(file->path) != project->layout.home;
  });
  const auto is_taken = [&](const BinaryFile* file) { return project->is_taken(file->path); };
  if (project->layout.own_folder || std::ranges::none_of(at_home, is_taken)) return project;
  Project next = *project;
  next.layout.home = next.layout.folder;
  for (const BinaryFile* dll : at_home) {
    std::vector<const Member*> files = attachments_of(*project, *dll);
    files.push_back(dll);
    for (const Member* file : files) {
      const std::string below = file->path.substr(dll->path.size() - dll->name.size());
      next.remove(file->path);
      next.put(placed_at(*file, in_folder(next.layout.home, below), *file->origin));
    }
  }
  return share(std::move(next));
}

}  // namespace wheelrepair
