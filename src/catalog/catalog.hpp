// What is known about DLLs, toolkits and GPUs: data/*.toml, embedded at build time.
// data/README.md explains the fields.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "catalog/gpu_facts.hpp"
#include "catalog/run_facts.hpp"
#include "catalog/windows_facts.hpp"
#include "packaging/requirement.hpp"
#include "pe/fatbin.hpp"
#include "wheel/metadata.hpp"

namespace wheelrepair {

enum class Role : std::uint8_t { library, system, api_set, interpreter, driver, provided };
enum class Installation : std::uint8_t { any, folder, toolkit };
enum class Redistributable : std::uint8_t { yes, not_from_windows, never };

struct Toolkit;

/// A toolkit's version, of which only the major number may be known.
struct Release {
  const Toolkit* toolkit = nullptr;
  unsigned major = 0;
  std::optional<unsigned> minor;

  [[nodiscard]] bool agrees_with(const Release& other) const;
  [[nodiscard]] std::string text() const;
};

/// At most one for each toolkit.
using Releases = std::vector<Release>;
std::optional<Release> release_in(const Releases& releases, const Toolkit* toolkit);

/// Libraries that are released together, and whose releases share file names.
struct Toolkit {
  std::string id;
  std::string name;
  std::string flag;  ///< That of its location.
  std::string stated_in_file;
  std::string stated_in_variable;
  Strings version_files;
  Strings version_names;
  Strings root_names;
  Strings archive_names;
  std::string version_variable;
  std::string versioned_prefix;
  std::string runtime;
  std::vector<std::pair<Release, Strings>> releases;

  [[nodiscard]] std::string option() const { return flag.empty() ? "--add-path" : "--" + flag; }
  /// The first "X.Y" in `text`.
  [[nodiscard]] std::optional<Release> release_from(std::string_view text) const;
  /// What a DLL's name alone gives away.
  [[nodiscard]] std::optional<Release> release_of(std::string_view dll) const;
};

/// How much a DLL depends on a part that it opens.
enum class Need : std::uint8_t { required, expected, only_named, optional };

/// What a DLL opens or reads at run time: a `[[family.companions]]` of the catalog.
struct PartRule {
  std::string of;
  Need need = Need::required;
  Strings patterns;  ///< Every match is taken, and one is enough.
  enum class Kind : std::uint8_t { beside, anywhere, data_folder } kind = Kind::beside;
  std::string until;           ///< The version of `of` from which on it only has the name left.
  bool only_if_named = false;  ///< In the data of `of`, as only some of its releases have it.
};

struct Family {
  std::string name;
  Role role = Role::library;
  Strings dlls;
  bool may_be_bundled = false;
  std::string project;
  bool only_if_required = false;

  Installation installation = Installation::any;
  bool same_version = false;
  /// The one that it is part of or, with any other `installation`, whose major version it must fit.
  const Toolkit* toolkit = nullptr;
  bool follows_linker = false;
  Redistributable redistributable = Redistributable::yes;

  bool never_edit = false;
  std::string keep_name;
  std::string openmp;
  std::vector<PartRule> part_rules;
  bool looks_beside_itself = false;
  Strings searched_for;
  Strings chosen_by;

  bool gives_way_to_copies = false;
  Strings foreign_symbols;
  bool fixed_ordinals = false;
  Strings own_numbering;
  bool often_mentioned = false;
  Strings named_when_linked_in;
  Strings used_if_imported;
  Strings stable_symbols;
  std::optional<Version> breaks_older_since;
  std::string cpp_library;
  Strings cpp_parts;
  Strings stream_symbols;

  std::string build_setting;
  Strings build_setting_in;

  std::string license;
  Strings license_files;
  std::string hint;

