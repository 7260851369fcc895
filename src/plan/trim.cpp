// `--drop`, `--slim` and `--require` take members out before anything is searched for.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "graph/unreached.hpp"
#include "plan/edits.hpp"
#include "python/freezer_hook.hpp"
#include "site/own_code.hpp"

namespace wheelrepair {
namespace {

/// A `--drop` pattern names a member by its path, its name, or a folder above it.
class DropPattern {
 public:
  explicit DropPattern(std::string_view pattern)
      : path_(wheelrepair::trim(replace_all(pattern, "\\", "/"), "/")) {
    if (path_.starts_with("./")) path_.erase(0, 2);
    forms_ = {path_, path_ + "/*"};
    if (!contains(path_, "/")) append(forms_, Strings{"*/" + path_, "*/" + path_ + "/*"});
    for (const std::string& part : split(lower(path_), "*?")) {
      if (part.size() > longest_part_.size()) longest_part_ = part;
    }
  }

  /// `member` is in lower case.
  [[nodiscard]] bool names(const Project& project, std::string_view member) const {
    if (!contains(member, longest_part_)) return false;
    // `*.txt` is not meant to take the licence, and nothing may take what installers read.
    if (istarts_with(member, project.dist_info + '/') &&
        (!contains(lower(path_), ".dist-info") ||
         matches_any({"METADATA", "WHEEL", "RECORD"}, member.substr(project.dist_info.size() + 1))))
      return false;
    // An entry point names the hook, and PyInstaller follows that for any program.
    if (package_of(member) == python::FreezerHook{project.name}.folder()) return false;
    return matches_any(forms_, member) || matches_any(forms_, installed_path(member));
  }

 private:
  std::string path_;
  Strings forms_;
  std::string longest_part_;
};

class Trimmer {
 public:
  Trimmer(Planner& planner, const ProjectPtr& project)
      : settings_(planner.settings), notes_(planner.notes), graph_(planner.site, project) {
    add_unreached(Members(graph_), {}, graph_);
  }

  ProjectPtr run() {
    for (const std::string& pattern : settings_.drop) mark_named(pattern);
    if (settings_.slim) mark_dead_weight();
    keep_siblings();
    if (!settings_.requirements.empty()) find_left_to_projects();
    keep_what_is_linked();
    report_use_by_python();
    report_licenses();
    Project next = without_unwanted();
    for (const BinaryFile* file : left_) next.remove(file->path);
    std::set<std::string_view> gone;
    for (const Member* member : project_.members_in_order()) {
      if (next.find(member->path) != nullptr) continue;
      notes_.dropped.push_back(project_.members.find(member->path));
      gone.insert(installed_path(member->path));
    }
    std::erase_if(next.code.actions,
                  [&](const python::Action& action) { return gone.contains(action.file); });
    return share(std::move(next));
  }

 private:
  [[nodiscard]] Project without_unwanted() const {
    Project next = project_;
    for (const Member* member : unwanted_) next.remove(member->path);
    return next;
  }

  void mark_named(const std::string& pattern) {
    bool is_used = false;
    const DropPattern drop(pattern);
    for (const auto& [key, member] : project_.members) {
      if (!drop.names(project_, key)) continue;
      is_used = true;
      named_.insert(member.get());
      unwanted_.insert(member.get());
    }
    if (is_used) return;
    notes_.warnings.push_back(
        {codes::option_unused, "--drop " + pattern,
         fmt::format("`--drop {}` matches no file that may be dropped", pattern),
         "give a name, a folder, or a path from the top of the wheel"});
  }

  void mark_dead_weight() {
    for (const auto& [key, member] : project_.members) {
      if (!graph_.is_dead_weight(member->path)) continue;
      const std::string dll = fmt::format("{}.dll", stem_of(member->path));
      const bool is_import_library =
          key.ends_with(".lib") && project_.find(dll) != nullptr && !graph_.is_dead_weight(dll);
      if (!is_import_library) unwanted_.insert(member.get());
    }
  }

  /// What `--include-symbols` or `--include-imports` gave a DLL stays, as on the repair that added
  /// it.
  void keep_siblings() {
    std::erase_if(unwanted_, [&](const Member* member) {
      const auto is_it = [&](const std::string& end) { return iends_with(member->path, end); };
      return member->origin && member->origin->kind == Origin::Kind::attached &&
             std::ranges::any_of(settings_.sibling_extensions, is_it);
    });
  }

