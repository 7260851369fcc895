#include <fmt/format.h>

#include "base/codes.hpp"
#include "base/error.hpp"
#include "plan/draft.hpp"
#include "plan/first_loads.hpp"
#include "plan/snippet_sites.hpp"

namespace wheelrepair {
namespace {

class LoaderPlanner {
 public:
  explicit LoaderPlanner(Draft& draft)
      : draft_(draft),
        inventory_(draft.analysis.inventory),
        graph_(draft.analysis.graph),
        plan_(draft.plan) {}

  void run() {
    if (!is_needed()) return;
    const LoaderModel without_snippets(layout_);
    for (const Blocked& blocked : blocked_for(without_snippets))
      blocked_.emplace(blocked.importer, blocked);
    SnippetSites sites = find_snippet_sites(draft_.analysis, draft_.settings);
    LoaderModel with_own_code = without_snippets;
    for (const python::Action& action : draft_.analysis.own_code.actions) with_own_code.add(action);
    loader_ = make_loader(find_preloads(with_own_code));
    sort_roots_by_package();
    plan_.loader = std::move(with_own_code);
    append(plan_.warnings, sites.warnings);
    for (const BinaryFile* root : sites.bare_roots) serve_bare_root(*root);
    // A snippet elsewhere, from a repair with other options, must not fall behind.
    for (const auto& [member, facts] : inventory_.python_files) {
      const std::string& name = inventory_.members[member].name;
      if (facts.loader && !inventory_.is_taken(name)) sites.files.push_back(name);
    }
    for (const std::string& file : std::set(sites.files.begin(), sites.files.end())) {
      const auto existing = inventory_.find(file);
      add_snippet(file, existing ? inventory_.read_text(*existing) : "");
    }
    if (has_snippet_) plan_.loader.add(loader_);
    if (!layout_.own_folder) write_delvewheel_files();
  }

 private:
  /// Where the snippet is to find a DLL of another project.
  [[nodiscard]] std::optional<python::Borrowed> borrowed(NodeId id) const {
    const Loan* const loan = graph_.nodes[id].loan();
    if (loan == nullptr || !loan->path || !graph_.nodes[id].in_python) return std::nullopt;
    const std::string& renamed = plan_.decisions[id].lent_as;
    return python::Borrowed{loan->project->name, renamed.empty()
                                                     ? *loan->path
                                                     : in_folder(folder_of(*loan->path), renamed)};
  }

  [[nodiscard]] bool is_needed() const {
    for (NodeId id = 0; id < graph_.reached().size(); ++id) {
      const Node& node = graph_.nodes[id];
      if (const auto dll = borrowed(id);
          dll && !plan_.loader.borrowed().contains(name_of(dll->path)))
        return true;
      const bool is_new = node.file() != nullptr &&
                          (!node.in_wheel() || plan_.decisions[id].keeps_plain_copy ||
                           folder_of(plan_.decisions[id].member) != folder_of(node.label()));
      // A snippet that it has may name the DLL, which is renamed.
      if (node.in_wheel() && draft_.dropped.contains(node.file()->member()) &&
          plan_.loader.registers(site_folder(node.label())))
        return true;
      if (is_new && node.in_python && !layout_.own_folder) return true;
    }
    if (!find_unsettled_dlls(draft_.analysis, plan_.decisions, plan_.loader).empty()) return true;
    // How a package opens the DLLs that it already has is its own business.
    return std::ranges::any_of(blocked_for(plan_.loader), [](const Blocked& b) {
      return b.obstacle.kind != Obstacle::Kind::plain_search;
    });
  }

  /// The edges that a snippet can help with.
  [[nodiscard]] std::vector<Blocked> blocked_for(const LoaderModel& model) const {
    std::vector<Blocked> all = find_blocked(graph_, plan_.decisions, model);
    std::erase_if(all, [&](const Blocked& b) {
      return b.obstacle.kind == Obstacle::Kind::split_family ||
             !site_path(plan_.decisions[b.edge.to].member);
    });
    return all;
  }

