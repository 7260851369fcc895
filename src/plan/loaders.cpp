// Puts the snippet where it runs before the DLLs load, and serves the roots that no such file
// precedes.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "base/error.hpp"
#include "graph/walk.hpp"
#include "plan/edits.hpp"
#include "plan/freezing.hpp"
#include "plan/snippet.hpp"
#include "plan/snippet_sites.hpp"
#include "site/own_code.hpp"

namespace wheelrepair {
namespace {

class LoaderWriter {
 public:
  LoaderWriter(Planner& planner, const Graph& graph) : planner_(planner), graph_(graph) {}

  ProjectPtr run() {
    SnippetSites sites = find_snippet_sites(graph_, planner_.settings);
    append(planner_.notes.warnings, sites.warnings);
    for (const BinaryFile* root : sites.bare_roots) serve_bare_root(*root);
    // A snippet elsewhere, from a repair with other options, must not fall behind.
    for (const Member* file : project_.python_files()) {
      if (file->python->loader && !project_.is_taken(file->path)) sites.files.push_back(file->path);
    }
    for (const std::string& file : std::set(sites.files.begin(), sites.files.end())) {
      const Member* const existing = project_.find(file);
      add_snippet(file, existing != nullptr ? existing->text() : "");
    }
    if (!freezer_module_ && adds_what_freezers_miss(graph_))
      lead_freezers_to_hook(sites.bare_roots);
    if (!project_.layout.own_folder && !project_.dist_info.empty()) add_delvewheel_files();
    return share(std::move(next_));
  }

 private:
  void add_snippet(const std::string& member, const std::string& source) {
    python::Loader loader = snippet_.share_of(member);
    if (!freezer_module_)
      freezer_module_ = needs_hook() ? put_freezer_hook(next_, snippet_.whole()) : "";
    loader.freezer_module = *freezer_module_;
    // One that comes too late goes to the top.
    put_snippet(
        next_, planner_.settings, member,
        is_late_ && !planner_.settings.custom_patch ? python::without_snippets(source) : source,
        loader);
  }

  [[nodiscard]] bool needs_hook() const {
    return !snippet_.whole().borrowed.empty() || !hidden_from_freezers(graph_).empty();
  }

  /// Windows finds ordinary imports beside the module, so it gets copies. Anything more takes a
  /// snippet after all.
  void serve_bare_root(const BinaryFile& root) {
    const bool is_module = root.kind == BinaryFile::Kind::module;
    // No package can be put in front of a library, so it gets the wheel's own DLLs too. One that
    // only another project opens is left to that project.
    const bool gets_wheels_dlls =
        !is_module && (is_opened_from_here_ || !graph_.node_of(root).is_presumed);
    const auto may_be_copied = [&](const Node& dll) {
      return dll.is_a(BinaryFile::Kind::library) &&
             (gets_wheels_dlls || dll.file()->is_newly_added());
    };
    const auto path_beside = [&](const BinaryFile* dll) {
      return in_folder(folder_of(root.path), dll->name);
    };
    BinaryFiles copies;
    const NodeIds needed = graph_.reach({graph_.node_of_file.at(&root)}, [&](NodeId id) {
      NodeIds next = graph_.needs_of(id);
      const BinaryFile* const dll = graph_.nodes[id].file();
      if (!may_be_copied(graph_.nodes[id]) ||
          iequals(site_folder(dll->path), site_folder(root.path)) ||
          (!dll->is_newly_added() && project_.find(path_beside(dll)) != nullptr))
        return next;
      copies.push_back(dll);
      if (const BinaryFile* const twin = twin_of(project_, *dll)) copies.push_back(twin);
      append(next, graph_.neighbours_of(id));
      return next;
    });
    const bool has_room = std::ranges::none_of(
        copies, [&](const BinaryFile* dll) { return project_.is_taken(path_beside(dll)); });
    const auto takes_code = [&](const Blocked& blocked) {
      const bool copy_helps = blocked.obstacle.kind == Obstacle::Kind::other_folder && has_room &&
                              may_be_copied(graph_.nodes[blocked.edge.to]);
      return blocked.obstacle.kind != Obstacle::Kind::plain_search && !copy_helps;
    };
    if (has_room && !copies.empty()) copy_beside(root, copies);
    if (std::ranges::none_of(needed, [&](NodeId id) {
          return place_to_borrow(graph_, graph_.nodes[id]) ||
                 std::ranges::any_of(snippet_.blocked_edges(id), takes_code);
        }))
      return;
    if (is_module) {
      put_package_in_front(root);
    } else {
      patch_openers(root);
    }
  }

