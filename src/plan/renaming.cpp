#include "plan/renaming.hpp"

#include "base/limits.hpp"
#include "graph/cpp_runtime.hpp"
#include "plan/edits.hpp"
#include "plan/name_hashes.hpp"
#include "python/tokens.hpp"
#include "site/own_code.hpp"

namespace wheelrepair {
namespace {

class NameChooser {
 public:
  NameChooser(const Graph& graph, const PlanSettings& settings)
      : graph_(graph), settings_(settings) {}

  Renaming run(const Unpatchable& unpatchable) {
    for (const NodeId id : graph_.select([&](const Node& node) { return may_be_renamed(node); })) {
      if (const auto reason = reason_to_keep(graph_.nodes[id])) {
        result_.kept_because[id] = *reason;
      } else {
        result_.renamed.insert(id);
        candidates_.emplace(graph_.nodes[id].name, id);
      }
    }
    if (candidates_.empty()) return std::move(result_);
    keep_imports_of_fixed(find_fixed_importers(graph_, settings_, unpatchable));
    keep_what_is_opened();
    settle_runtimes();
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_named(const Node& node) const {
    return matches_any(settings_.mangle_existing, node.name);
  }

  [[nodiscard]] bool may_be_renamed(const Node& node) const {
    if (node.is(Supplier::project)) return mangles_ && !name_in_its_project(node).empty();
    if (!node.in_wheel() || node.file()->is_newly_added()) return node.in_wheel();
    return node.is_a(BinaryFile::Kind::library) && node.binary() != nullptr &&
           unmangled(node.name) == node.name &&
           (is_named(node) || (settings_.mangle == true && is_cpp_runtime(node)));
  }

  [[nodiscard]] std::optional<std::string> reason_to_keep(const Node& node) const {
    if (!mangles_ && !is_named(node)) return "mangling is off";
    if (node.in_wheel() && node.file()->origin && node.file()->origin->is_observed)
      return "it was seen to be opened by name";
    if (node.is_a(BinaryFile::Kind::program)) return "it is a program";
    if (node.is_included) return "`--include` names it";
    if (node.opened_by != nullptr && !is_cpp_runtime(node))
      return node.opened_by->place() + " opens it by name";
    if (matches_any(settings_.no_mangle, node.name)) return "`--no-mangle` names it";
    if (node.name.size() + 1 + kHashDigits > limits::kDllNameBytes)
      return "the name would be too long";
    if (node.family != nullptr && !node.family->keep_name.empty()) return node.family->keep_name;
    if (node.family != nullptr && !node.family->openmp.empty())
      return "a process must have only one OpenMP runtime";
    if (is_vendor_file(*graph_.catalog, node)) return "its vendor allows no changes to it";
    if (!node.in_wheel() || node.file()->is_newly_added()) return std::nullopt;

    if (const auto owner = project_.other_owner(node.path())) return "it belongs to " + *owner;
    if (!site_path(node.path())) return "it is installed outside site-packages";
    if (node.family != nullptr && node.family->role != Role::library)
      return "other projects import it as a part of " + node.family->name;
    if (!node.in_python) return "only programs load it, and they meet no other package";
    if (node.needed_by.empty()) return "nothing imports it, so it is opened by name";
    if (std::ranges::any_of(project_.manifest.included, std::bind_front(iequals, node.name)))
      return "`--include` names it";
    return std::nullopt;
  }

  [[nodiscard]] bool is_renamed(NodeId id) const { return result_.renamed.contains(id); }

  void never_rename(NodeId id, const std::string& reason) {
    result_.renamed.erase(id);
    result_.kept_because[id] = reason;
  }

  /// Something will ask for the DLL by its own name.
  void keep(NodeId id, const std::string& reason) {
    if (!is_renamed(id)) return;
    if (!is_cpp_runtime(graph_.nodes[id])) {
      never_rename(id, reason);
    } else if (asked_for_plainly_.emplace(id, reason).second) {
      for (const NodeId to : graph_.needs_of(id)) keep(to, reason);
    }
  }

  void keep_named(std::string_view name, const std::string& reason) {
    for (auto [entry, last] = candidates_.equal_range(name); entry != last; ++entry)
      keep(entry->second, reason);
  }

  void keep_imports_of_fixed(const FixedImporters& fixed) {
    const auto is_runtime = [&](NodeId id) { return is_cpp_runtime(graph_.nodes[id]); };
    result_.plain_runtime_users = std::ranges::any_of(result_.renamed, is_runtime)
                                      ? find_plain_runtime_users(graph_, fixed)
                                      : fixed;
    const NodeIds in_programs = graph_.leaves_first(graph_.programs());
    for (const auto& [importer, why] : result_.plain_runtime_users) {
      for (const NodeId to : graph_.needs_of(importer)) {
        if (is_runtime(to) && is_renamed(to)) {
          result_.denied_own_runtime.emplace(importer, why);
          // An analysed program gets one copy of each DLL beside it.
          if (has(in_programs, importer)) deny_to_all(to, why);
        }
        if (is_runtime(to) || fixed.contains(importer)) keep(to, why.reason);
      }
    }
  }

  void deny_to_all(NodeId runtime, const Hindrance& why) {
    for (const NodeId id : graph_.leaves_first({runtime})) {
      if (!is_renamed(id)) continue;
      never_rename(id, why.reason);
      for (const NodeId importer : graph_.nodes[id].needed_by)
        result_.denied_own_runtime.emplace(importer, why);
    }
  }

  void keep_what_is_opened() {
    for (const Node& node : graph_.reached()) {
      for (const Edge& edge : node.needs) {
        if (edge.kind == EdgeKind::opened) keep(edge.to, node.name + " opens it by name");
      }
    }
    for (const Node& node : graph_.nodes) {
      for (const NodeId id : node.mentions)
        keep_named(graph_.nodes[id].name, node.label() + " mentions it, and may open it by name");
    }
    for (const python::Action& action : project_.code.actions) {
      if (action.kind == python::Action::Kind::opens &&
          (!project_.layout.own_folder || action.by_name))
        keep_named(name_of(action.path), action.place() + " opens it by name");
    }
    for (const Member* file : project_.python_files()) {
      if (!file->python->loads_dlls_itself && !file->python->names_a_dll) continue;
      for (const std::string& name :
           python::possible_stems(python::without_snippets(file->text()))) {
        for (const std::string& dll : {name, name + ".dll"})
          keep_named(dll, file->path + " names it, and may open it");
      }
    }
    for (const auto& [file, place] : opened_by_path(project_)) {
      if (!file->is_newly_added()) keep(graph_.node_of_file.at(file), place + " opens it by name");
    }
  }

  /// A runtime is renamed for the importers that can follow, and for no other.
  void settle_runtimes() {
    const auto renamed_runtimes = [&](NodeId id) {
      NodeIds runtimes = result_.plain_runtime_users.contains(id) ? NodeIds() : graph_.needs_of(id);
      std::erase_if(runtimes, [&](NodeId to) {
        return !is_cpp_runtime(graph_.nodes[to]) || !is_renamed(to);
      });
      return runtimes;
    };
    const NodeIds wanted = graph_.reach(
        graph_.select([](const Node& node) { return node.in_wheel() && !is_cpp_runtime(node); }),
        renamed_runtimes);
    const NodeIds runtimes = graph_.select(is_cpp_runtime);
    for (const NodeId id : runtimes) {
      if (is_renamed(id)) continue;
      for (const NodeId to : graph_.needs_of(id))
        keep(to, graph_.nodes[id].name + " needs it and keeps its own name");
    }
    for (const NodeId id : runtimes) {
      // torch asks for the plain name, and so does an extension that is built later.
      if (project_.layout.own_folder && graph_.nodes[id].in_python)
        keep(id, "the package opens it by name");
      if (!is_renamed(id) || has(wanted, id)) continue;
      keep(id, "no importer can use a renamed copy");
      never_rename(id, asked_for_plainly_.at(id));
    }
    for (const auto& [id, reason] : asked_for_plainly_) {
      if (is_renamed(id)) result_.under_both_names.insert(id);
    }
  }

  const Graph& graph_;
  const Project& project_ = *graph_.project;
  const PlanSettings& settings_;
  const bool mangles_ = settings_.mangles(project_.layout);
  Renaming result_;
  std::multimap<DllName, NodeId> candidates_;
  std::map<NodeId, std::string> asked_for_plainly_;  ///< The runtimes among them.
};

}  // namespace

Renaming choose_renaming(const Graph& graph, const PlanSettings& settings,
                         const Unpatchable& unpatchable) {
  return NameChooser(graph, settings).run(unpatchable);
}

std::string name_in_its_project(const Node& runtime) {
  if (!runtime.is(Supplier::project) || !runtime.dependency->loads_all_on_import() ||
      !is_cpp_runtime(runtime))
    return "";
  for (const auto& [name, file] : runtime.dependency->dlls) {
    if (file->origin && iequals(file->origin->name, runtime.name) &&
        !iequals(file->name, runtime.name))
      return file->name;
  }
  return "";
}

}  // namespace wheelrepair
