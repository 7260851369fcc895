// Plans the repair of every target, and judges them all as they will be installed. It writes
// nothing that lasts, so `show` stops here.
#pragma once

#include "api/check.hpp"
#include "apply/wheel_output.hpp"

namespace wheelrepair {

/// What is to become of one target. The judgement is of its main output, with what the steps had to
/// say.
struct Repair : Checked {
  std::optional<Search> search;
  ProjectPtr whole;                 ///< The output, before any split.
  std::vector<ProjectPtr> outputs;  ///< The main one is the last.
  bool is_changed = false;          ///< Else it needs no repair.
  bool is_completed = false;        ///< Signed and split, as far as that is asked for.
  Notes notes;
  std::vector<ObservedDll> observed;
  Diagnostics of_runs;  ///< What `--observe` found.

  [[nodiscard]] const Diagnostics& findings() const { return judged().findings; }
  /// With the names that the user knows: that of the search, if there was one.
  [[nodiscard]] const Graph& shown_graph() const { return search ? search->graph : judged().graph; }
  /// The file that a bundled node of the search has become. Null for any other node.
  [[nodiscard]] const BinaryFile* output_of(const Node& node) const;

  std::map<std::string, const BinaryFile*> by_label;  ///< For `output_of`.
};

class Repairs {
 public:
  /// With `will_write`, every member of a wheel is verified.
  Repairs(const std::vector<Path>& paths, const Settings& settings, bool will_write);
  Repairs(const Repairs&) = delete;
  Repairs& operator=(const Repairs&) = delete;
  ~Repairs();

  /// In the order of the paths.
  [[nodiscard]] std::vector<Repair>& all() { return repairs_; }
  [[nodiscard]] const Site& site() const { return site_; }
  [[nodiscard]] BuildMachine& machine() { return machine_; }
  [[nodiscard]] Packer& packer() { return packer_; }
  /// With every hash in place, in its members and in the files that list them.
  [[nodiscard]] ProjectPtr seal(const Project& input, const ProjectPtr& project,
                                const Path& scratch_folder);
  /// What the output would be with `--slim` too.
  [[nodiscard]] ProjectPtr plan_slim(const Repair& repair);

 private:
  [[nodiscard]] std::vector<Repair*> requirements_first();
  void plan_target(Repair& repair);
  /// Leaves the Site as it is.
  void plan(Repair& repair, const PlanSettings& options);
  [[nodiscard]] ProjectPtr starting_point(const Repair& repair);
  [[nodiscard]] bool may_go_on(const Repair& repair) const;
  void complete(Repair& repair);
  void sign(Repair& repair);
  void split_if_too_large(Repair& repair);
  void judge_target(Repair& repair) const;
  void judge_all();
  void put_in_site(Repair& repair, std::vector<ProjectPtr> outputs);
  [[nodiscard]] Path scratch_folder(const Repair& repair);

  const Settings& settings_;
  bool will_write_;
  std::unique_ptr<class TemporaryPrefix> scratch_;  ///< For the spool of a `show`.
  BuildMachine machine_;
  std::unique_ptr<class Signer> signer_;  ///< Null without `--sign`.
  Packer packer_;
  Site site_;
  std::vector<Repair> repairs_;
  std::map<Path, std::map<MemberPath, std::string>> gained_;  ///< By site, with the project.
};

/// As the options of a repair have it. `scanned` is a target.
ProjectPtr with_repair_premises(const Project& scanned, const Settings& settings);
BuildMachine make_build_machine(const Settings& settings, bool will_copy);

}  // namespace wheelrepair
