#include "plan/snippet.hpp"

#include "plan/edits.hpp"
#include "plan/first_loads.hpp"
#include "plan/freezing.hpp"

namespace wheelrepair {
namespace {

/// The edges that a snippet can help with.
std::vector<Blocked> blocked_for(const Graph& graph, const LoaderModel& model) {
  std::vector<Blocked> all = find_blocked(graph, model);
  std::erase_if(all, [&](const Blocked& blocked) {
    return blocked.obstacle.kind == Obstacle::Kind::split_family ||
           !site_path(graph.nodes[blocked.edge.to].path());
  });
  return all;
}

std::string path_in_site(const Member& member) {
  return std::string(site_path(member.path).value_or(""));
}

/// The package whose import makes a project's DLL ready for use, if that takes one.
std::optional<std::string> package_to_import(const Graph& graph, const Node& dll) {
  const Dependency& other = *dll.dependency;
  const auto provides = [&](const Family& family) { return family.project == other.name; };
  if (std::ranges::any_of(graph.catalog->families, provides)) return other.name;
  if (!dll.needs_snippet || other.is_required || graph.dependencies.owner_of(dll.name) != nullptr)
    return std::nullopt;
  std::set<std::string> packages;
  for (const auto& [key, member] : other.project->members) {
    const std::string_view path = site_path(member->path).value_or("");
    if (name_of(path) == "__init__.py" && std::ranges::count(path, '/') == 1)
      packages.emplace(folder_of(path));
  }
  const std::string top(package_of(dll.path()));
  if (packages.empty()) return std::nullopt;
  return packages.contains(top) ? top : *packages.begin();
}

}  // namespace

std::optional<python::Borrowed> place_to_borrow(const Graph& graph, const Node& node) {
  if (!node.in_python || (!node.needs_snippet && !awaits_snippet(graph, node))) return std::nullopt;
  const auto earlier = graph.loader.borrowed().find(node.name);
  const Dependency& other = *node.dependency;
  if (earlier == graph.loader.borrowed().end() ||
      (other.is_certain &&
       (earlier->second.project != other.name || other.has_elsewhere(earlier->second))))
    return other.place_of(node.name);
  return earlier->second;
}

bool has_legacy_pythons(const Project& project) {
  return project.tags.oldest_python() < Version{3, 10};
}

std::string home_in_site(const Project& project) {
  return std::string(site_folder(in_folder(project.layout.home, "x")));
}

bool SnippetPlan::is_needed(const Graph& graph) {
  const Project& project = *graph.project;
  for (const Node& node : graph.reached()) {
    const auto& earlier = graph.loader.borrowed();
    const auto place = place_to_borrow(graph, node);
    if (place && (!earlier.contains(node.name) || earlier.at(node.name) != *place)) return true;
    if (!node.in_wheel() || !node.file()->origin || !node.file()->origin->is_new) continue;
    const BinaryFile& file = *node.file();
    const bool has_twin = twin_of(project, file) != nullptr;
    const bool is_opened_there =
        node.opened_by != nullptr && !node.opened_by->by_name && node.needed_by.empty();
    if (node.in_python && !project.layout.own_folder && !is_opened_there &&
        (file.is_newly_added() || file.is_copy() || has_twin))
      return true;
    // A snippet that it has may name the DLL, which is renamed.
    if (!file.is_newly_added() && file.name != name_of(file.label) && !has_twin &&
        graph.loader.registers(site_folder(file.path)))
      return true;
  }
  if (!find_unsettled_dlls(graph, graph.loader).empty()) return true;
  // Only a snippet leads PyInstaller to our hook. Its own takes all of torch/lib.
  if (project.layout.is_given && adds_what_freezers_miss(graph)) return true;
  // What the package's own code does is known only from Python 3.8 on.
  LoaderModel older(project.layout);
  for (const Member* file : project.python_files()) {
    if (file->python->loader) older.add(*file->python->loader);
  }
  const auto matters = [](const Blocked& blocked) {
    return blocked.obstacle.kind != Obstacle::Kind::plain_search ||
           blocked.obstacle.effect != Obstacle::Effect::passes_by_luck;
  };
  return std::ranges::any_of(blocked_for(graph, graph.loader), matters) ||
         (project.oldest_python() < Version{3, 8} && !project.tags.pythons.empty() &&
          std::ranges::any_of(blocked_for(graph, older), matters));
}

SnippetPlan::SnippetPlan(const Graph& graph) : graph_(graph) {
  for (const Blocked& blocked : blocked_for(graph, LoaderModel(project_.layout)))
    blocked_.emplace(blocked.importer, blocked);
  whole_.supports_legacy = has_legacy_pythons(project_);
  add_other_projects();
  add_own_dlls();
  for (const NodeId id : graph.roots()) {
    const Node& node = graph.nodes[id];
    if (node.is_a(BinaryFile::Kind::module)) modules_[package_of(node.path())].push_back(id);
    has_other_roots_ |= !node.is_a(BinaryFile::Kind::module);
  }
  for (const Member* file : project_.python_files())
    has_other_roots_ |= file->python->loads_dlls_itself || file->python->loader;
}

std::vector<Blocked> SnippetPlan::blocked_edges(NodeId importer) const {
  std::vector<Blocked> edges;
  for (auto [entry, last] = blocked_.equal_range(importer); entry != last; ++entry)
    edges.push_back(entry->second);
  return edges;
}

/// The DLLs that must be loaded before their importers ask. Preloading settles a name for the
/// whole process, so on a mere chance it is not done to a name that several files have.
std::set<NodeId> SnippetPlan::find_preloads() const {
  LoaderModel with_own_code(project_.layout);
  for (const python::Action& action : project_.code.actions) with_own_code.add(action);
  std::set<NodeId> preloaded = find_unsettled_dlls(graph_, with_own_code);
  for (const auto& [importer, blocked] : blocked_) {
    const Node& dll = graph_.nodes[blocked.edge.to];
    // The package opens those of its own folder with that folder searched.
    const bool by_path =
        !project_.layout.own_folder && load_of(graph_, importer, blocked.edge).is_opened_by_path &&
        project_.binaries_named(dll.name).size() == with_copies(project_, *dll.file()).size();
    const Obstacle::Kind kind = blocked.obstacle.kind;
    if (by_path || kind == Obstacle::Kind::opened_later || kind == Obstacle::Kind::load_flags)
      preloaded.insert(blocked.edge.to);
  }
  return preloaded;
}

void SnippetPlan::add_other_projects() {
  whole_.providers = graph_.loader.imported_first();
  std::map<DllName, python::Borrowed> earlier = graph_.loader.borrowed();
  for (const NodeId id : graph_.leaves_first(graph_.roots())) {
    const Node& node = graph_.nodes[id];
    if (!node.is(Supplier::project)) continue;
    if (const auto package = package_to_import(graph_, node)) add_once(whole_.providers, *package);
    if (const auto dll = place_to_borrow(graph_, node))
      earlier.erase(name_of(whole_.borrowed.emplace_back(*dll).path));
  }
  for (const auto& [name, dll] : earlier) whole_.borrowed.push_back(dll);
}

void SnippetPlan::add_own_dlls() {
  const std::set<NodeId> preloaded = find_preloads();
  std::set<std::string> folders;
  if (project_.layout.own_folder) folders.insert(project_.layout.folder);
  for (const auto& [importer, blocked] : blocked_) {
    if (blocked.obstacle.kind != Obstacle::Kind::plain_search)
      folders.emplace(site_folder(graph_.nodes[blocked.edge.to].path()));
  }
  std::set<std::pair<const Strings*, const BinaryFile*>> listed;
  const auto list = [&](const BinaryFile& file, bool preload, bool is_imported) {
    if (preload && listed.emplace(&whole_.preload, &file).second)
      whole_.preload.push_back(path_in_site(file));
    if (whole_.supports_legacy && (preload || is_imported) &&
        listed.emplace(&whole_.legacy_preload, &file).second)
      whole_.legacy_preload.push_back(path_in_site(file));
  };
  for (const NodeId id : graph_.leaves_first(graph_.roots())) {
    const Node& node = graph_.nodes[id];
    if (!node.in_wheel() || !node.in_python || !site_path(node.path())) continue;
    const BinaryFile& file = *node.file();
    if (file.is_newly_added()) folders.emplace(site_folder(file.path));
    // The package opens an included DLL by name, perhaps with plain LoadLibrary. Beside a
    // top-level module, another project's DLL of the same name would be found first.
    const bool is_opened_by_name =
        node.is_included || (node.opened_by != nullptr && node.opened_by->by_name);
    const bool has_rival = file.is_newly_added() && project_.is_taken(file.name);
    list(file, preloaded.contains(id) || is_opened_by_name || has_rival, !node.needed_by.empty());
    // No module brings a runtime's plain copy in, and what asks for it may have no search path.
    if (const BinaryFile* const twin = twin_of(project_, file))
      list(file.name == name_of(file.label) ? file : *twin, true, true);
  }
  // What an earlier repair made loadable stays so, even if nothing here imports it.
  for (const BinaryFile* file : project_.binaries) {
    if (file->kind != BinaryFile::Kind::library || !site_path(file->path) ||
        file->is_newly_added() || !graph_.loader.registers(site_folder(file->path)))
      continue;
    folders.emplace(site_folder(file->path));
    list(*file, graph_.loader.preloads(file->name), !graph_.reaches(*file));
  }
  whole_.folders.assign(folders.begin(), folders.end());
  // Nuitka takes the last folder for the one with the DLLs.
  std::ranges::stable_partition(
      whole_.folders, [&](const std::string& folder) { return folder != home_in_site(project_); });
}

python::Loader SnippetPlan::share_of(const std::string& file) const {
  const auto modules = modules_.find(package_of(file));
  if (has_other_roots_ || modules == modules_.end() || modules_.size() < 2 || modules_.contains(""))
    return whole_;
  std::set<MemberPath> needed = {home_in_site(project_)};
  for (const NodeId id : graph_.leaves_first(modules->second)) {
    const Node& node = graph_.nodes[id];
    if (!node.in_wheel()) continue;
    const std::string_view folder = site_folder(node.path());
    needed.insert({path_in_site(*node.file()), in_folder(folder, node.short_label()), folder});
  }
  python::Loader share = whole_;
  for (Strings* paths : {&share.folders, &share.preload, &share.legacy_preload})
    std::erase_if(*paths, [&](const std::string& path) { return !needed.contains(path); });
  return share;
}

}  // namespace wheelrepair
