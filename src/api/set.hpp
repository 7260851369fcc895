// The targets of one command. A single wheel is a set of one.
#pragma once

#include "check/namesakes.hpp"

namespace wheelrepair {

struct Settings;

class Set {
 public:
  explicit Set(std::vector<Path> targets = {});

  /// Each comes after those that it requires.
  [[nodiscard]] std::vector<Path> requirements_first() const;

  /// A project for `wheel`: from the other targets, from beside it, or if `in_environment`, from
  /// the active environment. A target counts as it will be once repaired, if `repairs`. May be
  /// null.
  std::shared_ptr<const ProjectFiles> find_project(const Inventory& wheel, const std::string& name,
                                                   const Settings& settings, bool repairs,
                                                   bool in_environment);

  /// The projects that options apply to.
  [[nodiscard]] Strings own_projects(const Settings& settings) const;
  /// With those that a repair gives them, if `repairs`.
  [[nodiscard]] SetVersions versions_for(const Inventory& wheel, const Settings& settings,
                                         bool repairs) const;

  /// Throws UsageError if new versions would give two targets one file name.
  void require_distinct_versions(const Settings& settings) const;
  /// An input that `--in-place` has replaced by a file of another name. Later targets may still
  /// read it, so it stays until the command has succeeded.
  void record_replaced(const Path& input) { replaced_.push_back(input); }
  void remove_replaced() const;

  /// An option that matches something in any target is used, so only the last can report it.
  void settle_unused_options(const Analysis& analysis, Diagnostics& findings);
  /// DLLs of one name that differ between this target and one before it that installs with it.
  Diagnostics compare_with_earlier(const Analysis& analysis, unsigned jobs);

  void record_outputs(const Path& target, std::vector<Path> outputs) {
    outputs_[target] = std::move(outputs);
  }
  /// The wheels that `wheel` requires, as they were repaired in this command.
  [[nodiscard]] std::vector<Path> outputs_required_by(const Inventory& wheel) const;

 private:
  struct Target {
    Path path;
    std::string project;  ///< Empty if it cannot be told; that is reported in its turn.
    std::string version;
    Tags tags;
  };

  static Target identify(const Path& path);
  static VersionChange change_of(const Target& target, const Settings& settings);
  [[nodiscard]] std::optional<Path> find_companion(const Inventory& wheel,
                                                   const std::string& name) const;
  std::shared_ptr<const ProjectFiles> read(const Path& path, const Settings& settings, bool repairs,
                                           bool is_certain);

  std::vector<Target> targets_;
  /// By path, and by whether it is read as it will be once repaired.
  std::map<std::pair<Path, bool>, std::shared_ptr<const ProjectFiles>> projects_;
  std::vector<Path> being_read_;
  std::vector<Path> replaced_;
  bool met_cycle_ = false;
  std::size_t settled_ = 0;
  std::optional<Diagnostics> unused_;
  LoadedDlls loaded_;
  std::map<Path, std::vector<Path>> outputs_;
};

}  // namespace wheelrepair
