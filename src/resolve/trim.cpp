#include "resolve/trim.hpp"

#include <fmt/format.h>

#include "base/codes.hpp"
#include "resolve/unreached.hpp"

namespace wheelrepair {
namespace {

/// A `--drop` pattern names a member by its path, its name, or a folder above it.
class DropPattern {
 public:
  explicit DropPattern(std::string_view pattern)
      : path_(trim(replace_all(pattern, "\\", "/"), "/")) {
    if (path_.starts_with("./")) path_.erase(0, 2);
    forms_ = {path_, path_ + "/*"};
    if (!contains(path_, "/")) append(forms_, Strings{"*/" + path_, "*/" + path_ + "/*"});
    for (const std::string& part : split(lower(path_), "*?")) {
      if (part.size() > longest_part_.size()) longest_part_ = part;
    }
  }

  /// `member` is in lower case.
  [[nodiscard]] bool names(const Inventory& inventory, std::string_view member) const {
    if (!contains(member, longest_part_)) return false;
    // `*.txt` is not meant to take the licence, and nothing may take what installers read.
    if (istarts_with(member, inventory.dist_info + '/') &&
        (!contains(lower(path_), ".dist-info") ||
         matches_any({"METADATA", "WHEEL", "RECORD"},
                     member.substr(inventory.dist_info.size() + 1))))
      return false;
    return matches_any(forms_, member) || matches_any(forms_, installed_path(member));
  }

 private:
  std::string path_;
  Strings forms_;
  std::string longest_part_;
};

class Trimmer {
 public:
  explicit Trimmer(Subject& subject) : subject_(subject), inventory_(subject.inventory) {}

  void run() {
    for (const std::string& pattern : subject_.trim.drop) mark_named(pattern);
    if (subject_.trim.slim) mark_dead_weight();
    keep_siblings();
    find_lent();
    keep_what_is_linked();
    report_use_by_python();
    for (const auto& [member, file] : inventory_.binaries) {
      if (is_lent(file)) {
        unwanted_.insert(member);
      } else if (unwanted_.contains(member)) {
        subject_.trimmed.binaries.emplace(file.name, file.label);
      }
    }
    inventory_.drop(unwanted_);
    for (const std::string& requirement : subject_.trim.requirements)
      inventory_.required_projects[required_name(requirement)] = true;
  }

 private:
  void mark_named(const std::string& pattern) {
    bool is_used = false;
    const DropPattern drop(pattern);
    for (const auto& [name, i] : inventory_.by_name) {
      if (!drop.names(inventory_, name)) continue;
      is_used = true;
      named_.insert(i);
      unwanted_.insert(i);
    }
    if (!is_used) subject_.trimmed.unused_patterns.push_back(pattern);
  }

  void mark_dead_weight() {
    for (std::size_t i = 0; i < inventory_.members.size(); ++i) {
      const std::string& name = inventory_.members[i].name;
      const std::string dll = fmt::format("{}.dll", stem_of(name));
      const bool is_import_library =
          iends_with(name, ".lib") && inventory_.find(dll) && !subject_.is_dead_weight(dll);
      if (subject_.is_dead_weight(name) && !is_import_library) unwanted_.insert(i);
    }
  }

  /// What `--include-symbols` or `--include-imports` gave a DLL stays, as on the repair that added
  /// it.
  void keep_siblings() {
    const Strings& extensions = subject_.closure.sibling_extensions;
    if (extensions.empty()) return;
    const std::set<DllName> added = subject_.added_earlier();
    std::erase_if(unwanted_, [&](std::size_t member) {
      const std::string_view name = name_of(inventory_.members[member].name);
      const auto has_it = [&](const std::string& extension) { return iends_with(name, extension); };
      return std::ranges::any_of(extensions, has_it) &&
             added.contains(fmt::format("{}.dll", stem_of(name)));
    });
  }

