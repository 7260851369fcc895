#include "graph/suppliers.hpp"

#include "graph/loads.hpp"

namespace wheelrepair {
namespace {

bool is_cpp_runtime_family(const Node& node) {
  return node.family != nullptr && node.family->follows_linker;
}

bool includes(const Project& project, std::string_view dll) {
  return std::ranges::any_of(project.manifest.included, std::bind_front(iequals, dll));
}

}  // namespace

void leave_to(Node& node, const Dependency& dependency) {
  node.supplier = Supplier::project;
  node.dependency = &dependency;
  node.content = dependency.find(node.name);
}

const Demands& Suppliers::demands_on(const Node& node) {
  demands_.was_asked = true;
  return demands_.by_dll[node.name];
}

/// Whether the importers ask for what only another build than Windows' has.
bool Suppliers::needs_foreign_build(const Node& node) {
  const Strings& foreign = node.family->foreign_symbols;
  return !foreign.empty() && std::ranges::any_of(demands_on(node), [&](const Demand& demand) {
    return std::ranges::any_of(demand.link->symbols, [&](const std::string& symbol) {
      return matches_any(foreign, symbol);
    });
  });
}

bool Suppliers::will_do(const Dependency& holder, const Node& node) {
  if (node.is_included) return includes(*holder.project, node.name);
  const BinaryFile& file = *holder.find(node.name);
  // Its next release may drop its C++ runtime, and what its repair added may get another name.
  if (!holder.loads_all_on_import() && (is_cpp_runtime_family(node) || file.is_added()))
    return false;
  // An unmangled copy of our own would lose to theirs, so a lack must be reported, not mended.
  const bool must_share =
      node.family != nullptr && (!node.family->keep_name.empty() || !node.family->openmp.empty());
  const auto none = [](const std::string&) -> const pe::Binary* { return nullptr; };
  return (must_share && holder.is_certain) ||
         meet_demands(node.family, demands_on(node), *file.binary, none).count == 0;
}

/// Whether the process that opens the wheel's DLLs may well have this one: it is the program
/// itself, a later Python's C runtime, or part of a project that the wheel requires.
bool Suppliers::may_be_at_hand(const std::string& name) const {
  const Catalog& catalog = *graph_.catalog;
  const Project& project = *graph_.project;
  Tags newest;
  newest.add("cp399-cp399-any");
  const auto is_required_for_it = [&](const KnownProject& known) {
    return project.required_projects.contains(known.name) && matches_any(known.dlls, name);
  };
  return iends_with(name, ".exe") ||
         matches_any(catalog.interpreter_runtime(newest, project.arch), name) ||
         std::ranges::any_of(catalog.projects, is_required_for_it);
}

void Suppliers::search(Node& node) {
  const Finder::Found found =
      finder_.find(node, demands_.by_dll[node.name], members_.parts_of(node.family));
  const bool is_assumed =
      !found.has_copies && (has(graph_.catalog->unconfirmed_windows_dlls, lower(node.name)) ||
                            has(graph_.project->manifest.assumed, lower(node.name)));
  if (found.is_windows_own || is_assumed) node.supplier = Supplier::system;
  if (found.file == nullptr) return;
  node.supplier = Supplier::machine;
  node.content = found.file;
  node.name = found.file->name;
}

/// The copy that the build used stands for the project's, if that is not at hand.
void Suppliers::leave_to_required(Node& node, const Dependency& required) {
  search(node);
  const auto& stand_ins = graph_.project->stand_ins;
  const BinaryFile* const stand_in =
      stand_ins.contains(node.name) ? stand_ins.at(node.name).get() : node.content;
  leave_to(node, required);
  if (node.content == nullptr) node.content = stand_in;
  if (node.content != nullptr) node.name = node.content->name;
}

Node Suppliers::make_node(const std::string& name, std::optional<Supplier> by_name,
                          bool is_included, std::string_view importer_folder) {
  Node node{.name = name, .family = graph_.family_of(name), .is_included = is_included};
  if (by_name == Supplier::project) {
    leave_to(node, *graph_.dependencies.owner_of(name));
    return node;
  }
  const bool gives_way = by_name == Supplier::system && node.family->gives_way_to_copies;
  if (gives_way && needs_foreign_build(node)) {
    node.family = nullptr;
  } else if (by_name) {
    node.supplier = *by_name;
    if (!gives_way) return node;
  }
  if (const Dependency* const required =
          is_included ? nullptr : graph_.dependencies.required_for(name)) {
    leave_to_required(node, *required);
    return node;
  }
  const std::vector<const Dependency*> holders = node.is(Supplier::nobody)
                                                     ? graph_.dependencies.holders_of(name)
                                                     : std::vector<const Dependency*>();
  const auto fit = std::ranges::find_if(
      holders, [&](const Dependency* holder) { return will_do(*holder, node); });
  if (fit != holders.end()) {
    leave_to(node, **fit);
    return node;
  }
  search(node);
  for (const Dependency* holder : holders) {
    // No snippet is written for the sake of another project's C++ runtime.
    const auto obstacle =
        obstacle_to(graph_.loader, *holder->find(name), in_folder(importer_folder, "*"));
    const bool is_of_use = !is_cpp_runtime_family(node) || holder->loads_all_on_import() ||
                           !obstacle || obstacle->effect != Obstacle::Effect::fails;
    if (node.is(Supplier::nobody) && !is_included && is_of_use) leave_to(node, *holder);
  }
  node.may_be_at_hand = node.is(Supplier::nobody) && may_be_at_hand(name);
  return node;
}

}  // namespace wheelrepair