  /// The DLLs that must be loaded before their importers ask. Preloading settles a name for the
  /// whole process, so on a mere chance it is not done to a name that several files have.
  [[nodiscard]] std::set<NodeId> find_preloads(const LoaderModel& with_own_code) const {
    std::set<NodeId> preloaded =
        find_unsettled_dlls(draft_.analysis, plan_.decisions, with_own_code);
    for (const auto& [importer, blocked] : blocked_) {
      // The package opens those of its own folder with that folder searched.
      const bool by_path =
          !layout_.own_folder &&
          load_of(graph_, plan_.decisions, importer, blocked.edge).is_opened_by_path &&
          inventory_.binaries_named(graph_.nodes[blocked.edge.to].name).size() < 2;
      const Obstacle::Kind kind = blocked.obstacle.kind;
      if (by_path || kind == Obstacle::Kind::opened_later || kind == Obstacle::Kind::load_flags)
        preloaded.insert(blocked.edge.to);
    }
    return preloaded;
  }

  /// The package whose import makes a project's DLL ready for use, if that takes one.
  [[nodiscard]] std::optional<std::string> package_to_import(const Loan& loan) const {
    const Project& project = *loan.project;
    const auto provides = [&](const Family& family) { return family.project == project.name; };
    if (std::ranges::any_of(draft_.analysis.catalog->families, provides)) return project.name;
    if (!loan.is_offer || !loan.path || project.files->packages.empty()) return std::nullopt;
    const std::string top = loan.path->substr(0, loan.path->find('/'));
    return project.files->packages.contains(top) ? top : project.files->packages.begin()->first;
  }

  [[nodiscard]] python::Loader borrowing_loader() const {
    python::Loader loader{.providers = plan_.loader.imported_first(),
                          .supports_legacy = inventory_.tags.oldest_python() < Version{3, 10}};
    std::map<DllName, python::Borrowed> earlier = plan_.loader.borrowed();
    for (const NodeId id : graph_.leaves_first(graph_.roots())) {
      const Loan* const loan = graph_.nodes[id].loan();
      if (const auto package = loan != nullptr ? package_to_import(*loan) : std::nullopt)
        add_once(loader.providers, *package);
      if (const auto dll = borrowed(id))
        earlier.erase(name_of(loader.borrowed.emplace_back(*dll).path));
      if (loan != nullptr && loan->path && plan_.decisions[id].keeps_plain_copy)
        earlier.emplace(name_of(*loan->path), python::Borrowed{loan->project->name, *loan->path});
    }
    for (const auto& [name, dll] : earlier) loader.borrowed.push_back(dll);
    return loader;
  }

  [[nodiscard]] std::string path_of(NodeId id) const {
    return std::string(site_path(plan_.decisions[id].member).value_or(""));
  }
  [[nodiscard]] std::string plain_path_of(NodeId id) const {
    return in_folder(folder_of(path_of(id)), graph_.nodes[id].name);
  }

  [[nodiscard]] std::string home_in_site() const {
    return std::string(site_folder(in_folder(draft_.home, "x")));
  }

  [[nodiscard]] python::Loader make_loader(const std::set<NodeId>& preloaded) const {
    python::Loader loader = borrowing_loader();
    std::set<std::string> folders;
    if (layout_.own_folder) folders.insert(layout_.folder);
    for (const auto& [importer, blocked] : blocked_) {
      if (blocked.obstacle.kind != Obstacle::Kind::plain_search)
        folders.emplace(folder_of(path_of(blocked.edge.to)));
    }
    std::set<std::pair<const Strings*, std::string>> listed;
    const auto list = [&](const std::string& path, bool preload, bool is_imported) {
      if (preload && listed.emplace(&loader.preload, path).second) loader.preload.push_back(path);
      if (loader.supports_legacy && (preload || is_imported) &&
          listed.emplace(&loader.legacy_preload, path).second)
        loader.legacy_preload.push_back(path);
    };
    for (const NodeId id : graph_.leaves_first(graph_.roots())) {
      const Node& node = graph_.nodes[id];
      if (node.file() == nullptr || !node.in_python || !site_path(plan_.decisions[id].member))
        continue;
      if (!node.in_wheel()) folders.emplace(folder_of(path_of(id)));
      // The package opens an included DLL by name, perhaps with plain LoadLibrary. Beside a
      // top-level module, another project's DLL of the same name would be found first.
      const bool has_rival = !node.in_wheel() && inventory_.is_taken(name_of(path_of(id)));
      list(path_of(id), preloaded.contains(id) || node.is_included || has_rival,
           !node.needed_by.empty());
      // No module brings that copy in, and what asks for it may have no search path.
      if (plan_.decisions[id].keeps_plain_copy) list(plain_path_of(id), true, true);
    }
    // What an earlier repair made loadable stays so, even if nothing here imports it.
    for (const BinaryFile* file : inventory_.site_binaries) {
      if (file->kind != BinaryFile::Kind::library || !site_path(file->label) ||
          draft_.dropped.contains(file->member()) ||
          !plan_.loader.registers(site_folder(file->label)))
        continue;
      folders.emplace(site_folder(file->label));
      list(std::string(site_path(file->label).value_or("")), plan_.loader.preloads(file->name),
           !graph_.reaches(*file));
    }
    loader.folders.assign(folders.begin(), folders.end());
    // Nuitka takes the last folder for the one with the DLLs.
    std::ranges::stable_partition(loader.folders,
                                  [&](const std::string& f) { return f != home_in_site(); });
    return loader;
  }

