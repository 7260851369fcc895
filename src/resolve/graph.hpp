// Who needs which DLL, and where each comes from.
#pragma once

#include <span>

#include "resolve/choice.hpp"
#include "resolve/project.hpp"

namespace wheelrepair {

/// Who has a DLL that the wheel need not.
enum class Supplier : std::uint8_t {
  system,       ///< Windows, API sets included.
  interpreter,  ///< Python and its C runtime.
  driver,
  project,  ///< Another wheel. Such a node's origin is a Loan.
  user,     ///< By `--exclude`.
};

struct InWheel {
  const BinaryFile* file = nullptr;
};

struct Added {
  const BinaryFile* file = nullptr;
  const SearchFolder* folder = nullptr;
  const BinaryFile* unlike_part = nullptr;  ///< Of its family in the wheel, from another release.
};

enum class NotFound : std::uint8_t { only_named, sometimes_needed, required };

using Origin = std::variant<InWheel, Added, Loan, Supplier, NotFound>;

using NodeId = std::size_t;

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
  Origin origin;
  Choice choice;  ///< Among the files of its name on this machine, if that was searched.

  bool is_root = false;
  bool is_included = false;  ///< By `--include`, or because it is observed.
  bool is_observed = false;
  bool is_presumed = false;     ///< Only DLLs lead here that the package is presumed to open.
  bool in_python = false;       ///< Else only programs load it.
  bool may_be_at_hand = false;  ///< It is not found, but the process may have it all the same.
  /// For the interpreter's C runtime, which programs do not get: a copy from this machine.
  std::optional<NodeId> copy_for_programs;
  std::vector<DataFolder> data;
  std::vector<Edge> needs;
  std::vector<NodeId> needed_by;  ///< Of the reached nodes.
  std::vector<NodeId> mentions;   ///< The members and included DLLs whose names are in its data.
  std::optional<NodeId> parent;   ///< On a shortest chain from a binary that nothing needs.
  EdgeKind parent_kind = EdgeKind::import;
  NodeId top = 0;  ///< The start of that chain.
  std::size_t depth = 0;

  [[nodiscard]] bool in_wheel() const { return std::holds_alternative<InWheel>(origin); }
  [[nodiscard]] const Added* added() const { return std::get_if<Added>(&origin); }
  [[nodiscard]] const Loan* loan() const { return std::get_if<Loan>(&origin); }
  [[nodiscard]] bool is(NotFound how) const {
    return std::holds_alternative<NotFound>(origin) && std::get<NotFound>(origin) == how;
  }
  [[nodiscard]] bool is(Supplier who) const {
    return std::holds_alternative<Supplier>(origin) ? std::get<Supplier>(origin) == who
                                                    : who == Supplier::project && loan() != nullptr;
  }
  [[nodiscard]] bool is_always_there() const {
    return is(Supplier::system) || is(Supplier::interpreter);
  }
  /// Null unless it is bundled.
  [[nodiscard]] const BinaryFile* file() const {
    if (in_wheel()) return std::get<InWheel>(origin).file;
    return added() != nullptr ? added()->file : nullptr;
  }
  /// Null unless it is bundled or lent, and can be read.
  [[nodiscard]] const pe::Binary* binary() const {
    const BinaryFile* const at_hand = loan() != nullptr ? loan()->file : file();
    return at_hand != nullptr ? at_hand->binary.get() : nullptr;
  }
  [[nodiscard]] bool is_a(BinaryFile::Kind kind) const {
    return file() != nullptr && file()->kind == kind;
  }
  [[nodiscard]] const std::string& label() const { return in_wheel() ? file()->label : name; }
};

struct Graph {
  /// Every binary, and every name that one links. Those that a root reaches come first.
  std::vector<Node> nodes;
  std::size_t reached_count = 0;
  std::map<const BinaryFile*, NodeId> node_of_file;
  Releases built_with;
  std::vector<std::vector<NodeId>> alternatives;  ///< Lists of roots, of which one each is loaded.

  [[nodiscard]] std::span<const Node> reached() const {
    return std::span(nodes).first(reached_count);
  }
  [[nodiscard]] bool reaches(const BinaryFile& file) const {
    return node_of_file.contains(&file) && node_of_file.at(&file) < reached_count;
  }
  [[nodiscard]] bool borrows_from(const Project& project) const {
    return std::ranges::any_of(reached(), [&](const Node& node) {
      return node.loan() != nullptr && node.loan()->project == &project;
    });
  }
  /// Null unless the file is of this machine.
  [[nodiscard]] const Added* as_added(const BinaryFile& file) const {
    return reaches(file) ? nodes[node_of_file.at(&file)].added() : nullptr;
  }

  /// Whether all roots are presumed, and each of the package's own lacks an import.
  [[nodiscard]] bool nothing_loads() const;

  /// Fills in `needed_by` and `parent` from `needs`.
  void link_parents();

  [[nodiscard]] Strings labels(const std::vector<NodeId>& path) const;
  /// From the top down to `id`.
  [[nodiscard]] Strings chain(NodeId id) const;
  /// "a.dll delay-loads it", or `as_noun`, "delay import of a.dll".
  [[nodiscard]] std::string why_needed(NodeId id, bool as_noun = false) const;
  /// A shortest path to `id` from each root that needs it, the nearest roots first.
  [[nodiscard]] std::vector<std::vector<NodeId>> paths_from_roots(NodeId id) const;
  /// What `starts` reach, themselves included: each node after those it needs, except in cycles.
  [[nodiscard]] std::vector<NodeId> leaves_first(const std::vector<NodeId>& starts) const;
  /// The DLLs from its own folder that a bundled binary mentions, and that can load. It may open
  /// them beside itself, so a copy of it needs them too. For a family, the catalog says that.
  [[nodiscard]] std::vector<NodeId> neighbours_of(NodeId id) const;
  /// Of bundled nodes.
  [[nodiscard]] std::vector<std::uint64_t> sizes_of(const std::vector<NodeId>& ids) const;

  /// Of the reached nodes.
  template <typename Predicate>
  [[nodiscard]] std::vector<NodeId> select(const Predicate& predicate) const {
    std::vector<NodeId> ids;
    for (NodeId id = 0; id < reached_count; ++id) {
      if (predicate(nodes[id])) ids.push_back(id);
    }
    return ids;
  }
  /// The wheel's binaries that no root reaches.
  [[nodiscard]] std::vector<NodeId> unreached() const {
    std::vector<NodeId> ids;
    for (NodeId id = reached_count; id < nodes.size() && nodes[id].in_wheel(); ++id)
      ids.push_back(id);
    return ids;
  }
  [[nodiscard]] std::vector<NodeId> added() const {
    return select([](const Node& node) { return node.added() != nullptr; });
  }
  [[nodiscard]] std::vector<NodeId> roots() const { return select(std::mem_fn(&Node::is_root)); }
  /// Those that are analysed.
  [[nodiscard]] std::vector<NodeId> programs() const {
    return select(
        [](const Node& node) { return node.is_root && node.is_a(BinaryFile::Kind::program); });
  }
};

}  // namespace wheelrepair