  /// Only a snippet does that, and a top-level module has none so far.
  void lead_freezers_to_hook(const BinaryFiles& bare_roots) {
    if (project_.oldest_python() < python::kOldestPythonForShim) return;
    for (const BinaryFile* root : bare_roots) {
      if (root->kind == BinaryFile::Kind::module) put_package_in_front(*root);
    }
  }

  void copy_beside(const BinaryFile& root, const BinaryFiles& dlls) {
    for (const BinaryFile* dll : dlls) copy_dll(project_, *dll, folder_of(root.path), next_);
    planner_.notes.warnings.push_back(
        {codes::dlls_duplicated, root.label,
         fmt::format("no package code runs before {}, so it gets its own copies of its DLLs",
                     root.label),
         "move it into a regular package, or pass `--lib-dir` if the package registers a folder "
         "for its DLLs"});
  }

  void put_package_in_front(const BinaryFile& module) {
    const std::string name = module.name.substr(0, module.name.find('.'));
    const std::string shim = in_folder(folder_of(module.path), name + "/__init__.py");
    if (name == "__init__" || project_.find(shim) != nullptr) return;
    if (!project_.tags.pythons.empty() && project_.oldest_python() < python::kOldestPythonForShim) {
      throw Error(
          fmt::format("{} needs a DLL to be loaded first, and no package's code runs before "
                      "it; that cannot be arranged for Python {}",
                      module.label, project_.oldest_python().text()),
          "move the module into a package, or set Requires-Python to 3.5 or later");
    }
    add_snippet(shim, python::make_shim(module.name));
  }

  /// Even a namespace package's `__init__.py`: a wheel that overwrites it removes the opening too.
  void patch_openers(const BinaryFile& library) {
    std::set<std::string_view> openers;
    for (const python::Action& action : project_.code.actions) {
      if (action.kind == python::Action::Kind::opens && iends_with(action.file, ".py") &&
          (is_about(action, library) || matches(action.path, installed_path(library.path))))
        openers.insert(action.file);
    }
    for (const Member* file : project_.python_files()) {
      if (openers.contains(installed_path(file->path)) && !project_.is_taken(file->path))
        add_snippet(file->path, file->text());
    }
  }

  /// delvewheel skips a wheel with its marker, and PyInstaller looks for the load order.
  void add_delvewheel_files() {
    next_.put_text(in_folder(project_.dist_info, "DELVEWHEEL"),
                   fmt::format("Version: {}\nGenerator: wheelrepair\n", python::kProtocolVersion));
    std::string names;
    for (const std::string& path : snippet_.whole().legacy_preload) {
      if (folder_of(path) == home_in_site(project_)) names.append(name_of(path)) += '\n';
    }
    if (names.empty()) return;
    next_.put_text(
        in_folder(project_.layout.home, fmt::format(".load-order-{}", stem_of(project_.dist_info))),
        names);
  }

  Planner& planner_;
  const Graph& graph_;
  const Project& project_ = *graph_.project;
  const SnippetPlan snippet_{graph_};
  const bool is_opened_from_here_ = project_.has_python_for_dlls();
  const bool is_late_ = std::ranges::any_of(
      find_blocked(graph_, graph_.loader),
      [](const Blocked& blocked) { return blocked.obstacle.kind == Obstacle::Kind::late_snippet; });
  std::optional<std::string> freezer_module_;  ///< Settled with the first snippet.
  Project next_ = project_;
};

}  // namespace

ProjectPtr add_loaders(Planner& planner, const ProjectPtr& project) {
  const Graph graph = link(planner.site, project);
  return SnippetPlan::is_needed(graph) ? LoaderWriter(planner, graph).run() : project;
}

}  // namespace wheelrepair
