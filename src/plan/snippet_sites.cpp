#include "plan/snippet_sites.hpp"

#include <set>

#include "base/codes.hpp"
#include "base/error.hpp"

namespace wheelrepair {
namespace {

/// A .py, .pyc or .pyd file, by its path below the folder being looked at.
struct Module {
  std::string_view path;
  const Member* member;
};
using Modules = std::vector<Module>;

std::string_view module_name(std::string_view file) {
  return file.substr(0, file.find('.'));
}

bool is_importable(std::string_view folder) {
  return folder.find_first_of(".- ") == std::string_view::npos;
}

class SiteFinder {
 public:
  SiteFinder(const Graph& graph, const PlanSettings& settings, bool has_presumed_roots)
      : project_(*graph.project), has_presumed_roots_(has_presumed_roots) {
    for (const std::string& folder : graph.project->code.import_paths)
      import_paths_.insert(lower(folder));
    for (const std::string& name : settings.namespace_pkg) {
      std::string folder;
      for (const std::string& part : split(name, ".")) {
        folder = in_folder(folder, part);
        namespaces_.emplace(folder, false);
      }
    }
  }

  SnippetSites run() {
    // The top of the wheel, purelib and platlib are one folder once installed.
    Modules modules;
    for (const auto& [key, member] : project_.members) {
      const std::string_view path = site_path(member->path).value_or("");
      const bool is_sourceless = iends_with(path, ".pyc") && !contains(path, "__pycache__/") &&
                                 project_.find(key.substr(0, key.size() - 1)) == nullptr;
      if (iends_with(path, ".py") || is_sourceless ||
          (iends_with(path, ".pyd") && member->as_binary() != nullptr && !member->origin))
        modules.push_back({path, member.get()});
    }
    visit_open_folder("", modules, false);
    for (const auto& [folder, seen] : namespaces_) {
      if (seen) continue;
      const std::string name = replace_all(folder, "/", ".");
      sites_.warnings.push_back({codes::unknown_namespace, name,
                                 fmt::format("the wheel has no namespace package {}", name),
                                 "check the spelling and letter case of `--namespace-pkg`"});
    }
    return std::move(sites_);
  }

 private:
  void add_file(const Member* member) {
    if (!project_.is_taken(member->path)) sites_.files.push_back(member->path);
  }

  void add_bare(const Modules& modules) {
    for (const Module& module : modules) {
      if (iends_with(module.path, ".pyd")) sites_.bare_roots.push_back(module.member->as_binary());
    }
  }

  /// A project's folder need not have its name, so only the wheel's own name rules that out.
  [[nodiscard]] bool may_be_a_requirement(const std::string& folder) const {
    const auto is_other = [&](const auto& required) { return required.first != project_.name; };
    return !contains(folder, "/") && canonical_name(folder) != project_.name &&
           std::ranges::any_of(project_.required_projects, is_other);
  }

  /// site-packages itself, or a namespace package: folders that other wheels install into as well.
  /// It `is_shared` if one has done so here; then no `__init__.py` is created below it.
  void visit_open_folder(const std::string& folder, const Modules& modules, bool is_shared) {
    std::map<std::string_view, Modules> children;
    std::set<std::string_view> names_taken;
    const bool is_on_path = import_paths_.contains(lower(folder));
    for (const Module& module : modules) {
      const std::size_t slash = module.path.find('/');
      if (slash != std::string_view::npos) {
        children[module.path.substr(0, slash)].push_back(
            {module.path.substr(slash + 1), module.member});
        continue;
      }
      names_taken.insert(module_name(module.path));
      add_bare({module});
      const bool opens_dlls =
          has_presumed_roots_ && module.member->python && module.member->python->loads_dlls_itself;
      if ((!is_on_path || opens_dlls) && iends_with(module.path, ".py") &&
          !iequals(module.path, "__init__.py")) {
        add_file(module.member);
      }
    }
    for (const auto& [name, inside] : children) {
      const std::string child = in_folder(folder, name);
      const std::string init = in_folder(child, "__init__.py");
      const bool has_init = std::ranges::any_of(
          inside, [](const Module& m) { return matches("__init__.*", m.path); });
      const bool child_is_shared = (!has_init && (is_shared || may_be_a_requirement(child))) ||
                                   project_.is_taken(init) ||
                                   (project_.installed && project_.installed->shares_folder(child));
      const auto found = namespaces_.find(child);
      if (found != namespaces_.end()) found->second = true;
      if (found != namespaces_.end() || child_is_shared ||
          (!has_init && import_paths_.contains(lower(child)))) {
        visit_open_folder(child, inside, child_is_shared);
      } else {
        // A new __init__.py would hide a module of the same name.
        visit_package(child, inside, is_importable(name) && !names_taken.contains(name));
      }
    }
  }