  static std::string_view package_of(std::string_view member) {
    const std::string_view folder = site_folder(member);
    return folder.substr(0, folder.find('/'));
  }

  void sort_roots_by_package() {
    for (const NodeId id : graph_.roots()) {
      const Node& node = graph_.nodes[id];
      if (node.is_a(BinaryFile::Kind::module)) modules_[package_of(node.label())].push_back(id);
      if (!node.is_a(BinaryFile::Kind::module)) has_other_roots_ = true;
    }
    has_other_roots_ |= std::ranges::any_of(inventory_.python_files, [](const auto& file) {
      return file.second.loads_dlls_itself || file.second.loader;
    });
  }

  /// Where only modules load DLLs, a package's snippet serves only the modules in it. Otherwise a
  /// wheel of many packages would list every DLL in each.
  [[nodiscard]] python::Loader share_of(const std::string& file) const {
    const auto modules = modules_.find(package_of(file));
    if (has_other_roots_ || modules == modules_.end() || modules_.size() < 2 ||
        modules_.contains(""))
      return loader_;
    std::set<MemberPath> needed = {home_in_site()};
    for (const NodeId id : graph_.leaves_first(modules->second))
      needed.insert({path_of(id), plain_path_of(id), folder_of(path_of(id))});
    python::Loader share = loader_;
    for (Strings* paths : {&share.folders, &share.preload, &share.legacy_preload})
      std::erase_if(*paths, [&](const std::string& path) { return !needed.contains(path); });
    return share;
  }

  void add_snippet(const std::string& member, const std::string& source) {
    write_snippet(draft_, member, source, share_of(member));
    has_snippet_ = true;
  }

  /// Windows finds ordinary imports beside the module, so it gets copies. Anything more takes a
  /// snippet after all.
  void serve_bare_root(const BinaryFile& module) {
    std::vector<Write> copies;
    const bool is_module = module.kind == BinaryFile::Kind::module;
    // No package can be put in front of a library, so it gets the wheel's own DLLs too. One that
    // only another project opens is left to that project.
    const bool gets_wheels_dlls =
        !is_module &&
        (is_opened_from_here_ || !graph_.nodes[graph_.node_of_file.at(&module)].is_presumed);
    bool needs_code = false;
    bool needs_copies = false;
    std::vector<NodeId> needed = graph_.leaves_first({graph_.node_of_file.at(&module)});
    for (std::size_t i = 0; i < needed.size(); ++i) {
      const NodeId id = needed[i];
      needs_code |= borrowed(id).has_value();
      const bool is_copied = graph_.nodes[id].added() != nullptr ||
                             (gets_wheels_dlls && graph_.nodes[id].is_a(BinaryFile::Kind::library));
      if (is_copied && copy_beside(module, id, copies)) {
        for (const NodeId other : graph_.leaves_first(graph_.neighbours_of(id)))
          add_once(needed, other);
      }
      for (auto [entry, last] = blocked_.equal_range(id); entry != last; ++entry) {
        const bool copy_helps =
            entry->second.obstacle.kind == Obstacle::Kind::other_folder &&
            (gets_wheels_dlls || !graph_.nodes[entry->second.edge.to].in_wheel());
        if (entry->second.obstacle.kind != Obstacle::Kind::plain_search)
          (copy_helps ? needs_copies : needs_code) = true;
      }
    }
    const bool has_room = std::ranges::none_of(
        copies, [&](const Write& copy) { return inventory_.is_taken(copy.member); });
    if (has_room && !copies.empty()) {
      for (const Write& copy : copies) plan_.loader.add_copy(installed_path(copy.member));
      append(draft_.writes, copies);
      plan_.warnings.push_back(
          {codes::dlls_duplicated, module.label,
           fmt::format("no package code runs before {}, so it gets its own copies of its DLLs",
                       module.label),
           "move it into a regular package, or pass `--lib-dir` if the package registers a folder "
           "for its DLLs"});
    }
    if (needs_code || (needs_copies && !has_room))
      is_module ? put_package_in_front(module) : patch_openers(module);
  }

