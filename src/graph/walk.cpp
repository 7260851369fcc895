#include "graph/walk.hpp"

#include "base/parallel.hpp"
#include "graph/alternatives.hpp"
#include "graph/loads.hpp"
#include "graph/opened_parts.hpp"
#include "graph/suppliers.hpp"
#include "graph/unreached.hpp"
#include "site/own_code.hpp"

namespace wheelrepair {
namespace {

bool is_program(const BinaryFile& file) {
  return file.kind == BinaryFile::Kind::program;
}

class Walk {
 public:
  Walk(Graph start, Finder& finder, KnownDemands& demands)
      : graph_(std::move(start)), finder_(finder), demands_(demands) {}

  Graph run() {
    const auto alternatives = find_alternatives(graph_);
    std::set<const BinaryFile*> is_alternative;
    for (const BinaryFiles& files : alternatives) is_alternative.insert(files.begin(), files.end());
    add_certain_roots(is_alternative);

    const std::size_t certain = nodes_.size();
    add_presumed_roots(is_alternative);
    list_alternatives(alternatives, certain);
    const std::size_t in_python = nodes_.size();
    presume_from(certain);

    // Programs come last: that one of them imports a DLL does not stop Python from opening it too.
    add_roots([&](const BinaryFile& file) { return members_.is_root(file) && is_program(file); });
    const std::size_t imported = nodes_.size();
    follow_mentions(in_python);
    add_roots([&](const BinaryFile& file) {
      return !is_in_graph(file) && members_.is_analysed_leftover(file);
    });
    presume_from(imported);

    graph_.reached_count = nodes_.size();
    mark_python_side();
    find_runtimes_for_programs();
    for (const ObservedDll& dll : project_.observed) link_observed(dll);
    add_unreached(members_, node_of_name_, graph_);
    graph_.link_parents();
    mark_what_needs_a_snippet(graph_, members_.has_loading_code());
    return std::move(graph_);
  }

 private:
  [[nodiscard]] bool is_in_graph(const BinaryFile& file) const {
    return graph_.node_of_file.contains(&file);
  }

  void presume_from(NodeId first) {
    for (NodeId id = first; id < nodes_.size(); ++id) nodes_[id].is_presumed = true;
  }

  template <typename Predicate>
  void mark_roots(const Predicate& is_root) {
    for (const BinaryFile* file : in_order_) {
      if (is_root(*file)) nodes_[add_member(*file)].is_root = true;
    }
  }

  template <typename Predicate>
  void add_roots(const Predicate& is_root) {
    mark_roots(is_root);
    follow_all();
  }

  void add_certain_roots(const std::set<const BinaryFile*>& is_alternative) {
    const Strings included = included_names();
    included_.insert(included.begin(), included.end());
    const auto is_certain = [&](const BinaryFile& file) {
      return members_.is_root(file) && !is_program(file) && !is_alternative.contains(&file);
    };
    mark_roots([&](const BinaryFile& file) { return !file.is_added() && is_certain(file); });
    for (const std::string& name : included) {
      Node& node = nodes_[add_name(name, project_.layout.folder, Need::required)];
      node.is_root = node.is_included = true;
    }
    mark_what_python_asks_for();
    if (project_.layout.own_folder) mark_roots_of_companions();
    follow_all();
    // What a repair added comes after what it was added for, as it did in that repair.
    add_roots(is_certain);
  }

  /// The DLLs that an import opens by name, or by a path that has no file.
  void mark_what_python_asks_for() {
    for (const python::Action& action : project_.code.actions) {
      if (action.kind != python::Action::Kind::opens || !action.is_vital()) continue;
      const std::string name(name_of(action.path));
      const std::optional<Supplier> supplier = graph_.supplier_of(name);
      if (action.by_name ? supplier.has_value()
                         : supplier == Supplier::user || !is_unmet(project_, action))
        continue;
      if (!action.by_name && !node_of_name_.contains(name)) {
        Node node{.name = name, .family = graph_.family_of(name), .need = NotFound::required};
        suppliers_.search(node);
        node_of_name_[name] = push(std::move(node));
      }
      Node& node = nodes_[action.by_name ? add_name(name, project_.layout.folder, Need::required)
                                         : node_of_name_[name]];
      node.is_root = true;
      if (node.opened_by == nullptr || !action.by_name) node.opened_by = &action;
    }
  }

