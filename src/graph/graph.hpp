// What loads what, for one project of a Site.
#pragma once

#include <span>

#include "graph/dependencies.hpp"

namespace wheelrepair {

/// Who has a DLL.
enum class Supplier : std::uint8_t {
  wheel,        ///< The project itself.
  machine,      ///< The build machine. Only a walk that searches has such nodes.
  project,      ///< Another one.
  system,       ///< Windows, API sets included.
  interpreter,  ///< Python and its C runtime.
  driver,
  user,  ///< By `--exclude`.
  nobody,
};

/// How much a DLL that nobody has is needed.
enum class NotFound : std::uint8_t { only_named, sometimes_needed, required };

using NodeId = std::size_t;
using NodeIds = std::vector<NodeId>;

/// A longer chain loses its middle, so that a report grows with the graph and not with its square.
constexpr std::size_t kLongestChain = 24;

struct Edge {
  NodeId to = 0;
  EdgeKind kind = EdgeKind::import;
  const pe::Link* link = nullptr;  ///< Null for what is opened by name.
};

/// Files that a DLL reads from below its own folder.
struct DataFolder {
  std::string name;
  bool in_wheel = false;
  std::optional<Path> source;  ///< Unset if it is in the wheel, or nowhere.
};

struct Node {
  std::string name;
  const Family* family = nullptr;
  Supplier supplier = Supplier::nobody;
  const BinaryFile* content = nullptr;     ///< Whoever has it, if it is at hand.
  const Dependency* dependency = nullptr;  ///< The other project that has it.
  NotFound need = NotFound::only_named;

  bool is_root = false;
  bool is_included = false;
  const python::Action* opened_by = nullptr;  ///< The package cannot be imported unless that works.
  bool is_presumed = false;     ///< Only DLLs lead here that the package is presumed to open.
  bool in_python = false;       ///< Else only programs load it.
  bool may_be_at_hand = false;  ///< It is not found, but the process may have it all the same.
  bool needs_snippet = false;   ///< Another project has it, and nothing else would load it.
  std::vector<DataFolder> data;
  std::vector<Edge> needs;
  NodeIds needed_by;             ///< Of the reached nodes.
  NodeIds mentions;              ///< The members whose names are in its data.
  std::optional<NodeId> parent;  ///< On a shortest chain from a binary that nothing needs.
  EdgeKind parent_kind = EdgeKind::import;
  NodeId top = 0;  ///< The start of that chain.
  std::size_t depth = 0;

  [[nodiscard]] bool is(Supplier who) const { return supplier == who; }
  [[nodiscard]] bool is(NotFound how) const { return is(Supplier::nobody) && need == how; }
  [[nodiscard]] bool in_wheel() const { return is(Supplier::wheel); }
  [[nodiscard]] bool is_always_there() const {
    return is(Supplier::system) || is(Supplier::interpreter);
  }
  /// Null unless it is bundled, or is going to be.
  [[nodiscard]] const BinaryFile* file() const {
    return in_wheel() || is(Supplier::machine) ? content : nullptr;
  }
  /// Null unless it is at hand, and can be read.
  [[nodiscard]] const pe::Binary* binary() const {
    return content != nullptr ? content->binary.get() : nullptr;
  }
  [[nodiscard]] bool is_a(BinaryFile::Kind kind) const {
    return file() != nullptr && file()->kind == kind;
  }
  /// Of a member.
  [[nodiscard]] const std::string& path() const { return content->path; }
  // The user knows a DLL by the name that it had before this command.
  [[nodiscard]] const std::string& label() const { return in_wheel() ? content->label : name; }
  [[nodiscard]] std::string short_label() const { return std::string(name_of(label())); }
};

struct Graph {
  /// With no nodes. `link` gives one with them.
  Graph(const Site& site, ProjectPtr its_project);

  std::shared_ptr<const Catalog> catalog;
  ProjectPtr project;
  LoaderModel loader;  ///< With what importing its dependencies does.
  Dependencies dependencies;
  Releases built_with;
  Strings unseen_requirements;  ///< The projects that it always requires, and the Site lacks.

  /// Every binary, and every name that one links. Those that a root reaches come first.
  std::vector<Node> nodes;
  std::size_t reached_count = 0;
  std::map<const BinaryFile*, NodeId> node_of_file;
  std::vector<NodeIds> alternatives;  ///< Lists of roots, of which one each is loaded.
  bool nothing_loads = false;         ///< Every root is presumed, and lacks an import.

  [[nodiscard]] const Family* family_of(std::string_view dll) const {
    return catalog->family_of(dll, project->arch);
  }
  /// Who has the DLL by its name alone. Unset if some file has to be found.
  [[nodiscard]] std::optional<Supplier> supplier_of(std::string_view dll) const;
  [[nodiscard]] bool is_dead_weight(std::string_view member) const {
    return matches_any(catalog->dead_weight, installed_path(member));
  }

  [[nodiscard]] std::span<const Node> reached() const {
    return std::span(nodes).first(reached_count);
  }
  [[nodiscard]] bool reaches(const BinaryFile& file) const {
    return node_of_file.contains(&file) && node_of_file.at(&file) < reached_count;
  }
  [[nodiscard]] const Node& node_of(const BinaryFile& file) const {
    return nodes[node_of_file.at(&file)];
  }
  /// The names of the reached DLLs that it has.
  [[nodiscard]] Strings dlls_of(const Dependency& dependency) const;

  /// Fills in `needed_by`, `parent` and `nothing_loads` from `needs`.
  void link_parents();

  [[nodiscard]] Strings labels(const NodeIds& path) const;
  /// From the top down to `id`.
  [[nodiscard]] Strings chain(NodeId id) const;
  /// "a.dll delay-loads it", or `as_noun`, "delay import of a.dll".
  [[nodiscard]] std::string why_needed(NodeId id, bool as_noun = false) const;
  /// A shortest path to `id` from each root that needs it, the nearest roots first.
  [[nodiscard]] std::vector<NodeIds> paths_from_roots(NodeId id) const;

  using Successors = std::function<NodeIds(NodeId)>;
  /// What `starts` lead to, themselves included: each node after its successors, except in cycles.
  [[nodiscard]] NodeIds reach(const NodeIds& starts, const Successors& successors) const;
  /// The same by `needs`.
  [[nodiscard]] NodeIds leaves_first(const NodeIds& starts) const;
  /// Where its edges lead.
  [[nodiscard]] NodeIds needs_of(NodeId id) const;
  /// The DLLs from its own folder that a bundled binary mentions, and that can load. It may open
  /// them beside itself, so a copy of it needs them too. For a family, the catalog says that.
  [[nodiscard]] NodeIds neighbours_of(NodeId id) const;
  /// Of bundled nodes.
  [[nodiscard]] std::vector<std::uint64_t> sizes_of(const NodeIds& ids) const;

  /// Of the reached nodes.
  [[nodiscard]] NodeIds select(const std::function<bool(const Node&)>& predicate) const;
  [[nodiscard]] NodeIds supplied_by(Supplier who) const;
  /// The project's binaries that no root reaches.
  [[nodiscard]] NodeIds unreached() const;
  [[nodiscard]] NodeIds roots() const { return select(&Node::is_root); }
  /// Those that are analysed.
  [[nodiscard]] NodeIds programs() const;

 private:
  Strings interpreter_dlls_;
};

/// What the project says that it was built with, else what the names of its DLLs show.
Releases releases_of(const Catalog& catalog, const Project& project);

}  // namespace wheelrepair
