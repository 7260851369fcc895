// Everything that a repair will do. Applying it decides nothing more.
#pragma once

#include <span>

#include "base/diagnostic.hpp"
#include "pe/patch.hpp"
#include "resolve/resolve.hpp"
#include "wheel/record_audit.hpp"

namespace wheelrepair {

struct PlanSettings {
  std::optional<bool> mangle;  ///< Unset for the layout's default.
  Strings no_mangle;
  Strings mangle_existing;
  bool keep_signed = false;
  bool spare_existing_dlls = false;
  Strings namespace_pkg;
  bool custom_patch = false;
  std::string source_date;  ///< SOURCE_DATE_EPOCH.

  [[nodiscard]] bool mangles(const Layout& layout) const {
    return mangle.value_or(!layout.own_folder);
  }
};

/// What becomes of one bundled node.
struct Decision {
  std::string member;                       ///< Its path in the output.
  std::optional<std::string> kept_because;  ///< For a DLL that might have been renamed.
  pe::Edits edits;
  std::optional<pe::Patch> patch;  ///< That makes the edits.
  /// A renamed C++ runtime is there under its own name too, unedited, for those that ask for that.
  bool keeps_plain_copy = false;
  std::string
      lent_as;  ///< For another project's runtime: the name of the copy that it uses itself.
};

/// Why a binary's imports keep their names.
struct Hindrance {
  std::string reason;
  std::string remedy;  ///< Empty if no option helps.
};

struct Output;

struct Digest {
  std::string sha256;
  std::uint64_t size = 0;
};

/// RECORD or the SBOM: a text that lacks only the digests of the writes before it.
using Summary = std::function<std::string(const Output&, std::span<const Digest>)>;

/// A member that is new or changed.
struct Write {
  std::string member;
  /// A node's file with its patch, a file of this machine, or the bytes themselves.
  std::variant<NodeId, FileSnapshot, std::string, Summary> from;
  bool is_unedited = false;  ///< The node's file without its patch.
};

/// A wheel, or the changes to a folder.
struct Output {
  /// A member of the input, a write, or a write in place of a member.
  struct Item {
    std::optional<std::size_t> member;
    std::optional<std::size_t> write;
    std::string moved_to;  ///< A member's new name, if it has one.
  };

  std::vector<Write> writes;
  std::vector<Item> items;      ///< In the order of writing. For a folder, only the writes.
  std::optional<DosTime> date;  ///< For all items, in place of their own.
  std::string companion;        ///< The file name of a companion wheel; else it is the target's.

  [[nodiscard]] const std::string& name_of(const Item& item, const Inventory& inventory) const {
    if (item.write) return writes[*item.write].member;
    return item.moved_to.empty() ? inventory.members[item.member.value_or(0)].name : item.moved_to;
  }
};

struct Plan {
  std::vector<Decision> decisions;  ///< One for each node.
  LoaderModel loader;               ///< With the snippets that the output holds.
  std::vector<Output> outputs;      ///< None if the target needs nothing.
  bool mangles = false;
  std::map<std::string, Path> licenses;                ///< The texts that it gains, by member.
  std::map<NodeId, std::uint64_t> oversized_programs;  ///< With what their copies would add.
  std::map<NodeId, Hindrance> denied_own_runtime;      ///< Importers that were to get one.
  Diagnostics warnings;
  Diagnostics remarks;  ///< On the writing, for a repair that gets that far.
};

struct Analysis : Subject {
  bool searched = false;       ///< Whether this machine was searched for what the wheel lacks.
  bool nothing_loads = false;  ///< Every root is presumed, and lacks an import.
  bool is_left_alone = false;  ///< It is a companion, or in the set only because it is required.
  Strings no_mangle;           ///< As the user gave them.
  Strings mangle_existing;
  RecordAudit record;  ///< Only if the members were verified.
  Disk disk;
  Graph graph;
  Plan plan;
};

/// A member's path in the output: `.dist-info` and `.data` are named for its version.
std::string relabelled_path(const Analysis& analysis, const std::string& member);
/// The output's file name.
std::string relabelled_file_name(const Analysis& analysis);

/// The most that a program's own copies of its DLLs may add to the wheel.
constexpr std::uint64_t kMostBytesForProgram = 50'000'000;

/// The plan that changes nothing: the wheel as `check` sees it.
Plan leave_as_is(const Analysis& analysis);
/// Reads all of `analysis` but its plan.
Plan decide(const Analysis& analysis, const PlanSettings& settings, const Workers& workers);

/// An edge between two bundled files that the loader does not get past.
struct Blocked {
  NodeId importer = 0;
  Edge edge;
  Obstacle obstacle;
};

/// An edge as the loader meets it, once the files are where `decisions` put them.
Load load_of(const Graph& graph, const std::vector<Decision>& decisions, NodeId importer,
             const Edge& edge);
/// In Python's process.
std::vector<Blocked> find_blocked(const Graph& graph, const std::vector<Decision>& decisions,
                                  const LoaderModel& loader);

}  // namespace wheelrepair