  void add_presumed_roots(const std::set<const BinaryFile*>& is_alternative) {
    mark_roots([&](const BinaryFile& file) {
      return !is_in_graph(file) && (members_.is_presumed_root(file) ||
                                    (is_alternative.contains(&file) && members_.is_root(file)));
    });
    follow_mentions(0);
    mark_roots_of_companions();
    follow_all();
  }

  void list_alternatives(const std::vector<BinaryFiles>& alternatives, std::size_t certain) {
    for (const BinaryFiles& files : alternatives) {
      NodeIds ids;
      for (const BinaryFile* file : files) {
        if (is_in_graph(*file) && graph_.node_of_file.at(file) >= certain)
          ids.push_back(graph_.node_of_file.at(file));
      }
      if (ids.size() > 1) graph_.alternatives.push_back(std::move(ids));
    }
  }

  /// A wildcard stands for its matches in the wheel, in its snippet and on this machine.
  Strings included_names() {
    Strings names;
    for (const std::string& pattern : project_.manifest.included) {
      std::set<std::string> found;
      if (pattern.find_first_of("*?") != std::string::npos) {
        for (const auto& [name, file] : members_.by_name()) {
          if (matches(pattern, name.text()) && members_.may_be_opened(*file))
            found.insert(name.text());
        }
        for (const auto& [name, dll] : graph_.loader.borrowed()) {
          if (matches(pattern, name.text())) found.insert(name.text());
        }
        for (const std::string& name : finder_.names_matching({pattern}, true)) found.insert(name);
      }
      append(names, found.empty() ? std::set{pattern} : found);
    }
    for (const ObservedDll& dll : project_.observed) names.push_back(dll.name);
    return names;
  }

  /// The snippet loads all that a companion wheel holds, even if nothing in the wheel leads to it.
  void mark_roots_of_companions() {
    for (const auto& [name, dll] : graph_.loader.borrowed()) {
      const Dependency* const owner = graph_.dependencies.owner_of(name.text());
      if (owner != nullptr && owner->is_companion && owner->find(name) != nullptr &&
          (project_.layout.own_folder || !node_of_name_.contains(name)))
        nodes_[add_name(std::string(name_of(dll.path)), "", Need::required)].is_root = true;
    }
  }

  /// Makes roots of the wheel's DLLs that the nodes from `first` on may open by name.
  void follow_mentions(NodeId first) {
    for (NodeId id = first; id < nodes_.size(); ++id) {
      follow_all();
      if (nodes_[id].file() == nullptr) continue;
      for (const BinaryFile* file : members_.mentioned_by(*nodes_[id].file(), folder_of_node(id))) {
        if (!is_in_graph(*file) && members_.may_be_opened(*file))
          nodes_[add_member(*file)].is_root = true;
      }
    }
  }

  NodeId push(Node node) {
    if (node.content != nullptr) graph_.node_of_file[node.content] = nodes_.size();
    nodes_.push_back(std::move(node));
    return nodes_.size() - 1;
  }

  NodeId add_member(const BinaryFile& file) {
    if (is_in_graph(file)) return graph_.node_of_file.at(&file);
    return push({.name = file.name,
                 .family = graph_.family_of(file.name),
                 .supplier = Supplier::wheel,
                 .content = &file,
                 .opened_by = members_.opener_of(file)});
  }

  NodeId add_name(const std::string& name, std::string_view importer_folder, Need need) {
    // What an earlier repair included, and then moved to a companion wheel, is there already.
    const Dependency* const owner = graph_.dependencies.owner_of(name);
    const bool is_included = included_.contains(name) && (owner == nullptr || !owner->is_companion);
    const std::optional<Supplier> supplier = is_included ? std::nullopt : graph_.supplier_of(name);
    if (const BinaryFile* member = members_.find(name, importer_folder, supplier, is_included))
      return add_member(*member);
    if (!node_of_name_.contains(name)) {
      node_of_name_[name] =
          push(suppliers_.make_node(name, supplier, is_included, importer_folder));
    }
    Node& node = nodes_[node_of_name_[name]];
    if (need != Need::only_named) {
      node.need = std::max(
          node.need, need == Need::required ? NotFound::required : NotFound::sometimes_needed);
    }
    return node_of_name_[name];
  }