  /// A copy in the wheel's DLL folder gives way to a required project's, unless something looks for
  /// it in that very place.
  void find_lent() {
    std::map<const BinaryFile*, std::string> pinned = opened_by_path(inventory_, subject_.own_code);
    for (const Node& node : graph_.nodes) {
      for (const NodeId id : node.mentions) {
        if (graph_.nodes[id].family == nullptr && !subject_.projects.new_loan_of(node.name))
          pinned.emplace(graph_.nodes[id].file(), node.label());
      }
    }
    for (const auto& [member, file] : inventory_.binaries) {
      const auto loan = subject_.projects.new_loan_of(file.name);
      if (!loan || !iequals(site_folder(file.label), subject_.layout.folder) ||
          matches_any(subject_.closure.include, file.name))
        continue;
      if (!pinned.contains(&file)) {
        lent_.insert(&file);
        continue;
      }
      subject_.trimmed.findings.push_back(
          {codes::option_ignored, file.label,
           fmt::format("{} is not left to {}, since {} may open it by its path", file.label,
                       loan->project->name, pinned.at(&file)),
           "to leave it out, have that code open it by its name alone"});
    }
  }

  [[nodiscard]] bool is_lent(const BinaryFile& file) const { return lent_.contains(&file); }

  void refuse(Code code, const BinaryFile& file, const std::string& user, std::string_view verb) {
    subject_.trimmed.findings.push_back(
        {code,
         file.label,
         fmt::format("`--drop` names {}, but {} {} it", file.label, user, verb),
         "narrow the pattern, or drop that file too",
         {user, file.label}});
  }

  /// A binary stays if one that stays links it, and would find no other copy.
  void keep_what_is_linked() {
    std::set<DllName> staying;
    std::vector<NodeId> open;
    for (const NodeId id : graph_.unreached()) {
      const BinaryFile& file = *graph_.nodes[id].file();
      if (unwanted_.contains(file.member())) continue;
      if (file.runs_on(inventory_.arch)) staying.insert(file.name);
      open.push_back(id);
    }
    for (std::size_t i = 0; i < open.size(); ++i) {
      const Node& importer = graph_.nodes[open[i]];
      for (const Edge& edge : importer.needs) {
        const BinaryFile* const dll = graph_.nodes[edge.to].file();
        if (dll == nullptr || !unwanted_.contains(dll->member()) ||
            !dll->runs_on(importer.binary()->arch) || subject_.supplier_of(dll->name) ||
            is_lent(*dll) || !staying.insert(dll->name).second)
          continue;
        unwanted_.erase(dll->member());
        open.push_back(edge.to);
        if (named_.contains(dll->member()))
          refuse(codes::dropped_but_needed, *dll, importer.label(), "needs");
      }
    }
  }

  /// Only what an import is sure to do refuses a drop; any other use may be an optional one.
  void report_use_by_python() {
    std::set<DllName> staying;
    std::map<DllName, std::vector<const BinaryFile*>> leaving;
    for (const auto& [member, file] : inventory_.binaries) {
      if (!unwanted_.contains(member)) {
        staying.insert(file.name);
      } else if (named_.contains(member) && !subject_.supplier_of(file.name) && !is_lent(file)) {
        leaving[file.name].push_back(&file);
      }
    }
    if (leaving.empty()) return;
    std::map<std::string, std::tuple<bool, std::string, const BinaryFile*>> uses;
    for (const python::Action& action :
         read_own_code(inventory_, CodeExtent::every_file, unwanted_).actions) {
      const DllName name = name_of(action.path);
      if (!leaving.contains(name) || (action.by_name && staying.contains(name))) continue;
      const bool is_at_top = action.on_import_of && !has(*action.on_import_of, '/');
      const bool is_sure = is_at_top && action.must_succeed();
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

  Subject& subject_;
  Inventory& inventory_;
  const Graph graph_ = link_members(subject_);
  std::set<const BinaryFile*> lent_;
  std::set<std::size_t> named_;
  std::set<std::size_t> unwanted_;
};

}  // namespace

bool trim_wheel(Subject& subject) {
  const TrimSettings& trim = subject.trim;
  if (!trim.slim && trim.drop.empty() && trim.requirements.empty()) return false;
  Trimmer(subject).run();
  std::set<std::string_view> gone;
  for (const std::size_t member : subject.inventory.dropped)
    gone.insert(installed_path(subject.inventory.members[member].name));
  std::erase_if(subject.own_code.actions,
                [&](const python::Action& action) { return gone.contains(action.file); });
  return true;
}

}  // namespace wheelrepair
