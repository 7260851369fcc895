// The steps of a repair. Each takes a project of the Site and gives a new one, or the same if it
// has nothing to do. None writes anything. api/plan.cpp calls them, in this order.
#pragma once

#include "check/cpp_runtime.hpp"
#include "plan/versions.hpp"
#include "resolve/search.hpp"

namespace wheelrepair {

struct PlanSettings {
  Preferences preferences;
  Strings drop;
  bool slim = false;
  Strings requirements;
  Strings sibling_extensions;  ///< Of the files that come with each added DLL.
  std::optional<bool> mangle;  ///< Unset for the layout's default.
  Strings no_mangle;
  Strings mangle_existing;
  bool keep_signed = false;
  bool spare_existing_dlls = false;
  Strings namespace_pkg;
  bool custom_patch = false;
  VersionSettings versions;
  std::string source_date;  ///< SOURCE_DATE_EPOCH.

  [[nodiscard]] bool mangles(const Layout& layout) const {
    return mangle.value_or(!layout.own_folder);
  }
};

/// What the steps have to tell the user, which their result does not show. Binaries go by label.
struct Notes {
  Diagnostics warnings;
  Diagnostics remarks;  ///< On the writing, for a repair that gets that far.
  bool mangles = false;
  std::vector<MemberPtr> dropped;                   ///< By `--drop`, `--slim` and `--require`.
  std::map<std::string, std::string> kept_because;  ///< For a DLL that might have been renamed.
  Hindrances denied_own_runtime;                    ///< Importers that were to get one.
  std::map<std::string, std::uint64_t> oversized_programs;  ///< With what their copies would add.
  std::map<std::string, Path> licenses;  ///< The texts that it gains, by path below .dist-info.
  std::set<std::string> unlicensed;
};

/// Throws Error if the file cannot be patched.
using Patcher = std::function<pe::Patch(const BinaryFile&, const pe::Edits&)>;
pe::Patch plan_and_reread_patch(const BinaryFile& file, const pe::Edits& edits);

/// What every step works with.
struct Planner {
  const Site& site;
  const PlanSettings& settings;
  BuildMachine& machine;
  unsigned jobs = 0;
  Patcher patcher = plan_and_reread_patch;
  Notes notes;

  [[nodiscard]] Search search(const ProjectPtr& project) const {
    return wheelrepair::search(site, project, machine, settings.preferences, jobs);
  }
};

/// If the build has changed a DLL that a folder's earlier repair added, takes all of those out.
ProjectPtr unbundle_if_stale(Planner& planner, const ProjectPtr& project);
/// Adds the requirements of `--require`, each with a bound.
ProjectPtr require(Planner& planner, const ProjectPtr& project);
/// Takes out what `--drop`, `--slim` and `--require` name, so that nothing is bundled for it.
ProjectPtr trim(Planner& planner, const ProjectPtr& project);
/// Puts this machine's copy in the place of a C++ runtime that is too old, for the wheel or for its
/// neighbours. A folder's parts are replaced together, or not at all.
ProjectPtr renew_runtimes(Planner& planner, const ProjectPtr& project);
/// Adds what the search found, with all that goes along.
ProjectPtr bundle(Planner& planner, const Search& search);
/// Renames what is safe to rename, and edits the importers.
ProjectPtr mangle(Planner& planner, const ProjectPtr& project);
/// Where another project has one of their names at the top of the site, moves the new DLLs to
/// `.libs`.
ProjectPtr avoid_taken_names(const ProjectPtr& project);
/// Takes out of a folder what its earlier repair added, and nothing needs any more.
ProjectPtr drop_leftovers(Planner& planner, const ProjectPtr& project);
/// A DLL that no snippet will reach gets a copy among the added ones.
ProjectPtr copy_home(Planner& planner, const ProjectPtr& project);
ProjectPtr clear_load_flags(Planner& planner, const ProjectPtr& project);
/// The snippets and copies that make the DLLs loadable in Python.
ProjectPtr add_loaders(Planner& planner, const ProjectPtr& project);
/// Gives each analysed program its DLLs beside it.
ProjectPtr serve_programs(Planner& planner, const ProjectPtr& project);
/// Gives it its new version, and has its pins follow those of the other targets.
ProjectPtr relabel(Planner& planner, const ProjectPtr& project);

struct Finished {
  ProjectPtr project;
  bool is_changed = false;  ///< Else the input needs no repair.
};

/// Makes it what `scan` would read from the output, but for the hashes.
Finished finish(Planner& planner, const Project& input, const ProjectPtr& project);

/// New ones first: until the others follow, they change nothing in a folder that worked.
std::vector<const Member*> changed_members(const Project& input, const Project& project);
/// Adds the manifest, the SBOM and RECORD. They are true once every member has its hash.
ProjectPtr describe(const Project& input, const ProjectPtr& project);

/// What only the whole graph shows about `--drop` and `--require`.
Diagnostics check_trimming(const Planner& planner, const Graph& searched);

/// The most that a program's own copies of its DLLs may add to the wheel.
constexpr std::uint64_t kMostBytesForProgram = 50'000'000;

}  // namespace wheelrepair