  void add_edge(NodeId from, const Edge& edge) { nodes_[from].needs.push_back(edge); }

  [[nodiscard]] std::string_view folder_of_node(NodeId id) const {
    return nodes_[id].in_wheel() ? site_folder(nodes_[id].path()) : project_.layout.folder;
  }

  void follow_all() {
    for (; followed_ < nodes_.size(); ++followed_) {
      throw_if_interrupted();
      const NodeId id = followed_;
      const Dependency* const other = nodes_[id].dependency;
      const pe::Binary* const binary = nodes_[id].binary();
      const bool is_leaving = awaits_snippet(graph_, nodes_[id]);
      if (other != nullptr && !is_leaving && !other->is_companion) {
        if (binary != nullptr && !other->loads_all_on_import()) follow_out_of_project(id);
        continue;
      }
      if (is_leaving) follow_known_imports(id);
      if (binary != nullptr && binary->runs_on(project_.arch)) {
        follow_links(id, *binary);
        follow_opened_parts(id);
      } else if (is_leaving && binary == nullptr) {
        follow_opened_parts(id);  // The catalog knows those without the file.
      }
    }
  }

  /// For a required project's DLL of which no copy was read through, the catalog has to tell.
  void follow_known_imports(NodeId id) {
    const Node& node = nodes_[id];
    const KnownProject* const known = node.dependency->known;
    if (known == nullptr || node.family == nullptr ||
        (node.content != nullptr && (!node.dependency->project || !node.content->mentions.empty())))
      return;
    Strings imports = known->imports;
    if (const KnownRelease* const release = node.dependency->newest_release())
      append(imports, release->imports);
    for (const std::string& dll : imports)
      add_edge(id, {add_name(dll, "", Need::required), EdgeKind::opened});
  }

  /// How another project's DLLs reach each other is its own concern, so only what leaves it is an
  /// edge. With ext -> core/a.dll -> core/b.dll -> c.dll, a.dll needs c.dll.
  void follow_out_of_project(NodeId id) {
    const Dependency& other = *nodes_[id].dependency;
    std::set<DllName> seen = {nodes_[id].name};
    for (BinaryFiles open = {nodes_[id].content}; !open.empty();) {
      const BinaryFile& file = *open.back();
      open.pop_back();
      for (const pe::Link& link : file.links()) {
        const bool is_import = link.kind == EdgeKind::import;
        const std::optional<Supplier> supplier = graph_.supplier_of(link.dll);
        if (const BinaryFile* const inner = other.find(link.dll)) {
          if (is_import && seen.insert(link.dll).second) open.push_back(inner);
          continue;
        }
        const bool is_ours_to_settle =
            supplier ? supplier == Supplier::project && graph_.loader.borrowed().contains(link.dll)
                     : (is_import && !matches_any(other.project->manifest.excluded, link.dll)) ||
                           !graph_.dependencies.holders_of(link.dll).empty();
        if (!is_ours_to_settle || graph_.catalog->is_ignored_link(file.name, link.dll) ||
            !seen.insert(link.dll).second)
          continue;
        add_demand(*file.binary, link);
        add_edge(id,
                 {add_name(link.dll, project_.layout.folder, Need::required), link.kind, &link});
      }
    }
  }

  void add_demand(const pe::Binary& importer, const pe::Link& link) {
    // A forwarder that nothing imports need not resolve, so it demands nothing.
    if (link.kind != EdgeKind::forwarder && demands_.links.insert(&link).second)
      demands_.by_dll[link.dll].push_back({&importer, &link});
  }

  void follow_links(NodeId id, const pe::Binary& binary) {
    for (const pe::Link& link : binary.links) {
      if (graph_.catalog->is_ignored_link(nodes_[id].short_label(), link.dll)) continue;
      add_demand(binary, link);
      add_edge(id, {add_name(link.dll, folder_of_node(id), Need::required), link.kind, &link});
    }
  }

