#include "run/installed.hpp"

#include <fmt/format.h>

#include "base/codes.hpp"
#include "catalog/explanations.hpp"
#include "run/watch.hpp"
#include "site/own_code.hpp"

namespace wheelrepair {
namespace {

/// The first with a copy that the package can load. May be null.
const SearchFolder* folder_with(const Locations& locations, const std::string& dll, Arch arch) {
  for (const SearchFolder& folder : locations.folders) {
    const auto path = folder.find(dll);
    if (path && BinaryFile::on_this_machine(*path).runs_on(arch)) return &folder;
  }
  return nullptr;
}

/// "Python 3.13, and this is 3.11". Empty if the environment's Python can import the module.
std::string other_python_of(const PythonEnvironment& environment, const BinaryFile& module) {
  if (environment.arch && !module.runs_on(*environment.arch))
    return fmt::format("{}, and this Python is {}", to_string(module.binary->arch),
                       to_string(*environment.arch));
  if (!environment.python) return "";
  const std::string own = fmt::format("3{}", environment.python->minor);
  // Such as "311" and "313t", from m.cp311-win_amd64.pyd and from python311.dll.
  Strings builds;
  if (const Strings parts = split(lower(module.name), ".-");
      parts.size() > 2 && matches("cp3?*", parts[1]))
    builds.push_back(parts[1].substr(2));
  for (const pe::Link& link : module.links()) {
    if (matches("python3?*.dll", link.dll) && is_digit(link.dll[7]))
      builds.push_back(lower(stem_of(link.dll)).substr(6));
  }
  const auto is_there = [&](const std::string& build) {
    const auto has_dll = [&](const Path& folder) {
      return file_info(folder / to_path("python" + build + ".dll")).has_value();
    };
    return build == own || (trim(build, "td_") == own &&
                            (environment.python_folders.empty() ||
                             std::ranges::any_of(environment.python_folders, has_dll)));
  };
  const auto other = std::ranges::find_if_not(builds, is_there);
  return other == builds.end() ? ""
                               : fmt::format("Python 3.{}, and this is {}", other->substr(1),
                                             environment.python->text());
}

bool has_module(const Project& project) {
  return std::ranges::count(project.binaries, BinaryFile::Kind::module, &BinaryFile::kind) > 0;
}

class Weigher {
 public:
  Weigher(const Site& site, const Outside& outside, const Graph& graph, InstalledPackage& package)
      : site_(site), outside_(outside), package_(package), graph_(graph) {
    for (NodeId id = 0; id < graph_.reached_count; ++id)
      by_label_.emplace(graph_.nodes[id].label(), id);
  }

  void run() {
    Diagnostics judged = std::exchange(package_.findings, {});
    check_python();
    check_other_projects();
    // The rest follows from those.
    const bool is_explained = count_severity(package_.findings, Severity::error) > 0;
    for (const NodeId id : graph_.supplied_by(Supplier::user)) {
      if (!is_explained) look_for(id);
    }
    for (Diagnostic& finding : judged) {
      const bool is_missing =
          finding.code.is(codes::missing_dll) && finding.lacking_nodes.size() == 1;
      if (is_missing && !is_explained) {
        look_for(finding.lacking_nodes.front());
      } else if (!finding.code.is(codes::excluded_dll)) {
        weigh(std::move(finding), is_explained);
      }
    }
    for (const Node& node : graph_.nodes) {
      if (node.is(Supplier::nobody) && !resolved_.contains(node.name))
        package_.lacking.insert(static_cast<NodeId>(&node - graph_.nodes.data()));
    }
    for (Diagnostic& finding : package_.findings) {
      if (!package_.is_imported()) finding.code = finding.code.as(Severity::note);
    }
    check_lost_files();
  }

 private:
  void add(Code code, std::string subject, std::string brief, std::string hint,
           Strings chain = {}) {
    package_.findings.push_back({.code = code,
                                 .subject = std::move(subject),
                                 .message = package_.name + ' ' + brief,
                                 .hint = std::move(hint),
                                 .chain = std::move(chain),
                                 .brief = std::move(brief)});
  }

  [[nodiscard]] Code weighed(Code code, NodeId id) const {
    // Beside modules, it is likely a plugin. Without, it may be all that the package has.
    if (graph_.nodes[id].is_presumed && !graph_.nothing_loads && has_module(project_))
      return code.as(Severity::note);
    return is_essential(graph_, id) ? code : code.as(std::min(code.severity, Severity::warning));
  }