  /// Intel's and LLVM's OpenMP detect each other under any name. Any other pair only wastes
  /// threads.
  [[nodiscard]] bool aborts_beside_its_kind() const { return openmp == "kmp"; }
  /// Whether the DLL, mangled or not, is this family's C++ library or one of its parts.
  [[nodiscard]] bool is_cpp_runtime(std::string_view dll) const;
  [[nodiscard]] bool is_in_toolkit() const { return installation == Installation::toolkit; }
};

struct LocationRule {
  std::string name;
  std::string flag;
  Strings roots;
  Strings default_roots;
  Strings last_roots;
  Strings folders;
  Strings only;
  const Toolkit* toolkit = nullptr;  ///< That the roots are installations of.
  bool before_flags = false;
  std::string if_absent;
  const Toolkit* named_in_path = nullptr;  ///< Whose major version the folders' paths give.
};

/// What a range of a project's versions holds on Windows.
struct KnownRelease {
  VersionRange versions;
  Strings dlls;  ///< Empty if no such version is published for Windows.
  std::string folder;
  pe::GpuCode gpu_code;
  std::optional<Version> toolkit;     ///< The toolkit's release that it came with.
  std::vector<Requirement> required;  ///< Its own bounds on other projects.
  Strings imports;                    ///< Besides the project's.
};

/// A Python file that repeats its project's version.
struct StatedVersion {
  std::string file;
  std::string variable;
};

/// A project on PyPI that holds DLLs.
struct KnownProject {
  std::string name;
  Strings dlls;
  std::string folder;
  Strings required;
  Strings imports;  ///< The DLLs that its own need, of those or of the C++ runtime.
  Strings loaded_in;
  std::string loaded_sign;
  std::string release;                 ///< The toolkit release that it is for, such as "CUDA 12".
  std::size_t shared_numbers = 0;      ///< How many numbers its version shares with its DLLs' own.
  std::vector<KnownRelease> releases;  ///< The oldest first.
};

struct InterpreterRule {
  Strings abis;
  Strings except;
  Strings dlls;
  Strings dlls_64_bit;
};

struct Catalog {
  std::vector<Family> families;
  Family windows_core{.name = "Windows", .role = Role::system};
  Family windows_other{
      .name = "Windows", .role = Role::system, .may_be_bundled = true, .gives_way_to_copies = true};
  Family windows_x86 = windows_other;
  std::map<std::string, const Family*, std::less<>> windows_dlls;
  Strings unconfirmed_windows_dlls;
  Strings guests_of_windows;  ///< Patterns of what installers are known to put into its folder.
  std::vector<KnownProject> projects;
  std::vector<StatedVersion> stated_versions;
  Strings dead_weight;
  Strings processor_variants;
  Strings never_edit_companies;
  Strings nonredistributable_folders;
  Strings own_dll_folders;
  std::vector<std::pair<std::string, std::string>> ignored_links;
  std::vector<InterpreterRule> interpreters;

  std::vector<LocationRule> locations;
  Strings package_dll_folders;
  std::deque<Toolkit> toolkits;

  const Toolkit* fatbin_toolkit = nullptr;
  GpuFacts gpus;
  RunFacts runs;

  WindowsFacts windows;

  /// Null if it is not known.
  [[nodiscard]] const KnownProject* project_named(std::string_view name) const {
    const auto found = std::ranges::find(projects, name, &KnownProject::name);
    return found != projects.end() ? &*found : nullptr;
  }
  /// Null if unknown. Sees through mangling.
  [[nodiscard]] const Family* family_of(std::string_view dll, Arch arch = Arch::x64) const;
  [[nodiscard]] bool is_ignored_link(std::string_view importer, std::string_view dll) const;
  /// The C runtime DLLs that every interpreter with these tags brings.
  /// `oldest` is the first Python that takes the wheel, which may be later than its tags say.
  [[nodiscard]] Strings interpreter_runtime(const Tags& tags, Arch arch, Version oldest = {}) const;
};

/// The built-in catalog, with the entries of `files` ahead of its own. Throws Error for a mistake.
std::shared_ptr<const Catalog> load_catalog(const std::vector<Path>& files = {});

/// `dll` without the hash that mangling added, if any.
std::string unmangled(std::string_view dll);

}  // namespace wheelrepair
