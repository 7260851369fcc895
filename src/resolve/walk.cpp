#include "resolve/walk.hpp"

#include "base/parallel.hpp"
#include "gpu/support.hpp"
#include "resolve/alternatives.hpp"
#include "resolve/opened_parts.hpp"
#include "resolve/unreached.hpp"

namespace wheelrepair {
namespace {

/// In the wheel, among what it borrows, and on this machine.
std::set<std::string> dlls_matching(const std::string& pattern, const Subject& subject,
                                    const Members& members, Disk& disk) {
  std::set<std::string> found;
  for (const auto& [name, file] : members.by_name()) {
    if (matches(pattern, name.text()) && members.may_be_opened(*file)) found.insert(name.text());
  }
  for (const auto& [name, dll] : subject.loader.borrowed()) {
    if (matches(pattern, name.text())) found.insert(name.text());
  }
  for (const SearchFolder& folder : subject.locations.folders) {
    for (const auto& [key, name] : folder.files) {
      if (folder.is_in_windows || !matches(pattern, key) || subject.supplier_of(key)) continue;
      const BinaryFile& file = disk.read(folder.path / to_path(name));
      if (file.kind == BinaryFile::Kind::library && file.runs_on(subject.inventory.arch))
        found.insert(key);
    }
  }
  return found;
}

/// With each wildcard's matches in its place.
Strings included_names(const Subject& subject, const Members& members, Disk& disk) {
  Strings names;
  for (const std::string& pattern : subject.closure.include) {
    const bool is_pattern = pattern.find_first_of("*?") != std::string::npos;
    const auto found =
        is_pattern ? dlls_matching(pattern, subject, members, disk) : std::set<std::string>();
    append(names, found.empty() ? std::set{pattern} : found);
  }
  for (const ObservedDll& dll : subject.closure.observed) names.push_back(dll.name);
  return names;
}

class Walk {
 public:
  Walk(const Subject& subject, Disk& disk, EarlierWalks& earlier)
      : subject_(subject), disk_(disk), earlier_(earlier) {}

