// What a wheel or a package folder holds.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/progress.hpp"
#include "python/snippet.hpp"
#include "wheel/binary_file.hpp"
#include "wheel/folder_container.hpp"
#include "wheel/requirements.hpp"

namespace wheelrepair {

// A companion wheel holds DLLs that `--max-size` split off another. See docs/size.md.
constexpr std::string_view kCompanionGenerator = "wheelrepair (companion)";
constexpr std::string_view kCompanionInfix = "-dlls-";
constexpr std::string_view kCompanionVersion = "1+sha";

// In .dist-info: what a repair was told of the target machine. Its format is a promise.
constexpr std::string_view kNeedsFile = "WHEELREPAIR";
constexpr std::string_view kExcludedField = "Excluded-DLL";

struct Member {
  std::string name;
  std::uint64_t size = 0;
  std::string sha256;  ///< Only if the scan verified.
};

/// Where a member is installed, relative to site-packages; unset for scripts, headers and data.
std::optional<std::string_view> site_path(std::string_view member_name);
/// The above, or else the member's own path.
inline std::string_view installed_path(std::string_view member_name) {
  return site_path(member_name).value_or(member_name);
}
/// The folder of that.
std::string_view site_folder(std::string_view member_name);

struct Inventory {
  Path path;
  std::shared_ptr<const Container> container;
  const WheelContainer* wheel = nullptr;            ///< Null for a folder.
  std::shared_ptr<const InstalledProject> project;  ///< Null for a wheel.
  std::vector<Tree::Gap> gaps;                      ///< What could not be listed in a folder.
  std::vector<Member> members;

  std::string distribution;
  std::string version;
  std::string dist_info;  ///< Empty for a folder that pip did not install.
  Tags tags;
  Installers installers;
  std::vector<Requirement> requirements;  ///< Those that hold on some machine, or with some extra.
  bool is_companion = false;  ///< It holds only DLLs that `--max-size` split off another wheel.
  Arch arch = Arch::x64;
  std::map<std::string, bool> required_projects;  ///< And whether pip installs each on Windows.
  std::map<std::string, std::string> companions;  ///< Those that it requires, with their versions.

  Strings excluded;  ///< The `--exclude` patterns of earlier repairs.

  std::map<std::size_t, BinaryFile> binaries;               ///< By member.
  std::map<std::size_t, python::SourceFacts> python_files;  ///< Those with anything of note.
  /// Those that are not in .dist-info, sorted by name and then by path.
  std::vector<const BinaryFile*> site_binaries;
  /// Every member by its name in lower case, sorted.
  std::vector<std::pair<std::string, std::size_t>> by_name;

  /// Those that `drop` took out. They keep their places in `members`, and are in nothing else.
  std::set<std::size_t> dropped;

  [[nodiscard]] Version oldest_python() const {
    return std::max(tags.oldest_python(), installers.oldest_python().value_or(Version()));
  }
  /// The versions that all of its requirements on a project allow, on every machine.
  [[nodiscard]] VersionRange required_versions(std::string_view name) const;
  void drop(const std::set<std::size_t>& unwanted);
  /// Ignores letter case.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  /// Of `site_binaries`.
  [[nodiscard]] std::span<const BinaryFile* const> binaries_named(std::string_view name) const;
  /// Whether one of those imports a DLL that matches, or forwards to it.
  [[nodiscard]] bool links_any(const Strings& patterns) const;
  [[nodiscard]] std::optional<std::size_t> find_in_dist_info(std::string_view name) const;
  [[nodiscard]] std::string read_text(std::size_t member) const;
  /// Empty if there is no such file.
  [[nodiscard]] std::string read_in_dist_info(std::string_view name) const;
  [[nodiscard]] std::unique_ptr<Source> open(const BinaryFile& file) const;
  /// In a folder, another project whose file this is or would be.
  [[nodiscard]] std::optional<std::string> other_owner(std::string_view name) const {
    return project ? project->other_owner(installed_path(name)) : std::nullopt;
  }
  /// With no such code, the wheel only holds DLLs for another project, which opens them in its way.
  [[nodiscard]] bool has_python_for_dlls() const {
    return std::ranges::any_of(python_files,
                               [](const auto& file) { return file.second.loads_dlls_itself; });
  }
  /// Whether writing this member would replace what the target cannot call its own.
  [[nodiscard]] bool is_taken(std::string_view name) const;
  /// Throws Error if it would.
  void require_own(std::string_view name) const;
};

/// Lists the members and reads the metadata. Throws Error if this is no sound wheel.
/// `project` is that of a folder, if it has been found already.
Inventory open_inventory(const Path& path, std::shared_ptr<const InstalledProject> project = {});

/// A wheel that lies in `file`, and goes by the name of `path`.
Inventory open_wheel(const Path& file, const Path& path);

struct ScanDepth {
  bool verify = false;      ///< Read every member to its end, check its CRC and hash it.
  bool signatures = false;  ///< With `verify`: also hash what signatures cover.
  bool mentions = false;    ///< Look for DLL names in binaries' data.
  bool all_python = false;  ///< Else only the `__init__.py` of top-level packages.
  Strings local_folders;    ///< Look for paths in these too.
};

/// Reads the members, each in one pass, on all threads.
void scan(Inventory& inventory, const ScanDepth& depth, const Workers& workers);

}  // namespace wheelrepair
