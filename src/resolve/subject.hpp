// A wheel, and all that it is resolved against.
#pragma once

#include "base/diagnostic.hpp"
#include "resolve/graph.hpp"
#include "resolve/layout.hpp"
#include "resolve/own_code.hpp"
#include "resolve/versions.hpp"

namespace wheelrepair {

/// A DLL that a run loaded, and reading did not find.
struct ObservedDll {
  std::string name;
  std::string loaded_by;  ///< The name of the binary that most likely opened it; may be empty.
};

/// What the user adds to the closure, and takes out of it.
struct ClosureSettings {
  Strings include;
  Strings exclude;
  Strings sibling_extensions;  ///< Of the files that come with each added DLL.
  bool analyze_existing = false;
  bool analyze_existing_exes = false;
  std::vector<ObservedDll> observed;  ///< Bundled as if included.
  std::vector<Version> cards;         ///< Of two copies of a library, one that serves these wins.
  /// The wheel's DLLs are to stay as they are, or it is for a Windows that new runtimes refuse.
  bool accepts_old_runtime = false;
};

/// What the user takes out of the wheel.
struct TrimSettings {
  Strings drop;
  bool slim = false;
  Strings requirements;
};

/// What came of that.
struct Trimmed {
  std::map<DllName, std::string> binaries;  ///< The members.
  Strings unused_patterns;
  Diagnostics findings;
};

/// Of a member that gives way to a newer copy.
struct Replaced {
  const SearchFolder* folder = nullptr;
  std::string old_version;
};

struct Subject {
  std::shared_ptr<const Catalog> catalog;
  ClosureSettings closure;
  Inventory inventory;
  Layout layout;
  python::OwnCode own_code;
  LoaderModel loader;  ///< With the wheel's own code, and the snippets that it has now.
  Locations locations;
  Releases built_with;
  std::map<const Family*, std::string> compiled_with;  ///< From read_build_settings.
  Projects projects;
  SetVersions versions;
  TrimSettings trim;
  Trimmed trimmed;
  std::map<std::size_t, Replaced> replaced;  ///< By member.

  /// Sets `loader` from the snippets and `own_code`, and from what importing `projects` does.
  void model_loader();
  /// Sets `built_with`: from the file in which the wheel states it, else from the project that it
  /// extends, else from the DLL names that it holds or imports.
  void find_releases();

  [[nodiscard]] const Family* family_of(std::string_view dll) const {
    return catalog->family_of(dll, inventory.arch);
  }
  /// Empty unless the wheel states it.
  [[nodiscard]] std::string compiled_version(const Family* family) const {
    return compiled_with.contains(family) ? compiled_with.at(family) : "";
  }
  /// The original names of the DLLs that earlier repairs added, or moved to a companion wheel.
  [[nodiscard]] std::set<DllName> added_earlier() const;
  /// Unset if the DLL has to be in the wheel.
  [[nodiscard]] std::optional<Supplier> supplier_of(std::string_view dll) const;
  [[nodiscard]] bool is_dead_weight(std::string_view member) const {
    return matches_any(catalog->dead_weight, installed_path(member));
  }
};

/// Whether an `--exclude` pattern matches something that the wheel lacks, and links, opens or
/// names.
bool leaves_to_machine(const Graph& graph, const std::string& pattern);

}  // namespace wheelrepair