  void weigh(Diagnostic finding, bool is_explained) {
    const Explanation* const explanation = explanation_of(finding.code.name);
    if (is_explained || explanation == nullptr || !explanation->concerns_users) {
      finding.code = finding.code.as(Severity::note);
    } else if (const auto node = by_label_.find(finding.subject); node != by_label_.end()) {
      finding.code = weighed(finding.code, node->second);
    }
    // The judge's hints are for whoever builds the wheel.
    if (finding.severity() != Severity::note)
      finding.hint =
          fmt::format("install {} again, in a build for this environment", package_.name);
    package_.findings.push_back(std::move(finding));
  }

  /// By the modules, since WHEEL may have other tags than the file that pip installed.
  void check_python() {
    std::map<MemberPath, const BinaryFile*> misfits;  // By the module's name. Null if a build fits.
    for (const BinaryFile* file : project_.binaries) {
      if (file->kind != BinaryFile::Kind::module || !file->binary) continue;
      const std::string name =
          in_folder(site_folder(file->path), file->name.substr(0, file->name.find('.')));
      const BinaryFile*& misfit = misfits.try_emplace(name, file).first->second;
      if (other_python_of(outside_.environment, *file).empty()) misfit = nullptr;
    }
    const bool none_fits =
        std::ranges::all_of(misfits, [](const auto& one) { return one.second != nullptr; });
    for (const auto& [name, file] : misfits) {
      if (file == nullptr || (!none_fits && !is_vital(project_, *file))) continue;
      add(codes::wrong_python, file->label,
          "is built for " + other_python_of(outside_.environment, *file),
          fmt::format("install {} again, with this environment's own pip", package_.name));
      return;
    }
  }

  void check_lost_files() {
    Strings lost = project_.lost_binaries;
    std::erase_if(lost, [&](const std::string& path) {
      return has_subject(package_.findings, name_of(path));
    });
    if (lost.empty()) return;
    const bool has_lost_all =
        !has_module(project_) && std::ranges::any_of(lost, std::bind_front(matches, "*.pyd"));
    add(codes::false_record.error_if(has_lost_all), lost.front(), "has lost " + abridge(lost),
        fmt::format("install {} again, and see whether a virus scanner has taken the file",
                    package_.name));
  }

  void check_other_projects() {
    for (const Dependency* other : graph_.dependencies.all()) {
      const NodeIds left = graph_.select(
          [&](const Node& node) { return node.is(Supplier::project) && node.dependency == other; });
      if (left.empty()) continue;
      const ProjectPtr installed = site_.find(other->name, project_);
      const auto cuda =
          std::ranges::find_if(left, [&](NodeId id) { return is_for_cuda(graph_.nodes[id].name); });
      if (!installed) {
        add(weighed(codes::missing_wheel, left.front()), other->name,
            fmt::format("needs {}, which is not installed", other->name), "install " + other->name);
      } else if (other->is_extended && cuda != left.end() &&
                 std::ranges::none_of(
                     other->dlls, [](const auto& dll) { return is_for_cuda(dll.first.text()); })) {
        const bool is_whole = std::ranges::any_of(left, [&](NodeId id) {
          return is_for_cuda(graph_.nodes[id].name) && is_essential(graph_, id);
        });
        add(codes::cpu_torch.error_if(is_whole), other->name,
            fmt::format("needs CUDA, and {} {} is for the processor alone", other->name,
                        installed->version),
            fmt::format("pip has probably replaced your {0}; install your CUDA build of {0} again",
                        other->name),
            graph_.chain(*cuda));
      } else if (!installed->version.empty() && !other->versions.allows(installed->version)) {
        add(codes::unmet_requirement.as(Severity::warning), other->name,
            fmt::format("requires {}{}, and {} is installed", other->name, other->versions.text(),
                        installed->version),
            fmt::format("install the {} that goes with this {}", package_.name, other->name));
      }
    }
  }

  static bool is_for_cuda(std::string_view dll) { return matches("*_cuda*.dll", dll); }

  /// As CuPy does with CUDA_PATH.
  [[nodiscard]] bool registers_outside_folders() const {
    return std::ranges::any_of(project_.code.actions, [](const python::Action& action) {
      return action.kind == python::Action::Kind::registers && !action.is_exact();
    });
  }