  void visit_package(const std::string& folder, const Modules& modules, bool may_create) {
    const auto find = [&](std::string_view pattern) {
      return std::ranges::find_if(modules, [&](const Module& m) {
        return matches(pattern, m.path) && !contains(m.path, "/");
      });
    };
    const auto init = find("__init__.py");
    const std::string as_namespace = fmt::format(
        "if it is a namespace package, pass `--namespace-pkg {}`", replace_all(folder, "/", "."));
    // A compiled __init__ is imported instead of a .py one, and a new .py one would hide a .pyc.
    if (find("__init__.*pyd") != modules.end() || find("__init__.pyc") != modules.end() ||
        (init == modules.end() && !may_create)) {
      add_bare(modules);
    } else if (init != modules.end()) {
      add_file(init->member);
      if (init->member->python && init->member->python->declares_namespace) {
        sites_.warnings.push_back(
            {codes::namespace_package, folder,
             fmt::format(
                 "{}/__init__.py looks like a namespace package's, which other wheels overwrite",
                 folder),
             as_namespace});
      }
    } else {
      const std::string& neighbour = modules.front().member->path;
      sites_.files.push_back(neighbour.substr(0, neighbour.size() - modules.front().path.size()) +
                             "__init__.py");
      sites_.warnings.push_back(
          {codes::namespace_package, folder,
           fmt::format("{} has no __init__.py, so one is created to load the DLLs", folder),
           as_namespace});
    }
  }

  const Project& project_;
  bool has_presumed_roots_;
  std::map<std::string, bool> namespaces_;     ///< Whether each was seen.
  std::set<std::string> import_paths_ = {""};  ///< site-packages, and what .pth files add.
  SnippetSites sites_;
};

SnippetSites find_placeholders(const Project& project) {
  SnippetSites sites;
  for (const Member* file : project.python_files()) {
    if (file->python->has_placeholder || file->python->loader) sites.files.push_back(file->path);
  }
  if (sites.files.empty()) {
    throw Error("`--custom-patch` is given, but no Python file has a `# delvewheel: patch` line",
                "put that line, unindented, where the DLLs should be made loadable");
  }
  return sites;
}

}  // namespace

SnippetSites find_snippet_sites(const Graph& graph, const PlanSettings& settings) {
  const Project& project = *graph.project;
  if (graph.project->layout.own_folder) {
    const std::string init =
        graph.project->layout.folder.substr(0, graph.project->layout.folder.find('/')) +
        "/__init__.py";
    for (const auto& [key, member] : project.members) {
      if (iequals(site_path(member->path).value_or(""), init)) return {{member->path}};
    }
  }
  if (settings.custom_patch) return find_placeholders(project);
  const NodeIds opened = graph.select([](const Node& node) {
    return node.is_root && node.in_wheel() && node.is_a(BinaryFile::Kind::library) &&
           !node.file()->is_newly_added();
  });
  SnippetSites sites = SiteFinder(graph, settings, !opened.empty()).run();
  for (const NodeId id : opened) {
    const BinaryFile& library = *graph.nodes[id].file();
    const std::string_view path = site_path(library.path).value_or("");
    const std::string init = in_folder(path.substr(0, path.find('/')), "__init__.py");
    // Another package's snippet does not run before one that has only compiled code.
    if (sites.files.empty() ||
        (project.find(init + 'c') != nullptr && project.find(init) == nullptr))
      sites.bare_roots.push_back(&library);
  }
  return sites;
}

}  // namespace wheelrepair
