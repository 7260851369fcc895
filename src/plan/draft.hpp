// A plan in the making, and the steps of `decide` that have files of their own.
#pragma once

#include "plan/plan.hpp"

namespace wheelrepair {

struct Draft {
  const Analysis& analysis;
  const PlanSettings& settings;
  const Workers& workers;
  Plan plan;
  std::string home;  ///< The folder of the output, as a member's prefix, that added DLLs go to.
  std::vector<Write> writes;
  std::set<std::size_t> dropped;              ///< Members of the input that the output lacks.
  std::map<NodeId, std::string> unpatchable;  ///< With the patcher's reason.

  /// Unset if the binary's bytes may be changed.
  [[nodiscard]] std::optional<Hindrance> why_not_editable(NodeId id) const;
};

/// The members of a member's name and size. A repair that copies a DLL turns one node into several,
/// and the next repair must decide for all of them what this one did.
std::vector<NodeId> copies_of(const Analysis& analysis, NodeId id);
/// Whether its licence allows neither an edit nor another name.
bool is_vendor_file(const Catalog& catalog, const Node& node);
/// The binaries whose imports must all keep their names, reached or not. Each reason is a sentence
/// about such an import: "a.dll needs it and is signed".
std::map<NodeId, Hindrance> find_fixed_importers(const Draft& draft);
/// Those, and all that exchange C++ streams with one of them.
std::map<NodeId, Hindrance> find_plain_runtime_users(const Draft& draft,
                                                     std::map<NodeId, Hindrance> fixed);
/// Renames what is safe to rename, records why the rest is not, and edits the importers.
void mangle(Draft& draft);
/// The snippets and copies that make the DLLs loadable in Python.
void plan_loader(Draft& draft);
/// Puts the snippet into a Python file, whose text is `source`.
void write_snippet(Draft& draft, const std::string& member, const std::string& source,
                   const python::Loader& loader);
/// Gives each analysed program its DLLs beside it.
void plan_programs(Draft& draft);
/// For a wheel that gains DLLs: a CycloneDX SBOM (PEP 770), and their licence texts.
void plan_provenance(Draft& draft);
/// Puts the writes and the input's members in order, with RECORD last.
void plan_output(Draft& draft, const Strings& requirements);
/// Adds a wheel's RECORD, of all its items so far.
void plan_record(const Inventory& inventory, std::string_view dist_info, Output& output);
/// METADATA with its new version, pins, `requirements` and licence files.
void plan_metadata(Draft& draft, const Strings& requirements);
/// The `--exclude`s that the output remembers.
void plan_needs(Draft& draft);
/// The new version, in the Python files that repeat it.
void plan_stated_versions(Draft& draft);
/// Writes a Python file, and sees to it that no stale bytecode hides the change.
void write_python(Draft& draft, const std::string& member, std::string source);

}  // namespace wheelrepair