  void look_for(NodeId id) {
    const Node& node = graph_.nodes[id];
    const auto report = [&](Code code, const std::string& state, std::string hint) {
      const std::string needs = is_essential(graph_, id) ? "needs" : "has a part that needs";
      add(weighed(code, id), node.name, fmt::format("{} {}, {}", needs, node.name, state),
          std::move(hint), graph_.chain(id));
    };
    if (const SearchFolder* const folder =
            folder_with(outside_.searched, node.name, project_.arch)) {
      resolved_.insert(node.name);
      package_.found_in.insert(folder->path);
      return;
    }
    const SearchFolder* const elsewhere = folder_with(outside_.others, node.name, project_.arch);
    const Strings holders = other_holders(project_, node.name);
    if (node.family != nullptr && node.family->follows_linker &&
        node.family->redistributable == Redistributable::yes) {
      report(outside_.knows_windows ? codes::missing_dll : codes::not_checked,
             outside_.knows_windows ? "which Windows lacks" : "which Windows may have",
             "install Microsoft's Visual C++ Redistributable");
    } else if (elsewhere != nullptr && registers_outside_folders()) {
      report(codes::not_checked, "which it may take from " + elsewhere->label, "");
    } else if (!holders.empty()) {
      report(codes::missing_dll.as(Severity::warning), "which only " + holders.front() + " has",
             fmt::format("import {} first; if that does not help, install it beside {}",
                         holders.front(), package_.name));
    } else if (elsewhere != nullptr) {
      report(codes::missing_dll, "which is only where Python does not look",
             fmt::format("call os.add_dll_directory(r\"{}\") before the import",
                         to_text(elsewhere->path)));
    } else {
      report(codes::missing_dll, "which is not installed",
             node.family != nullptr
                 ? fmt::format("install {}, in a version that has {}", node.family->name, node.name)
                 : fmt::format("install {} again; if that does not help, tell its maintainer",
                               package_.name));
    }
  }

  const Site& site_;
  const Outside& outside_;
  InstalledPackage& package_;
  const Graph& graph_;
  const Project& project_ = *graph_.project;
  std::map<std::string, NodeId> by_label_;
  std::set<DllName> resolved_;
};

}  // namespace

bool InstalledPackage::is_framework() const {
  return graph && graph->project->layout.own_folder;
}

bool InstalledPackage::is_imported() const {
  return !graph || is_framework() || graph->project->has_python_for_dlls() ||
         has_module(*graph->project);
}

Outside::Outside(const Catalog& catalog, const PythonEnvironment& its_environment,
                 const SearchSettings& search)
    : environment(its_environment),
      others(find_locations(catalog, search, Arch::x64, {})),
      knows_windows(!windows_folder().empty()) {
  const auto add = [&](const Path& path, const std::string& label) {
    SearchFolder& folder = searched.folders.emplace_back(SearchFolder{path, path, label});
    for (const FolderEntry& entry : list_folder(path)) folder.files[lower(entry.name)] = entry.name;
  };
  for (const Path& folder : environment.python_folders) add(folder, "Python");
  for (const Path& folder : environment.conda_folders) add(folder, "conda");
  if (!knows_windows) return;
  for (const Path& folder : glob(windows_folder(), Strings{"System32", "SysWOW64"}))
    add(folder, "Windows");
}

Path path_on_disk(const Project& project, const BinaryFile& file) {
  return file.on_disk() != nullptr ? file.on_disk()->path
                                   : project.path.parent_path() / to_path(file.path);
}

bool is_essential(const Graph& graph, NodeId id) {
  const Project& project = *graph.project;
  std::size_t modules = 0;
  // What is loaded at its first use may be for one device, but torch is of no use without it.
  const NodeIds importers = graph.reach({id}, [&](NodeId to) {
    NodeIds from = graph.nodes[to].needed_by;
    std::erase_if(from, [&](NodeId one) {
      return !project.layout.own_folder &&
             std::ranges::none_of(graph.nodes[one].needs, [&](const Edge& edge) {
               return edge.to == to && edge.kind == EdgeKind::import;
             });
    });
    return from;
  });
  for (const NodeId importer : importers) {
    const Node& node = graph.nodes[importer];
    if (node.opened_by != nullptr ||
        (node.is_root && node.in_wheel() && is_vital(project, *node.file())))
      return true;
    if (node.is_root && node.is_a(BinaryFile::Kind::module)) ++modules;
  }
  const NodeIds all = graph.select(
      [](const Node& node) { return node.is_root && node.is_a(BinaryFile::Kind::module); });
  return all.empty() ? graph.nothing_loads : modules == all.size();
}

void weigh_for_environment(const Site& site, const Outside& outside, InstalledPackage& package) {
  if (package.graph) Weigher(site, outside, *package.graph, package).run();
}

}  // namespace wheelrepair