  /// False if it lies there already, or another member of its name does.
  bool copy_beside(const BinaryFile& root, NodeId id, std::vector<Write>& copies) const {
    const Decision& decision = plan_.decisions[id];
    const std::string copy = in_folder(folder_of(root.label), name_of(decision.member));
    if (iequals(site_folder(decision.member), site_folder(root.label)) ||
        (graph_.nodes[id].in_wheel() && inventory_.find(copy)))
      return false;
    copies.push_back({copy, id});
    if (decision.keeps_plain_copy)
      copies.push_back({in_folder(folder_of(root.label), graph_.nodes[id].name), id, true});
    return true;
  }

  void put_package_in_front(const BinaryFile& module) {
    const std::string name = module.name.substr(0, module.name.find('.'));
    const std::string shim = in_folder(folder_of(module.label), name + "/__init__.py");
    if (name == "__init__" || inventory_.find(shim)) return;
    if (!inventory_.tags.pythons.empty() &&
        inventory_.oldest_python() < python::kOldestPythonForShim) {
      throw Error(
          fmt::format("{} needs a DLL to be loaded first, and no package's code runs before "
                      "it; that cannot be arranged for Python {}",
                      module.label, inventory_.oldest_python().text()),
          "move the module into a package, or set Requires-Python to 3.5 or later");
    }
    add_snippet(shim, python::make_shim(module.name));
  }

  /// Even a namespace package's `__init__.py`: a wheel that overwrites it removes the opening too.
  void patch_openers(const BinaryFile& library) {
    std::set<std::string_view> openers;
    for (const python::Action& action : draft_.analysis.own_code.actions) {
      if (action.kind == python::Action::Kind::opens && iends_with(action.file, ".py") &&
          (is_about(action, library) || matches(action.path, installed_path(library.label))))
        openers.insert(action.file);
    }
    for (const auto& [member, facts] : inventory_.python_files) {
      const std::string& name = inventory_.members[member].name;
      if (openers.contains(installed_path(name)) && !inventory_.is_taken(name))
        add_snippet(name, inventory_.read_text(member));
    }
  }

  /// delvewheel skips a wheel with its marker, and PyInstaller looks for the load order.
  void write_delvewheel_files() {
    if (inventory_.dist_info.empty()) return;
    draft_.writes.push_back(
        {in_folder(inventory_.dist_info, "DELVEWHEEL"),
         fmt::format("Version: {}\nGenerator: wheelrepair\n", python::kProtocolVersion)});
    std::string names;
    for (const std::string& path : loader_.legacy_preload) {
      if (folder_of(path) == home_in_site()) names.append(name_of(path)) += '\n';
    }
    if (names.empty()) return;
    draft_.writes.push_back(
        {in_folder(draft_.home, fmt::format(".load-order-{}", stem_of(inventory_.dist_info))),
         names});
  }

  Draft& draft_;
  const Inventory& inventory_;
  const Graph& graph_;
  Plan& plan_;
  const Layout& layout_ = draft_.analysis.layout;
  const bool is_opened_from_here_ = inventory_.has_python_for_dlls();
  std::multimap<NodeId, Blocked> blocked_;  ///< By importer, were there no snippet.
  python::Loader loader_;
  std::map<MemberPath, std::vector<NodeId>> modules_;  ///< By top-level package.
  bool has_other_roots_ = false;
  bool has_snippet_ = false;
};

}  // namespace

void plan_loader(Draft& draft) {
  LoaderPlanner(draft).run();
}

}  // namespace wheelrepair
