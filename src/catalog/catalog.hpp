// What is known about DLLs, toolkits and GPUs: data/*.toml, embedded at build time.
// docs/catalog.md explains the fields.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "base/version.hpp"
#include "wheel/metadata.hpp"

namespace wheelrepair {

enum class Role : std::uint8_t { library, system, api_set, interpreter, driver, provided };
enum class Installation : std::uint8_t { any, folder, cuda_toolkit };
enum class Redistributable : std::uint8_t { yes, not_from_windows, never };

/// How much a DLL depends on a companion.
enum class Need : std::uint8_t { required, expected, optional };

struct Companion {
  std::string of;
  Need need = Need::required;
  Strings patterns;  ///< Every match is taken, and one is enough.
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
  bool same_cuda_major = false;
  bool follows_linker = false;
  Redistributable redistributable = Redistributable::yes;

  bool never_edit = false;
  std::string keep_name;
  std::string openmp;
  std::vector<Companion> companions;
  bool finds_companions = false;

  std::string license;
  Strings license_files;
  std::string hint;
};

struct LocationRule {
  std::string name;
  std::string flag;
  Strings roots;
  Strings default_roots;
  Strings folders;
  Strings only;
  bool is_cuda_toolkit = false;
  bool names_cuda_in_path = false;
};

/// A CUDA version, of which only the major number may be known.
struct Toolkit {
  unsigned major = 0;
  std::optional<unsigned> minor;

  static std::optional<Toolkit> find_in(std::string_view text);
  [[nodiscard]] bool agrees_with(const Toolkit& other) const;
  [[nodiscard]] std::string text() const;
};

struct InterpreterRule {
  Strings abis;
  Strings except;
  Strings dlls;
  Strings dlls_64_bit;
};

struct LastDriver {
  Version up_to;
  std::string name;
  Version cuda;
  Version ptx;
};

struct WindowsAdditions {
  std::string release;
  Strings dlls;
  Strings symbols;
};

struct Catalog {
  std::vector<Family> families;
  Family windows;
  std::set<std::string, std::less<>> windows_dlls;
  Strings never_edit_companies;
  Strings nonredistributable_folders;
  Strings own_dll_folders;
  std::vector<std::pair<std::string, std::string>> ignored_links;
  std::vector<InterpreterRule> interpreters;

  std::vector<LocationRule> locations;
  Strings cuda_version_names;
  Strings cuda_version_files;

  std::string cuda_versioned_prefix;
  std::vector<std::pair<Toolkit, Strings>> toolkit_names;
  std::map<std::string, std::vector<Version>> gpu_architectures;
  std::map<Version, std::string> gpu_cards;
  std::vector<LastDriver> last_drivers;

  std::map<std::string, Version> windows_releases;
  std::vector<WindowsAdditions> windows_additions;

  /// Null if unknown. Sees through mangling.
  [[nodiscard]] const Family* family_of(std::string_view dll) const;
  [[nodiscard]] bool is_ignored_link(std::string_view importer, std::string_view dll) const;
  [[nodiscard]] std::optional<Toolkit> toolkit_of(std::string_view dll) const;
  /// The C runtime DLLs that every interpreter with these tags brings.
  [[nodiscard]] Strings interpreter_runtime(const Tags& tags, Arch arch) const;
};

const Catalog& catalog();

/// `dll` without the hash that mangling added, if any.
std::string unmangled(std::string_view dll);

}  // namespace wheelrepair
