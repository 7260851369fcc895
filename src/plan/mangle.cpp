// Gives DLLs names of their own, so that two wheels' DLLs cannot stand in for each other.
//
// One importer that needs the plain name keeps a DLL from being renamed. The C++ runtime is the
// exception: every process has rivals for it, so it is bundled under both names.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "plan/draft.hpp"
#include "plan/name_hashes.hpp"
#include "resolve/cpp_runtime.hpp"
#include "resolve/own_code.hpp"

namespace wheelrepair {
namespace {

/// The name under which the project that lends a runtime uses it itself, if that is another.
std::string renamed_by_lender(const Node& node) {
  if (node.loan() == nullptr || !node.loan()->project->loads_itself() || !is_cpp_runtime(node))
    return "";
  for (const auto& [name, file] : node.loan()->project->files->dlls) {
    if (!iequals(file.name, node.name) && iequals(unmangled(file.name), node.name))
      return file.name;
  }
  return "";
}

bool is_named_for_mangling(const Draft& draft, const Node& node) {
  return matches_any(draft.settings.mangle_existing, node.name);
}

bool may_be_renamed(const Draft& draft, const Node& node) {
  if (node.loan() != nullptr) return draft.plan.mangles && !renamed_by_lender(node).empty();
  if (!node.in_wheel()) return node.added() != nullptr;
  return node.is_a(BinaryFile::Kind::library) && node.binary() != nullptr &&
         unmangled(node.name) == node.name &&
         (is_named_for_mangling(draft, node) ||
          (draft.settings.mangle == true && is_cpp_runtime(node)));
}

std::optional<std::string> reason_to_keep_member(const Draft& draft, const Node& node) {
  if (const auto owner = draft.analysis.inventory.other_owner(node.label()))
    return "it belongs to " + *owner;
  if (!site_path(node.label())) return "it is installed outside site-packages";
  if (node.family != nullptr && node.family->role != Role::library)
    return "other projects import it as a part of " + node.family->name;
  if (!node.in_python) return "only programs load it, and they meet no other package";
  if (node.needed_by.empty()) return "nothing imports it, so it is opened by name";
  return std::nullopt;
}

std::optional<std::string> reason_to_keep(const Draft& draft, const Node& node) {
  if (!draft.plan.mangles && !is_named_for_mangling(draft, node)) return "mangling is off";
  if (node.is_observed) return "it was seen to be opened by name";
  if (node.is_a(BinaryFile::Kind::program)) return "it is a program";
  if (node.is_root && !node.is_included && node.added() != nullptr)
    return "it is a program's copy of Python's C runtime";
  if (node.is_included || matches_any(draft.analysis.closure.include, node.name))
    return "`--include` names it";
  if (matches_any(draft.settings.no_mangle, node.name)) return "`--no-mangle` names it";
  if (node.name.size() + 1 + kHashDigits > limits::kDllNameBytes)
    return "the name would be too long";
  if (node.family != nullptr && !node.family->keep_name.empty()) return node.family->keep_name;
  if (node.family != nullptr && !node.family->openmp.empty())
    return "a process must have only one OpenMP runtime";
  if (is_vendor_file(*draft.analysis.catalog, node)) return "its vendor allows no changes to it";
  return node.in_wheel() ? reason_to_keep_member(draft, node) : std::nullopt;
}

class Renaming {
 public:
  explicit Renaming(Draft& draft) : draft_(draft) {}

  void run() {
    for (const NodeId id : graph_.select(std::bind_front(may_be_renamed, std::cref(draft_)))) {
      decisions_[id].kept_because = reason_to_keep(draft_, graph_.nodes[id]);
      if (!decisions_[id].kept_because) candidates_.emplace(graph_.nodes[id].name, id);
    }
    if (!candidates_.empty()) {
      keep_imports_of_fixed();
      keep_what_is_opened();
      settle_runtimes();
      rename();
    }
    report_refusals();
  }

 private:
  [[nodiscard]] bool is_renamed(NodeId id) const {
    const auto [first, last] = candidates_.equal_range(graph_.nodes[id].name);
    return !decisions_[id].kept_because &&
           std::any_of(first, last, [&](const auto& entry) { return entry.second == id; });
  }