  void follow_opened_parts(NodeId id) {
    const Family* const family = nodes_[id].family;
    if (family == nullptr || family->part_rules.empty()) return;
    // Which parts a required project has is its own business, if it can find them itself.
    const bool is_required = nodes_[id].is(Supplier::project) && nodes_[id].dependency->is_required;
    if (is_required && family->looks_beside_itself) return;
    const OpenedParts parts = opened_parts_of(graph_, members_, nodes_[id], finder_);
    nodes_[id].data = parts.folders;
    for (const auto& [dll, need] : parts.dlls) {
      if (need == Need::optional && is_required) continue;
      // A back end that may be left out is no certain need.
      if (need == Need::optional && !family->never_edit) optional_.emplace(id, dll);
      const NodeId to = add_name(dll, folder_of_node(id), need);
      if (to != id && !has(graph_.needs_of(id), to)) add_edge(id, {to, EdgeKind::opened});
    }
  }

  /// Sets `in_python`, and `is_presumed` for what only optional back ends lead to.
  void mark_python_side() {
    const auto is_python_root = [](const Node& node) {
      return node.is_root && !node.is_a(BinaryFile::Kind::program);
    };
    for (const NodeId id : graph_.leaves_first(graph_.select(is_python_root)))
      nodes_[id].in_python = true;
    const auto certain_needs = [&](NodeId id) {
      NodeIds needs;
      for (const Edge& edge : nodes_[id].needs) {
        if (edge.kind != EdgeKind::opened || !optional_.contains({id, nodes_[edge.to].name}))
          needs.push_back(edge.to);
      }
      return needs;
    };
    const NodeIds certain = graph_.reach(
        graph_.select([](const Node& node) { return node.is_root && !node.is_presumed; }),
        certain_needs);
    presume_from(0);
    for (const NodeId id : certain) nodes_[id].is_presumed = false;
  }

  /// A program does not get Python's C runtime, so it needs a copy from this machine.
  void find_runtimes_for_programs() {
    std::set<DllName> tried;
    for (const NodeId program : graph_.programs()) {
      NodeIds reached = graph_.leaves_first({program});
      for (std::size_t i = 0; i < reached.size(); ++i) {
        Node copy{nodes_[reached[i]].name, nodes_[reached[i]].family};
        if (!nodes_[reached[i]].is(Supplier::interpreter) || copy.family == nullptr ||
            copy.family->role != Role::library ||
            project_.find(in_folder(folder_of(nodes_[program].path()), copy.name)) != nullptr ||
            !tried.insert(copy.name).second)
          continue;
        suppliers_.search(copy);
        if (!copy.is(Supplier::machine)) continue;
        copy.is_root = true;
        const NodeId id = push(std::move(copy));
        follow_all();
        graph_.reached_count = nodes_.size();
        append(reached, graph_.leaves_first({id}));
      }
    }
  }

  void link_observed(const ObservedDll& dll) {
    const NodeId to = add_name(dll.name, project_.layout.folder, Need::required);
    const auto opener = std::ranges::find_if(nodes_, [&](const Node& node) {
      return node.file() != nullptr && iequals(node.short_label(), dll.loaded_by);
    });
    Node& from = opener != nodes_.end() ? *opener : nodes_.front();
    if (&from != &nodes_[to] && from.binary() != nullptr)
      from.needs.push_back({to, EdgeKind::observed});
  }

  Graph graph_;
  Finder& finder_;
  KnownDemands& demands_;
  const Project& project_ = *graph_.project;
  const BinaryFiles in_order_ = project_.binaries_in_order();
  const Members members_{graph_};
  Suppliers suppliers_{graph_, members_, finder_, demands_};
  std::vector<Node>& nodes_ = graph_.nodes;
  NodeId followed_ = 0;
  std::set<DllName> included_;
  std::map<DllName, NodeId> node_of_name_;
  std::set<std::pair<NodeId, DllName>> optional_;
};

}  // namespace

Graph walk(const Graph& start, Finder& finder, KnownDemands& demands) {
  return Walk(start, finder, demands).run();
}

Graph link(const Site& site, const ProjectPtr& project) {
  const Graph start(site, project);
  Finder nothing;
  for (KnownDemands demands;;) {
    const std::size_t known = demands.links.size();
    Graph graph = walk(start, nothing, demands);
    if (!demands.was_asked || demands.links.size() == known) return graph;
  }
}

}  // namespace wheelrepair
