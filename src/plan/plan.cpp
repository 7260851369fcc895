#include "base/codes.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "pe/patched_source.hpp"
#include "plan/draft.hpp"
#include "plan/snippet_sites.hpp"

namespace wheelrepair {
namespace {

std::string home_folder(const Analysis& analysis, const PlanSettings& settings) {
  const Inventory& inventory = analysis.inventory;
  const Layout& layout = analysis.layout;
  for (const BinaryFile* file : inventory.site_binaries) {
    if (layout.is_own_folder(site_folder(file->label))) return std::string(folder_of(file->label));
    // No package code runs before a top-level module loads, so its DLLs must lie beside it.
    if (!layout.own_folder && file->kind == BinaryFile::Kind::module &&
        site_folder(file->label).empty()) {
      return inventory.wheel != nullptr
                 ? fmt::format("{}.data/platlib", stem_of(inventory.dist_info))
                 : "";
    }
  }
  if (layout.own_folder || analysis.graph.added().empty()) return layout.folder;
  // The same holds for every root of a wheel in which no code can run first.
  const SnippetSites sites = find_snippet_sites(analysis, settings);
  return sites.files.empty() && !sites.bare_roots.empty()
             ? std::string(folder_of(sites.bare_roots.front()->label))
             : layout.folder;
}

void place_added_dlls(Draft& draft) {
  const Graph& graph = draft.analysis.graph;
  // Such a family looks for its parts only beside itself.
  std::map<const Family*, std::string_view> family_homes;
  for (const Node& node : graph.reached()) {
    if (node.in_wheel() && node.family != nullptr && node.family->looks_beside_itself &&
        !draft.analysis.layout.own_folder && site_path(node.label())) {
      family_homes.emplace(node.family, folder_of(node.label()));
    }
  }
  for (const NodeId id : graph.added()) {
    const auto home = family_homes.find(graph.nodes[id].family);
    draft.plan.decisions[id].member =
        in_folder(home != family_homes.end() ? home->second : draft.home, graph.nodes[id].name);
  }
}

void copy_with_neighbours(Draft& draft, NodeId dll, std::vector<NodeId>& copied) {
  const Graph& graph = draft.analysis.graph;
  for (std::vector<NodeId> open = {dll}; !open.empty();) {
    const NodeId id = open.back();
    open.pop_back();
    const std::string copy = in_folder(draft.home, graph.nodes[id].name);
    std::string& member = draft.plan.decisions[id].member;
    if (member == copy || (id != dll && draft.analysis.inventory.find(copy))) continue;
    member = copy;
    copied.push_back(id);
    append(open, graph.neighbours_of(id));
  }
}

/// A DLL that no snippet will reach gets a copy: one outside site-packages, whose place depends on
/// the installer, or any in a package that loads its own folder. That parts it from its own
/// neighbours, so they are looked at again.
void copy_home(Draft& draft) {
  const Graph& graph = draft.analysis.graph;
  for (std::vector<NodeId> open = graph.select(std::mem_fn(&Node::in_python)); !open.empty();) {
    const NodeId id = open.back();
    open.pop_back();
    for (const Edge& edge : graph.nodes[id].needs) {
      const Node& dll = graph.nodes[edge.to];
      if (!dll.is_a(BinaryFile::Kind::library) || edge.to == id || edge.kind == EdgeKind::observed)
        continue;
      Load load = load_of(graph, draft.plan.decisions, id, edge);
      const std::string& member = draft.plan.decisions[edge.to].member;
      if (folder_of(member) == draft.home ||
          (site_path(member) && !draft.analysis.layout.own_folder))
        continue;
      load.load_flags = 0;  // No copy helps against those.
      load.is_opened_by_path = false;
      if (!draft.plan.loader.obstacle(load)) continue;
      copy_with_neighbours(draft, edge.to, open);
    }
  }
}

/// Where another project has one of the names at the top of the site, the DLLs go to `.libs`.
void leave_taken_folder(Draft& draft) {
  std::vector<Decision*> at_home;
  for (const NodeId id : draft.analysis.graph.added()) {
    if (folder_of(draft.plan.decisions[id].member) == draft.home)
      at_home.push_back(&draft.plan.decisions[id]);
  }
  const auto is_taken = [&](const Decision* d) {
    return draft.analysis.inventory.is_taken(d->member);
  };
  if (std::ranges::none_of(at_home, is_taken)) return;
  draft.home = draft.analysis.layout.folder;
  for (Decision* decision : at_home)
    decision->member = in_folder(draft.home, name_of(decision->member));
}

void clear_load_flags(Draft& draft) {
  const Analysis& analysis = draft.analysis;
  for (const Blocked& blocked :
       find_blocked(analysis.graph, draft.plan.decisions, LoaderModel(analysis.layout))) {
    if (blocked.obstacle.kind == Obstacle::Kind::load_flags &&
        !draft.why_not_editable(blocked.importer)) {
      draft.plan.decisions[blocked.importer].edits.clear_load_flags = true;
    }
  }
  const Graph& graph = analysis.graph;
  for (const NodeId id : graph.leaves_first(graph.programs())) {
    const Node& node = graph.nodes[id];
    const auto is_bundled_import = [&](const Edge& edge) {
      const Node& dll = graph.nodes[edge.to];
      return edge.kind == EdgeKind::import && (dll.file() != nullptr || dll.copy_for_programs);
    };
    if (std::ranges::none_of(node.needs, is_bundled_import)) continue;
    const Load load{.load_flags = node.binary()->DependentLoadFlags, .in_program = true};
    if (analysis.loader.obstacle(load) && !draft.why_not_editable(id))
      draft.plan.decisions[id].edits.clear_load_flags = true;
  }
}

/// False if a file turns out to be unpatchable.
bool plan_patches(Draft& draft) {
  const std::vector<Node>& nodes = draft.analysis.graph.nodes;
  std::vector<std::uint64_t> sizes(nodes.size());
  for (NodeId id = 0; id < nodes.size(); ++id)
    sizes[id] = draft.plan.decisions[id].edits.empty() ? 0 : nodes[id].file()->size;
  std::mutex mutex;
  const std::size_t known = draft.unpatchable.size();
  for_each_largest_first(sizes, draft.workers.jobs, [&](NodeId id) {
    Decision& decision = draft.plan.decisions[id];
    if (decision.edits.empty()) return;
    const std::unique_ptr<Source> source = draft.analysis.inventory.open(*nodes[id].file());
    try {
      pe::PatchedSource patched(*source, decision.patch.emplace(pe::plan_patch(
                                             *source, *nodes[id].binary(), decision.edits)));
      pe::reread_patched(patched, *nodes[id].binary(), decision.edits);
    } catch (const Error& error) {
      const std::lock_guard lock(mutex);
      draft.unpatchable.emplace(id, error.what());
    }
  });
  return draft.unpatchable.size() == known;
}

Diagnostic stale_import_library(const std::string& library, const Node& node,
                                const std::string& dll) {
  return {codes::stale_import_library, library,
          fmt::format("{} names {}, which is renamed to {}", library, node.name, name_of(dll)),
          fmt::format("pass `--no-mangle {}` if others link against it", node.name)};
}

/// For a member that the output has under another path.
void leave_behind(Draft& draft, NodeId id) {
  const Node& node = draft.analysis.graph.nodes[id];
  const Decision& decision = draft.plan.decisions[id];
  const bool is_renamed = name_of(decision.member) != node.name;
  if (is_renamed && !decision.keeps_plain_copy) {
    draft.dropped.insert(node.file()->member());
  } else if (node.file()->replacement || (decision.patch && !is_renamed)) {
    // A mere second copy must ask for the new names too.
    draft.writes.push_back({node.label(), id, is_renamed});
  }
  const std::string library = fmt::format("{}.lib", stem_of(node.label()));
  if (is_renamed && !decision.keeps_plain_copy && draft.analysis.inventory.find(library))
    draft.plan.warnings.push_back(stale_import_library(library, node, decision.member));
}

void write_binaries(Draft& draft) {
  const Graph& graph = draft.analysis.graph;
  for (const NodeId id : graph.select(std::mem_fn(&Node::file))) {
    const Node& node = graph.nodes[id];
    const Decision& decision = draft.plan.decisions[id];
    if (!node.in_wheel() || decision.patch || decision.member != node.label())
      draft.writes.push_back({decision.member, id});
    const std::string plain = in_folder(folder_of(decision.member), node.name);
    if (decision.keeps_plain_copy && (!node.in_wheel() || plain != node.label()))
      draft.writes.push_back({plain, id, true});
    if (node.in_wheel() && decision.member != node.label()) leave_behind(draft, id);
    if (!decision.patch || !node.binary()->is_signed()) continue;
    draft.plan.warnings.push_back(
        {codes::signature_dropped, node.label(),
         fmt::format("{} is edited, which voids its signature; the signature is dropped",
                     node.label()),
         "pass `--keep-signed` to leave signed files alone"});
  }
}

void write_replacements(Draft& draft) {
  const Analysis& analysis = draft.analysis;
  for (const auto& [member, replaced] : analysis.replaced) {
    const BinaryFile& file = analysis.inventory.binaries.at(member);
    const NodeId id = analysis.graph.node_of_file.at(&file);
    if (draft.plan.decisions[id].member == file.label) draft.writes.push_back({file.label, id});
    draft.plan.warnings.push_back(
        {codes::runtime_replaced, file.label,
         fmt::format("{}{} is too old, and gives way to the copy in {}", file.label,
                     replaced.old_version.empty() ? "" : " (" + replaced.old_version + ")",
                     to_text(replaced.folder->path)),
         "pass `--ignore-existing` to keep it"});
  }
}

/// `<stem><extension>` from beside an added DLL, or from the `lib` beside its `bin`.
void write_sibling(Draft& draft, const Node& node, const std::string& dll,
                   const std::string& extension) {
  const std::string name = std::string(stem_of(node.name)) + extension;
  std::vector<Path> files =
      glob(node.added()->folder->path, Strings{"../lib/" + name, "../lib/x64/" + name});
  if (const auto beside = node.added()->folder->find(name)) files = {*beside};
  if (files.empty()) return;
  const std::string member = in_folder(folder_of(dll), file_name(files.front()));
  draft.writes.push_back({member, FileSnapshot::take(files.front())});
  if (extension == ".lib" && name_of(dll) != node.name)
    draft.plan.warnings.push_back(stale_import_library(member, node, dll));
}

void write_data_folders(Draft& draft, const Node& node, std::string_view folder) {
  for (const DataFolder& data : node.data) {
    if (!data.source) continue;
    const Path& source = *data.source;
    const Tree tree = list_tree(source);
    if (!tree.gaps.empty())
      fail("{}: {}", to_text(source / to_path(tree.gaps[0].path)), tree.gaps[0].reason);
    for (const std::string& file : tree.files) {
      draft.writes.push_back({in_folder(folder, in_folder(data.name, file)),
                              FileSnapshot::take(source / to_path(file))});
    }
  }
}

/// What travels with every copy of a DLL.
void write_attachments(Draft& draft) {
  const Graph& graph = draft.analysis.graph;
  for (const NodeId id : graph.select(std::mem_fn(&Node::in_wheel))) {
    write_data_folders(draft, graph.nodes[id], folder_of(draft.plan.decisions[id].member));
  }
  for (std::size_t i = 0, count = draft.writes.size(); i < count; ++i) {
    const NodeId* const id = std::get_if<NodeId>(&draft.writes[i].from);
    if (id == nullptr || graph.nodes[*id].in_wheel()) continue;
    const Node& node = graph.nodes[*id];
    const std::string dll = draft.writes[i].member;
    write_data_folders(draft, node, folder_of(dll));
    for (const std::string& extension : draft.analysis.closure.sibling_extensions)
      write_sibling(draft, node, dll, extension);
  }
}

/// Gives each write the name of the member that it replaces, and drops repeats.
void settle_names(Draft& draft) {
  const Inventory& inventory = draft.analysis.inventory;
  const auto settle = [&](std::string& member) {
    if (const auto existing = inventory.find(member)) member = inventory.members[*existing].name;
  };
  for (Decision& decision : draft.plan.decisions) settle(decision.member);
  for (Write& write : draft.writes) settle(write.member);
  const auto key = [](const Write& write) { return lower(write.member); };
  std::ranges::stable_sort(draft.writes, {}, key);
  draft.writes.erase(std::ranges::unique(draft.writes, {}, key).begin(), draft.writes.end());
}

}  // namespace

Plan leave_as_is(const Analysis& analysis) {
  Plan plan{.loader = analysis.loader};
  for (const Node& node : analysis.graph.nodes)
    plan.decisions.push_back({node.in_wheel() ? node.label() : ""});
  return plan;
}

Plan decide(const Analysis& analysis, const PlanSettings& settings, const Workers& workers) {
  const bool own_folder = analysis.layout.own_folder;
  Draft draft{analysis, settings, workers};
  // An unpatchable file is not edited in the next round, so there are few rounds.
  for (bool patchable = false; !patchable; patchable = plan_patches(draft)) {
    draft.plan = leave_as_is(analysis);
    draft.home = home_folder(analysis, settings);
    place_added_dlls(draft);
    copy_home(draft);
    mangle(draft);
    if (!own_folder) leave_taken_folder(draft);
    clear_load_flags(draft);
  }
  plan_programs(draft);
  write_binaries(draft);
  write_replacements(draft);
  plan_loader(draft);
  write_attachments(draft);
  settle_names(draft);
  plan_provenance(draft);
  plan_stated_versions(draft);
  plan_needs(draft);
  plan_output(draft, analysis.trim.requirements);
  return std::move(draft.plan);
}

}  // namespace wheelrepair