  /// Something will ask for the DLL by its own name.
  void keep(NodeId id, const std::string& reason) {
    if (!is_renamed(id)) return;
    if (!is_cpp_runtime(graph_.nodes[id])) {
      decisions_[id].kept_because = reason;
    } else if (asked_for_plainly_.emplace(id, reason).second) {
      for (const Edge& edge : graph_.nodes[id].needs) keep(edge.to, reason);
    }
  }

  void keep_named(std::string_view name, const std::string& reason) {
    for (auto [entry, last] = candidates_.equal_range(name); entry != last; ++entry)
      keep(entry->second, reason);
  }

  void keep_imports_of_fixed() {
    const std::map<NodeId, Hindrance> fixed = find_fixed_importers(draft_);
    const auto is_runtime = [&](const auto& entry) {
      return is_cpp_runtime(graph_.nodes[entry.second]);
    };
    plain_users_ = std::ranges::any_of(candidates_, is_runtime)
                       ? find_plain_runtime_users(draft_, fixed)
                       : fixed;
    const std::vector<NodeId> in_programs = graph_.leaves_first(graph_.programs());
    for (const auto& [importer, why] : plain_users_) {
      for (const Edge& edge : graph_.nodes[importer].needs) {
        if (edge.kind == EdgeKind::observed) continue;
        if (is_cpp_runtime(graph_.nodes[edge.to])) {
          keep_runtime(importer, edge.to, why, has(in_programs, importer));
        } else if (fixed.contains(importer)) {
          keep(edge.to, why.reason);
          for (const NodeId copy : copies_of(draft_.analysis, edge.to)) keep(copy, why.reason);
        }
      }
    }
  }

  void keep_runtime(NodeId importer, NodeId runtime, const Hindrance& why, bool is_in_program) {
    if (is_renamed(runtime)) {
      draft_.plan.denied_own_runtime.emplace(importer, why);
      // An analysed program gets one copy of each DLL beside it.
      if (is_in_program) deny_to_all(runtime, why);
    }
    keep(runtime, why.reason);
    if (!is_in_program || !draft_.analysis.added_earlier().contains(graph_.nodes[runtime].name))
      return;
    for (const NodeId copy : copies_of(draft_.analysis, runtime)) deny_to_all(copy, why);
  }

  void deny_to_all(NodeId runtime, const Hindrance& why) {
    for (const NodeId id : graph_.leaves_first({runtime})) {
      if (!is_renamed(id)) continue;
      decisions_[id].kept_because = why.reason;
      for (const NodeId importer : graph_.nodes[id].needed_by)
        draft_.plan.denied_own_runtime.emplace(importer, why);
    }
  }

  void keep_mentioned(const BinaryFile& file) {
    for (const std::string_view text : file.mentions) {
      for (std::size_t start = 0; start < text.size() && !iequals(text.substr(start), file.name);
           ++start) {
        if (candidates_.contains(text.substr(start)))
          keep_named(text.substr(start), file.label + " mentions it, and may open it by name");
      }
    }
  }

  void keep_what_is_opened() {
    const Analysis& analysis = draft_.analysis;
    for (const Node& node : graph_.reached()) {
      for (const Edge& edge : node.needs) {
        if (edge.kind == EdgeKind::opened) keep(edge.to, node.name + " opens it by name");
      }
    }
    for (const auto& [member, file] : analysis.inventory.binaries) keep_mentioned(file);
    for (const NodeId id : graph_.added()) keep_mentioned(*graph_.nodes[id].file());
    for (const python::Action& action : analysis.own_code.actions) {
      if (action.kind == python::Action::Kind::opens && !analysis.layout.own_folder)
        keep_named(name_of(action.path), action.place() + " opens it by name");
    }
    for (const auto& [file, place] : opened_by_path(analysis.inventory, analysis.own_code))
      keep(graph_.node_of_file.at(file), place + " opens it by name");
  }

