// The public Options, checked, and parted into what each stage needs.
#pragma once

#include "check/needs.hpp"
#include "plan/plan.hpp"
#include "run/trial.hpp"

namespace wheelrepair {

/// A folder cannot take these.
constexpr std::array<std::string_view, 7> kOptionsOfWheels = {
    "--observe", "--drop", "--slim", "--require", "--max-size", "--local-version", "--set-version"};

struct Settings {
  /// Throws UsageError for options that are malformed or contradict each other.
  Settings(const Options& options, std::shared_ptr<const Catalog> its_catalog);

  std::shared_ptr<const Catalog> catalog;
  Workers workers;
  std::string lib_dir;
  std::string lib_sdir;
  SearchSettings search;
  Manifest premises;  ///< What the options say of the targets' DLLs.
  /// Those of `--require`, and those that they bring. Each is someone else's release, and stays as
  /// it is.
  std::set<std::string> required_projects;
  PlanSettings plan;
  MachineSettings machine;
  TrialSettings trial;
  bool observe = false;
  Strings sign;  ///< The signing command. Empty for none.

  std::optional<Path> wheel_dir;  ///< Unset for the default.
  bool in_place;
  bool force;
  int compression_level;
  std::uint64_t max_size;  ///< 0 for none.

  /// The file name of a wheel's output.
  [[nodiscard]] std::string new_name(const Path& wheel) const;
  /// Throws UsageError if `--set-version` does not fit them. A file may name other projects too.
  void require_fit_for(const std::vector<Path>& targets, bool may_name_others = false) const;
  /// Throws Error if an option is given that only a wheel takes.
  void require_fit_for_folder() const;
};

}  // namespace wheelrepair
