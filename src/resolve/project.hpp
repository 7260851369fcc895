// Another distribution that holds DLLs for the wheel: an extension's torch, a companion wheel,
// NVIDIA's cuBLAS, or any other that the wheel requires. "Another project has this DLL" is decided
// only here.
#pragma once

#include "base/names.hpp"
#include "locate/locations.hpp"
#include "python/actions.hpp"
#include "wheel/binary_file.hpp"

namespace wheelrepair {

struct Subject;

/// What can be read from a project's wheel, or from an installed copy.
struct ProjectFiles {
  std::string source;  ///< Its wheel or folder.
  std::string version;
  bool is_certain = false;    ///< Else it is only what this environment happens to hold.
  bool loads_itself = false;  ///< Importing it loads all of `dlls`.
  Releases built_with;
  /// Their labels are paths below site-packages or, like "Library/bin/x.dll", below the
  /// environment.
  std::map<DllName, BinaryFile> dlls;
  std::set<MemberPath> paths;  ///< Of those, and of any second copies.
  /// Its top-level packages, each with what importing it does about DLLs.
  std::map<std::string, std::vector<python::Action>> packages;
  Strings required;  ///< The projects that pip installs with it.
};

struct Project {
  /// DLLs that the wheel leaves to the project, whether or not that is at hand.
  struct Claim {
    /// The strongest reason comes first.
    enum class Reason : std::uint8_t {
      snippet,   ///< The wheel's snippet loads them from there.
      catalog,   ///< They are the project's by name, and it or the wheel's own code loads them.
      required,  ///< `--require` says so, and the repair is to write that snippet.
    };

    Reason reason = Reason::snippet;
    Strings patterns;
    Strings folders;  ///< One for each place that a release has them in. None for `catalog`.
  };

  std::string name;  ///< Canonical.
  bool is_companion = false;
  bool is_extended = false;  ///< The catalog knows the DLLs that it offers to extensions.
  std::vector<Claim> claims;
  std::shared_ptr<const ProjectFiles> files;  ///< Null unless it is at hand.

  VersionRange versions;  ///< What the wheel's requirements allow.
  /// The catalog's within those, the oldest first.
  std::vector<const KnownRelease*> releases;

  /// The one of those that pip would take. May be null.
  [[nodiscard]] const KnownRelease* newest_release() const;
  /// Null unless it is at hand, and has the DLL.
  [[nodiscard]] const BinaryFile* find(const DllName& dll) const;
  [[nodiscard]] bool loads_itself() const { return files && files->loads_itself; }
};

/// A DLL that is left to another project.
struct Loan {
  const Project* project = nullptr;
  std::optional<std::string> path;   ///< As in `Borrowed`. Unset if no snippet has to reach it.
  const BinaryFile* file = nullptr;  ///< If it is at hand.
  bool is_followed = false;          ///< Whether what it needs is this wheel's concern.
  bool is_offer = false;             ///< Nothing claims it; the project just has it.

  [[nodiscard]] Strings places() const { return split(path.value_or(""), "|"); }
  /// Sets `path`.
  void place(const Strings& folders, std::string_view name);
  [[nodiscard]] Strings folders() const;
};

/// Finds a project among the targets or, if `in_environment`, also among what is installed.
using FindProject = std::function<std::shared_ptr<const ProjectFiles>(const std::string& name,
                                                                      bool in_environment)>;

class Projects {
 public:
  Projects() = default;
  /// Those that the wheel requires, extends or borrows from, and those that `requirements` bring.
  Projects(const Subject& subject, const Strings& requirements, const SearchSettings& search,
           const FindProject& find);
  Projects(const Projects&) = delete;  // Loans point into it.
  Projects& operator=(Projects&&) = default;

  [[nodiscard]] auto begin() const { return projects_.begin(); }
  [[nodiscard]] auto end() const { return projects_.end(); }
  [[nodiscard]] const Project* find(std::string_view name) const;

  /// As the wheel stands.
  [[nodiscard]] std::optional<Loan> loan_of(std::string_view dll) const;
  /// By `--require`.
  [[nodiscard]] std::optional<Loan> new_loan_of(std::string_view dll) const;
  /// From each project at hand that has the DLL, although nothing claims it.
  [[nodiscard]] std::vector<Loan> offers_of(std::string_view dll) const;

 private:
  Project& add(const std::string& name);
  void add_claims_of_snippets(const Subject& subject);
  void add_claims_of_catalog(const Subject& subject);
  void add_requirement(const Subject& subject, const std::string& required, const Strings& all,
                       const SearchSettings& search, const FindProject& find);
  [[nodiscard]] std::optional<Loan> claimed(std::string_view dll,
                                            Project::Claim::Reason reason) const;

  std::deque<Project> projects_;
};

/// What the wheel's own requirements and `requirements` together allow of a project.
VersionRange allowed_versions(const Subject& subject, const Strings& requirements,
                              std::string_view name);

/// A copy in the active environment or above an `--add-path` folder, by its RECORD. May be null.
std::shared_ptr<const ProjectFiles> read_installed_project(const std::string& name,
                                                           const SearchSettings& search);

}  // namespace wheelrepair