  /// A runtime is renamed for the importers that can follow, and for no other.
  void settle_runtimes() {
    std::set<NodeId> wanted;
    std::vector<NodeId> open = graph_.select(
        [](const Node& node) { return node.file() != nullptr && !is_cpp_runtime(node); });
    for (std::size_t i = 0; i < open.size(); ++i) {
      if (plain_users_.contains(open[i])) continue;
      for (const Edge& edge : graph_.nodes[open[i]].needs) {
        if (is_cpp_runtime(graph_.nodes[edge.to]) && is_renamed(edge.to) &&
            wanted.insert(edge.to).second)
          open.push_back(edge.to);
      }
    }
    for (const NodeId id : graph_.select(is_cpp_runtime)) {
      if (is_renamed(id)) continue;
      for (const Edge& edge : graph_.nodes[id].needs)
        keep(edge.to, graph_.nodes[id].name + " needs it and keeps its own name");
    }
    for (const NodeId id : graph_.select(is_cpp_runtime)) {
      // torch asks for the plain name, and so does an extension that is built later.
      if (draft_.analysis.layout.own_folder && graph_.nodes[id].in_python)
        keep(id, "the package opens it by name");
      if (!is_renamed(id) || wanted.contains(id)) continue;
      keep(id, "no importer can use a renamed copy");
      decisions_[id].kept_because = asked_for_plainly_.at(id);
    }
    for (const auto& [id, reason] : asked_for_plainly_)
      decisions_[id].keeps_plain_copy = is_renamed(id);
  }

  void rename() {
    std::vector<NodeId> ids;
    for (const auto& [name, id] : candidates_) {
      if (is_renamed(id) && graph_.nodes[id].file() != nullptr) ids.push_back(id);
    }
    const Strings hashes = hash_names(draft_.analysis, ids, draft_.workers.jobs);
    for (const auto& [name, id] : candidates_) {
      if (!is_renamed(id)) continue;
      const Node& node = graph_.nodes[id];
      const std::string_view stem = stem_of(node.name);
      std::string mangled = decisions_[id].lent_as = renamed_by_lender(node);
      if (mangled.empty()) {
        mangled = fmt::format("{}-{}{}", stem, hashes[id], node.name.substr(stem.size()));
        decisions_[id].member = in_folder(folder_of(decisions_[id].member), mangled);
      }
      for (const NodeId importer : node.needed_by) {
        const bool stays_plain = plain_users_.contains(importer) ||
                                 (is_cpp_runtime(graph_.nodes[importer]) && !is_renamed(importer));
        if (!is_cpp_runtime(node) || !stays_plain)
          decisions_[importer].edits.renames[name.text()] = mangled;
      }
      if (std::ranges::find(node.needs, id, &Edge::to) != node.needs.end())
        decisions_[id].edits.renames[name.text()] = mangled;
    }
  }

  /// A wildcard takes what it can.
  void report_refusals() {
    const Strings& patterns = draft_.settings.mangle_existing;
    for (NodeId id = 0; id < graph_.nodes.size() && !patterns.empty(); ++id) {
      const Node& node = graph_.nodes[id];
      const bool is_reached = id < graph_.reached_count;
      if (!node.in_wheel() || (is_reached && !decisions_[id].kept_because) ||
          std::ranges::none_of(patterns, std::bind_front(iequals, node.name)))
        continue;
      draft_.plan.warnings.push_back(
          {codes::option_ignored, node.label(),
           fmt::format("{} keeps its name in spite of `--mangle-existing`: {}", node.label(),
                       decisions_[id].kept_because.value_or("no module imports it"))});
    }
  }

  Draft& draft_;
  const Graph& graph_ = draft_.analysis.graph;
  std::vector<Decision>& decisions_ = draft_.plan.decisions;
  std::multimap<DllName, NodeId> candidates_;  ///< Those that get a `kept_because` drop out.
  std::map<NodeId, Hindrance> plain_users_;
  std::map<NodeId, std::string> asked_for_plainly_;  ///< The runtimes among the candidates.
};

}  // namespace

void mangle(Draft& draft) {
  draft.plan.mangles = draft.settings.mangles(draft.analysis.layout);
  Renaming(draft).run();
}

}  // namespace wheelrepair