  /// A copy in the wheel's DLL folder gives way to a required project's, unless something looks for
  /// it in that very place.
  void find_left_to_projects() {
    const Dependencies& dependencies = graph_.dependencies;
    std::map<const BinaryFile*, std::string> pinned = opened_by_path(project_);
    for (const Node& node : graph_.nodes) {
      for (const NodeId id : node.mentions) {
        if (graph_.nodes[id].family == nullptr && dependencies.required_for(node.name) == nullptr)
          pinned.emplace(graph_.nodes[id].file(), node.label());
      }
    }
    for (const BinaryFile* file : project_.binaries_in_order()) {
      const Dependency* const required = dependencies.required_for(file->name);
      if (required == nullptr || !iequals(site_folder(file->path), project_.layout.folder) ||
          matches_any(project_.manifest.included, file->name))
        continue;
      if (!pinned.contains(file)) {
        left_.insert(file);
        continue;
      }
      notes_.warnings.push_back(
          {codes::option_ignored, file->label,
           fmt::format("{} is not left to {}, since {} may open it by its path", file->label,
                       required->name, pinned.at(file)),
           "to leave it out, have that code open it by its name alone"});
    }
  }

  void refuse(Code code, const BinaryFile& file, const std::string& user, std::string_view verb) {
    notes_.warnings.push_back(
        {code,
         file.label,
         fmt::format("`--drop` names {}, but {} {} it", file.label, user, verb),
         "narrow the pattern, or drop that file too",
         {user, file.label}});
  }

  /// A binary stays if one that stays links it, and would find no other copy.
  void keep_what_is_linked() {
    std::set<DllName> staying;
    NodeIds open;
    for (const NodeId id : graph_.unreached()) {
      const BinaryFile& file = *graph_.nodes[id].file();
      if (unwanted_.contains(&file)) continue;
      if (file.runs_on(project_.arch)) staying.insert(file.name);
      open.push_back(id);
    }
    for (std::size_t i = 0; i < open.size(); ++i) {
      const Node& importer = graph_.nodes[open[i]];
      for (const Edge& edge : importer.needs) {
        const BinaryFile* const dll = graph_.nodes[edge.to].file();
        if (!unwanted_.contains(dll) || !dll->runs_on(importer.binary()->arch) ||
            graph_.supplier_of(dll->name) || left_.contains(dll) ||
            !staying.insert(dll->name).second)
          continue;
        unwanted_.erase(dll);
        open.push_back(edge.to);
        if (named_.contains(dll))
          refuse(codes::dropped_but_needed, *dll, importer.label(), "needs");
      }
    }
  }

  /// Only what an import is sure to do refuses a drop; any other use may be an optional one.
  void report_use_by_python() {
    std::set<DllName> staying;
    std::map<DllName, BinaryFiles> leaving;
    for (const BinaryFile* file : project_.binaries) {
      if (!unwanted_.contains(file)) {
        staying.insert(file->name);
      } else if (named_.contains(file) && !graph_.supplier_of(file->name) &&
                 !left_.contains(file)) {
        leaving[file->name].push_back(file);
      }
    }
    if (leaving.empty()) return;
    // The code that stays, with the binaries that it may look for.
    Project staying_code = without_unwanted();
    staying_code.binaries = project_.binaries;
    std::map<std::string, std::tuple<bool, std::string, const BinaryFile*>> uses;
    for (const python::Action& action :
         read_own_code(staying_code, CodeExtent::every_file).actions) {
      const DllName name = name_of(action.path);
      if (!leaving.contains(name) || (action.by_name && staying.contains(name))) continue;
      const bool is_sure = action.is_vital();
      for (const BinaryFile* file : leaving.at(name)) {
        if (is_about(action, *file) && (!uses.contains(file->label) || is_sure))
          uses[file->label] = {is_sure, action.file, file};
      }
    }
    for (const auto& [label, use] : uses) {
      const auto& [is_sure, user, file] = use;
      refuse(codes::dropped_but_needed.error_if(is_sure), *file, user, "loads");
    }
  }

  void report_licenses() {
    for_each_header(
        project_.read_in_dist_info("METADATA"), "License-File", [&](std::string_view file) {
          for (const std::string_view folder : {"licenses", ""}) {
            const Member* const member = project_.find_in_dist_info(in_folder(folder, file));
            if (!unwanted_.contains(member)) continue;
            notes_.warnings.push_back(
                {codes::dropped_but_needed.as(Severity::warning), member->path,
                 fmt::format("`--drop` names {}, which METADATA lists as a licence", member->path),
                 "most licences must go along with the code; narrow the pattern, or pass the text "
                 "on in another way"});
          }
        });
  }

  const PlanSettings& settings_;
  Notes& notes_;
  Graph graph_;  ///< The binaries as they link each other, with none of them reached.
  const Project& project_ = *graph_.project;
  std::set<const BinaryFile*> left_;  ///< To required projects.
  std::set<const Member*> named_;
  std::set<const Member*> unwanted_;
};

}  // namespace

ProjectPtr trim(Planner& planner, const ProjectPtr& project) {
  const PlanSettings& settings = planner.settings;
  if (!settings.slim && settings.drop.empty() && settings.requirements.empty()) return project;
  return Trimmer(planner, project).run();
}

}  // namespace wheelrepair