  WalkResult run() {
    graph_.built_with = subject_.built_with;
    const Strings included = included_names(subject_, members_, disk_);
    for (const std::string& name : included) included_.insert(name);
    const auto is_program = [](const BinaryFile& file) {
      return file.kind == BinaryFile::Kind::program;
    };
    const auto alternatives = find_alternatives(subject_);
    std::set<const BinaryFile*> is_alternative;
    for (const auto& files : alternatives) is_alternative.insert(files.begin(), files.end());
    add_roots([&](const BinaryFile& file) {
      return members_.is_root(file) && !is_program(file) && !is_alternative.contains(&file);
    });
    for (const std::string& name : included) {
      Node& node = nodes_[add_name(name, subject_.layout.folder, Need::required)];
      node.is_root = node.is_included = true;
    }
    if (subject_.layout.own_folder) add_roots_of_companions();
    follow_all();

    // All that is added from here on is only presumed to be loaded.
    const std::size_t certain = nodes_.size();
    add_roots([&](const BinaryFile& file) {
      return !is_in_graph(file) && (members_.is_presumed_root(file) ||
                                    (is_alternative.contains(&file) && members_.is_root(file)));
    });
    follow_mentions(0);
    add_roots_of_companions();
    follow_all();
    for (const auto& files : alternatives) {
      std::vector<NodeId> ids;
      for (const BinaryFile* file : files) {
        if (is_in_graph(*file) && graph_.node_of_file.at(file) >= certain)
          ids.push_back(graph_.node_of_file.at(file));
      }
      if (ids.size() > 1) graph_.alternatives.push_back(std::move(ids));
    }
    const std::size_t in_python = nodes_.size();
    for (NodeId id = certain; id < in_python; ++id) nodes_[id].is_presumed = true;

    // Programs come last: that one of them imports a DLL does not stop Python from opening it too.
    add_roots([&](const BinaryFile& file) { return members_.is_root(file) && is_program(file); });
    follow_all();
    const std::size_t imported = nodes_.size();
    follow_mentions(in_python);
    for (NodeId id = imported; id < nodes_.size(); ++id) nodes_[id].is_presumed = true;

    graph_.reached_count = nodes_.size();
    mark_python_side();
    add_runtimes_for_programs();
    for (const ObservedDll& dll : subject_.closure.observed) link_observed(dll);
    add_unreached(subject_, members_, node_of_name_, graph_);
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_in_graph(const BinaryFile& file) const {
    return graph_.node_of_file.contains(&file);
  }

  /// The snippet loads all that a companion wheel holds, even if nothing in the wheel leads to it.
  void add_roots_of_companions() {
    for (const auto& [name, dll] : subject_.loader.borrowed()) {
      const bool is_new = subject_.layout.own_folder || !node_of_name_.contains(name);
      if (is_new && subject_.projects.loan_of(name.text()).value_or(Loan()).is_followed)
        nodes_[add_name(name.text(), "", Need::required)].is_root = true;
    }
  }

  template <typename Predicate>
  void add_roots(const Predicate& is_root) {
    for (const auto& [member, file] : inventory_.binaries) {
      if (is_root(file)) nodes_[add_member(file)].is_root = true;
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

  NodeId add_member(const BinaryFile& file) {
    const auto [entry, is_new] = graph_.node_of_file.emplace(&file, nodes_.size());
    if (is_new) nodes_.push_back({file.name, subject_.family_of(file.name), InWheel{&file}});
    return entry->second;
  }

  /// The release is the wheel's, unless the name itself belongs to another major version.
  std::pair<Wanted, Product> wanted_for(const Node& node) {
    const Family* const family = node.family;
    std::optional<Release> release =
        family != nullptr ? release_in(graph_.built_with, family->toolkit) : std::nullopt;
    const auto own =
        release && family->is_in_toolkit() ? family->toolkit->release_of(node.name) : std::nullopt;
    if (own && release && own->major != release->major) release = own;
    const Product product(family, release ? release->major : 0);
    Wanted wanted{
        node.name,
        family,
        inventory_.arch,
        node.is_included,
        release,
        node.in_wheel() ? std::vector<Demand>() : earlier_.demands[node.name],
        members_.parts_of(family),
        result_.pinned.contains(product) ? std::optional(result_.pinned[product]) : std::nullopt,
        earlier_.banned[product],
        subject_.catalog->nonredistributable_folders};
    wanted.compiled_version = subject_.compiled_version(family);
    wanted.considers_neighbours = !subject_.closure.accepts_old_runtime;
    // A toolkit's release is given, but a library for it comes in many.
    if (family != nullptr && family->toolkit != nullptr && !family->is_in_toolkit()) {
      wanted.unserved_card = [this, family](const BinaryFile& file) -> std::optional<Version> {
        const auto fails = [&](Version card) {
          return std::ranges::any_of(parts_beside(*family, file), [&](const Path& part) {
            return fails_card(*subject_.catalog, disk_.read(part), card, graph_.built_with);
          });
        };
        const auto card = std::ranges::find_if(subject_.closure.cards, fails);
        return card == subject_.closure.cards.end() ? std::nullopt : std::optional(*card);
      };
    }
    return {wanted, product};
  }

  /// The node must be the next to be added.
  void search(Node& node) {
    const auto [wanted, product] = wanted_for(node);
    const Choice& choice = node.choice = choose(wanted, subject_.locations, disk_);
    const Candidate* const winner = choice.chosen();
    if (choice.has(Verdict::Kind::other_installation) &&
        (winner == nullptr || winner->verdict.shortfall > 0)) {
      add_once(result_.incomplete, product);
    }
    if (choice.has(Verdict::Kind::windows_own)) node.origin = Supplier::system;
    if (choice.candidates.empty() &&
        has(subject_.catalog->unconfirmed_windows_dlls, lower(node.name)))
      node.origin = Supplier::system;
    if (winner == nullptr) return;
    node.origin = Added{&disk_.read(winner->path), winner->folder, winner->verdict.unlike_part};
    node.name = node.file()->name;
    result_.shortfall += winner->verdict.shortfall;
    if (const auto installation = installation_of(wanted, *winner->folder))
      result_.pinned.emplace(product, *installation);
  }

  /// Whether the wheel as it is would not find another project's DLL from this folder.
  [[nodiscard]] bool is_out_of_reach(const Loan& loan, std::string_view importer_folder) const {
    const std::string importer = in_folder(importer_folder, "*");
    const auto obstacle = subject_.loader.obstacle(
        {.importer = importer, .dll = loan.file->label, .first = importer});
    return obstacle && obstacle->effect != Obstacle::Effect::passes_by_luck;
  }

  /// What a project that the wheel requires or extends has anyway, if it will do.
  std::optional<Loan> take_offer(const Node& node, std::string_view importer_folder) {
    for (Loan loan : subject_.projects.offers_of(node.name)) {
      const Family* const family = node.family;
      // An unmangled copy of our own would lose to theirs, so a lack must be reported, not mended.
      const bool must_share =
          family != nullptr && (!family->keep_name.empty() || !family->openmp.empty());
      const auto none = [](const std::string&) -> const pe::Binary* { return nullptr; };
      if (meet_demands(wanted_for(node).first, *loan.file->binary, none).shortfall > 0 &&
          !(must_share && loan.project->files->is_certain))
        continue;
      if (loan.project->loads_itself()) return loan;
      // Its next release may well drop its copy of the C++ runtime.
      if (family != nullptr && family->follows_linker && is_out_of_reach(loan, importer_folder))
        continue;
      loan.path.reset();
      return loan;
    }
    return std::nullopt;
  }

  /// Whether the importers ask for what only another build than Windows' has.
  bool needs_foreign_build(const Node& node) {
    return std::ranges::any_of(earlier_.demands[node.name], [&](const Demand& demand) {
      return std::ranges::any_of(demand.link->symbols, [&](const std::string& symbol) {
        return matches_any(node.family->foreign_symbols, symbol);
      });
    });
  }

  /// Whether the process that opens the wheel's DLLs may well have this one: it is the program
  /// itself, a later Python's C runtime, or part of a project that the wheel requires.
  [[nodiscard]] bool may_be_at_hand(const std::string& name) const {
    const Catalog& catalog = *subject_.catalog;
    Tags newest;
    newest.add("cp399-cp399-any");
    const auto is_required_for_it = [&](const KnownProject& project) {
      return inventory_.required_projects.contains(project.name) && matches_any(project.dlls, name);
    };
    return iends_with(name, ".exe") ||
           matches_any(catalog.interpreter_runtime(newest, inventory_.arch), name) ||
           std::ranges::any_of(catalog.projects, is_required_for_it);
  }

  Node make_node(const std::string& name, std::optional<Supplier> supplier,
                 std::string_view importer_folder) {
    Node node{.name = name,
              .family = subject_.family_of(name),
              .origin = NotFound::only_named,
              .is_included = included_.contains(name)};
    const auto required = node.is_included ? std::nullopt : subject_.projects.new_loan_of(name);
    const bool gives_way_to_copies =
        supplier == Supplier::system && node.family->gives_way_to_copies;
    if (gives_way_to_copies && needs_foreign_build(node)) {
      node.family = nullptr;
    } else if (supplier) {
      node.origin = supplier == Supplier::project
                        ? Origin(subject_.projects.loan_of(name).value_or(Loan()))
                        : *supplier;
      if (!gives_way_to_copies) return node;
    } else if (const auto loan = node.is_included || required ? std::nullopt
                                                              : take_offer(node, importer_folder)) {
      node.origin = *loan;
      return node;
    }
    search(node);
    node.may_be_at_hand = node.is(NotFound::only_named) && may_be_at_hand(name);
    if (required) {
      // The copy that the build used stands for the project's, if that is not at hand.
      Loan loan = *required;
      if (loan.file == nullptr) loan.file = node.file();
      if (iequals(name_of(loan.path.value_or("")), node.name))
        loan.place(loan.folders(), loan.file != nullptr ? loan.file->name : node.name);
      node.origin = loan;
    }
    return node;
  }

  NodeId push(Node node) {
    const BinaryFile* const file = node.loan() != nullptr ? node.loan()->file : node.file();
    if (file != nullptr) graph_.node_of_file[file] = nodes_.size();
    nodes_.push_back(std::move(node));
    return nodes_.size() - 1;
  }

  NodeId add_name(const std::string& name, std::string_view importer_folder, Need need) {
    // What an earlier repair included, and then moved to a companion wheel, is there already.
    const bool is_included =
        included_.contains(name) && !subject_.inventory.companions.contains(borrowed_from(name));
    const std::optional<Supplier> supplier =
        is_included ? std::nullopt : subject_.supplier_of(name);
    if (const BinaryFile* member = members_.find(name, importer_folder, supplier))
      return add_member(*member);
    if (!node_of_name_.contains(name))
      node_of_name_[name] = push(make_node(name, supplier, importer_folder));
    const NodeId id = node_of_name_[name];
    if (auto* const how = std::get_if<NotFound>(&nodes_[id].origin);
        how != nullptr && need != Need::only_named)
      *how =
          std::max(*how, need == Need::required ? NotFound::required : NotFound::sometimes_needed);
    return id;
  }

  [[nodiscard]] std::string borrowed_from(const DllName& dll) const {
    const auto& borrowed = subject_.loader.borrowed();
    return borrowed.contains(dll) ? borrowed.at(dll).project : "";
  }

  /// An offer needs the snippet once any importer cannot reach it.
  void add_edge(NodeId from, const Edge& edge) {
    nodes_[from].needs.push_back(edge);
    Loan* const loan = std::get_if<Loan>(&nodes_[edge.to].origin);
    if (loan == nullptr || !loan->is_offer || loan->path || !members_.has_loading_code()) return;
    const Loan* const importer = nodes_[from].loan();
    const bool is_needed = importer != nullptr
                               ? importer->path && importer->project != loan->project
                               : is_out_of_reach(*loan, folder_of_node(from));
    if (is_needed || (importer == nullptr && edge.kind != EdgeKind::import))
      loan->path = loan->file->label;
  }

  [[nodiscard]] std::string_view folder_of_node(NodeId id) const {
    return nodes_[id].in_wheel() ? site_folder(nodes_[id].file()->label) : subject_.layout.folder;
  }

  void follow_all() {
    for (; followed_ < nodes_.size(); ++followed_) {
      throw_if_interrupted();
      follow_known_imports(followed_);
      const Node& node = nodes_[followed_];
      const pe::Binary* const binary = node.binary();
      if (node.loan() != nullptr && !node.loan()->is_followed) {
        if (binary != nullptr && !node.loan()->project->loads_itself())
          follow_to_other_projects(followed_, *binary);
      } else if (binary != nullptr && binary->runs_on(inventory_.arch)) {
        follow_links(followed_, *binary);
        follow_opened_parts(followed_);
      } else if (node.loan() != nullptr && binary == nullptr) {
        follow_opened_parts(followed_);  // The catalog knows those without the file.
      }
    }
  }

  /// For a required project's DLL of which no copy was read through, the catalog has to tell.
  void follow_known_imports(NodeId id) {
    const Loan* const loan = nodes_[id].loan();
    if (loan == nullptr || !loan->is_followed || nodes_[id].family == nullptr ||
        (loan->file != nullptr && (!loan->project->files || !loan->file->mentions.empty())))
      return;
    const KnownProject* const known = subject_.catalog->project_named(loan->project->name);
    for (const std::string& dll : known != nullptr ? known->imports : Strings())
      add_edge(id, {add_name(dll, "", Need::required), EdgeKind::opened});
  }

  /// What a project's DLL needs is that project's concern, unless a third one has it.
  void follow_to_other_projects(NodeId id, const pe::Binary& binary) {
    const Project* const project = nodes_[id].loan()->project;
    for (const pe::Link& import : binary.links) {
      const auto supplier = subject_.supplier_of(import.dll);
      const bool is_lent =
          supplier
              ? subject_.loader.borrowed().contains(import.dll) && supplier == Supplier::project
              : nodes_[id].loan()->is_offer && !subject_.projects.offers_of(import.dll).empty();
      if (is_lent && project->find(import.dll) == nullptr)
        add_edge(id, {add_name(import.dll, "", Need::required), import.kind, &import});
    }
  }

  void follow_links(NodeId id, const pe::Binary& binary) {
    for (const pe::Link& link : binary.links) {
      if (subject_.catalog->is_ignored_link(nodes_[id].name, link.dll)) continue;
      // A forwarder that nothing imports need not resolve, so it demands nothing.
      if (link.kind != EdgeKind::forwarder && earlier_.known_links.insert(&link).second) {
        earlier_.demands[link.dll].push_back({&binary, &link});
      }
      add_edge(id, {add_name(link.dll, folder_of_node(id), Need::required), link.kind, &link});
    }
  }

  void follow_opened_parts(NodeId id) {
    const Node& owner = nodes_[id];
    if (owner.family == nullptr || owner.family->part_rules.empty()) return;
    // Which parts a required project has is its own business, if it can find them itself.
    const bool is_lent_from_here = owner.loan() != nullptr && !owner.loan()->project->is_companion;
    if (is_lent_from_here && owner.family->looks_beside_itself) return;
    const SearchFolder* beside =
        owner.choice.chosen() != nullptr ? owner.choice.chosen()->folder : nullptr;
    if (owner.in_wheel())
      beside = find_origin(*owner.file(), wanted_for(owner).first, subject_.locations, disk_);
    const OpenedParts parts = opened_parts_of(subject_, members_, owner, beside);
    nodes_[id].data = parts.folders;
    for (const auto& [dll, need] : parts.dlls) {
      if (need == Need::optional && is_lent_from_here) continue;
      // A back end that may be left out is no certain need.
      if (need == Need::optional && !nodes_[id].family->never_edit) optional_.emplace(id, dll);
      const NodeId to = add_name(dll, folder_of_node(id), need);
      const std::vector<Edge>& needs = nodes_[id].needs;
      if (to != id && std::ranges::find(needs, to, &Edge::to) == needs.end())
        add_edge(id, {to, EdgeKind::opened});
    }
  }

  /// Sets `in_python`, and `is_presumed` for what only optional back ends lead to.
  void mark_python_side() {
    const auto is_python_root = [](const Node& node) {
      return node.is_root && !node.is_a(BinaryFile::Kind::program);
    };
    for (const NodeId id : graph_.leaves_first(graph_.select(is_python_root)))
      nodes_[id].in_python = true;
    std::vector<NodeId> open =
        graph_.select([](const Node& node) { return node.is_root && !node.is_presumed; });
    std::set<NodeId> certain(open.begin(), open.end());
    for (std::size_t i = 0; i < open.size(); ++i) {
      for (const Edge& edge : nodes_[open[i]].needs) {
        const bool is_optional =
            edge.kind == EdgeKind::opened && optional_.contains({open[i], nodes_[edge.to].name});
        if (!is_optional && certain.insert(edge.to).second) open.push_back(edge.to);
      }
    }
    for (NodeId id = 0; id < nodes_.size(); ++id) nodes_[id].is_presumed = !certain.contains(id);
  }

  void add_runtimes_for_programs() {
    for (const NodeId program : graph_.programs()) {
      std::vector<NodeId> reached = graph_.leaves_first({program});
      for (std::size_t i = 0; i < reached.size(); ++i) {
        const Node runtime = nodes_[reached[i]];
        if (!runtime.is(Supplier::interpreter) || runtime.family == nullptr ||
            runtime.family->role != Role::library || runtime.copy_for_programs ||
            inventory_.find(in_folder(folder_of(nodes_[program].label()), runtime.name))) {
          continue;
        }
        Node copy{.name = runtime.name,
                  .family = runtime.family,
                  .origin = NotFound::sometimes_needed,
                  .is_root = true};
        search(copy);
        if (copy.added() == nullptr) continue;
        const NodeId id = push(std::move(copy));
        nodes_[reached[i]].copy_for_programs = id;
        follow_all();
        graph_.reached_count = nodes_.size();
        append(reached, graph_.leaves_first({id}));
      }
    }
  }

  void link_observed(const ObservedDll& dll) {
    const NodeId to = add_name(dll.name, subject_.layout.folder, Need::required);
    const auto opener = std::ranges::find_if(nodes_, [&](const Node& node) {
      return node.file() != nullptr && iequals(node.name, dll.loaded_by);
    });
    nodes_[to].is_observed = true;
    Node& from = opener != nodes_.end() ? *opener : nodes_.front();
    if (&from != &nodes_[to] && from.binary() != nullptr)
      from.needs.push_back({to, EdgeKind::observed});
  }

  const Subject& subject_;
  const Inventory& inventory_ = subject_.inventory;
  const Members members_{subject_};
  Disk& disk_;
  EarlierWalks& earlier_;
  WalkResult result_;
  Graph& graph_ = result_.graph;
  std::vector<Node>& nodes_ = graph_.nodes;
  NodeId followed_ = 0;
  std::set<DllName> included_;
  std::map<DllName, NodeId> node_of_name_;
  std::set<std::pair<NodeId, DllName>> optional_;
};

}  // namespace

WalkResult walk(const Subject& subject, Disk& disk, EarlierWalks& earlier) {
  return Walk(subject, disk, earlier).run();
}

}  // namespace wheelrepair
