// One distribution as pip installs it: a wheel, a folder, or a wheel that a repair is going to
// write.
#pragma once

#include <map>
#include <set>

#include "catalog/catalog.hpp"
#include "loader/model.hpp"
#include "site/manifest.hpp"
#include "site/member_map.hpp"
#include "site/record_audit.hpp"
#include "wheel/folder_container.hpp"
#include "wheel/member.hpp"
#include "wheel/requirements.hpp"

namespace wheelrepair {

// A companion wheel holds DLLs that `--max-size` split off another. See docs/size.md.
constexpr std::string_view kCompanionGenerator = "wheelrepair (companion)";
constexpr std::string_view kCompanionInfix = "-dlls-";
constexpr std::string_view kCompanionVersion = "1+sha";

/// A DLL that a run loaded, and reading did not find.
struct ObservedDll {
  std::string name;
  std::string loaded_by;  ///< The name of the binary that most likely opened it; may be empty.
};

struct Project {
  enum class Standing : std::uint8_t {
    target,     ///< The command names it, and may change it.
    passed_on,  ///< The command names it, but it is a companion, or `--require` names it too.
    neighbour,  ///< It lies beside a target, or is installed.
  };

  Standing standing = Standing::target;
  Path path;                                          ///< What it was read from.
  std::shared_ptr<const WheelContainer> wheel;        ///< That, if it is a wheel.
  std::shared_ptr<const InstalledProject> installed;  ///< That, if it is a folder.
  std::vector<Tree::Gap> gaps;                        ///< What could not be listed in the folder.
  Strings lost_binaries;  ///< In an environment: those that RECORD lists, and that are gone.
  /// The files that other folders of this command gain in the same site, with their projects.
  std::map<MemberPath, std::string> gained_by_others;

  std::string name;          ///< Canonical.
  std::string distribution;  ///< As the wheel spells it.
  std::string version;
  std::string wheel_name;  ///< The file name that it has, or is going to have. Empty for a folder.
  std::string dist_info;   ///< Empty for a folder that pip did not install.
  Tags tags;
  Arch arch = Arch::x64;
  bool is_companion = false;
  std::optional<DosTime> date;  ///< For all members, in place of their own.

  Installers installers;
  std::vector<Requirement> requirements;  ///< Those that hold on some machine, or with some extra.
  std::map<std::string, bool> required_projects;  ///< And whether pip installs each on Windows.
  std::map<std::string, std::string> companions;  ///< Those that it requires, with their versions.

  MemberMap members;     ///< Change them with `put` and `remove`.
  BinaryFiles binaries;  ///< Those that are not in .dist-info, by name and then by path.

  Manifest manifest;
  // Only a repair knows these two, so they are gone from a project that is judged.
  std::vector<ObservedDll> observed;  ///< Bundled as if included.
  /// The build's copies of the DLLs that are left to a project which is not at hand. May be null.
  std::map<DllName, std::shared_ptr<const BinaryFile>> stand_ins;

  Layout layout;
  python::OwnCode code;
  Strings files_of_others;  ///< The binaries of the required projects, for which that may look.
  std::map<const Family*, std::string> compiled_with;  ///< From read_build_settings.
  RecordAudit record;                                  ///< Only if the members were verified.

  [[nodiscard]] bool is_wheel() const { return !wheel_name.empty(); }

  /// Null if there is none. These ignore letter case.
  [[nodiscard]] const Member* find(std::string_view member) const;
  [[nodiscard]] const Member* find_in_dist_info(std::string_view file) const;
  [[nodiscard]] std::vector<const Member*> starting_with(std::string_view prefix) const;
  [[nodiscard]] std::span<const BinaryFile* const> binaries_named(std::string_view dll) const;
  /// Empty if there is no such file.
  [[nodiscard]] std::string read_in_dist_info(std::string_view file) const;

  /// As a wheel has them: the input's order, then the new ones; .dist-info last, and RECORD at the
  /// end.
  [[nodiscard]] std::vector<const Member*> members_in_order() const;
  [[nodiscard]] BinaryFiles binaries_in_order() const;
  /// Those with anything of note.
  [[nodiscard]] std::vector<const Member*> python_files() const;

  /// Whether a binary imports a DLL that matches, or forwards to it.
  [[nodiscard]] bool links_any(const Strings& patterns) const;
  /// With no such code, the wheel only holds DLLs for another project, which opens them in its way.
  [[nodiscard]] bool has_python_for_dlls() const;
  /// What its snippets and its own code do.
  [[nodiscard]] LoaderModel loader() const;
  [[nodiscard]] Version oldest_python() const {
    return std::max(tags.oldest_python(), installers.oldest_python().value_or(Version()));
  }
  [[nodiscard]] bool always_requires(const std::string& project) const {
    return required_projects.contains(project) && required_projects.at(project);
  }
  /// The versions that all of its requirements on a project allow, on every machine.
  [[nodiscard]] VersionRange required_versions(std::string_view project) const;
  /// Empty unless it states one.
  [[nodiscard]] std::string compiled_version(const Family* family) const {
    return compiled_with.contains(family) ? compiled_with.at(family) : "";
  }

  /// In a folder, another project whose file this is or would be.
  [[nodiscard]] std::optional<std::string> other_owner(std::string_view member) const;
  /// Whether writing this member would replace what the project cannot call its own.
  [[nodiscard]] bool is_taken(std::string_view member) const;

  /// In the place of any member of that path, whose spelling and entry it takes.
  void put(std::shared_ptr<Member> member);
  /// Unless the member has that text already.
  void put_text(const std::string& member, std::string text);
  /// As it is.
  void insert(MemberPtr member);
  void remove(std::string_view member);
  /// Sets `version` and the requirements from METADATA.
  void read_metadata();
};

using ProjectPtr = std::shared_ptr<const Project>;

inline ProjectPtr share(Project project) {
  return std::make_shared<const Project>(std::move(project));
}

}  // namespace wheelrepair
