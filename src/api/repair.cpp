#include "api/repair.hpp"

#include "api/destinations.hpp"
#include "api/observe.hpp"
#include "apply/folder_output.hpp"
#include "apply/publish.hpp"
#include "base/codes.hpp"
#include "base/error.hpp"

namespace wheelrepair {
namespace {

/// Throws Error for what is refused at sight. Writes nothing.
void validate_target(const Path& target, const Settings& settings) {
  if (!is_folder(target)) {
    output_folder(target, settings);
    open_project(target);
    return;
  }
  settings.require_fit_for_folder();
  if (settings.wheel_dir) {
    throw Error("`-w` names a folder for wheels, and this folder would be repaired in place",
                "leave out `-w`, or repair the wheel");
  }
  if (format_1_staging_folders(target).empty()) InstalledProject::find(target);
}

Savings savings_of(const Repair& repair) {
  Savings savings;
  for (const MemberPtr& member : repair.notes.dropped) {
    savings.dropped.push_back(member->path);
    savings.packed_bytes += member->packed_size;
  }
  for (const Node& node : repair.judged().graph.reached()) {
    if (node.is(Supplier::project) && !node.dependency->is_companion &&
        (node.needs_snippet || node.dependency->is_required))
      savings.left[node.dependency->name].push_back(node.name);
  }
  return savings;
}

void describe_result(const Repair& repair, Repaired& repaired) {
  append(repaired.findings, repair.notes.remarks);
  repaired.needs = repair.judged().needs;
  repaired.savings = savings_of(repair);
  repaired.licenses = repair.notes.licenses;
  repaired.result.changed |= repair.is_changed;
  const Graph& graph = repair.shown_graph();
  for (const NodeId id : graph.supplied_by(Supplier::machine)) {
    const Node& node = graph.nodes[id];
    const BinaryFile& file = *node.file();
    repaired.result.added.push_back(
        {file.name, repair.output_of(node)->path, file.on_disk()->path, file.size, file.version()});
  }
}

void warn_if_too_large(const Path& wheel, std::uint64_t size, Diagnostics& findings) {
  constexpr std::uint64_t kGitHubLimit = std::uint64_t{2} << 30;
  if (size < kGitHubLimit) return;
  findings.push_back(
      {codes::too_large, file_name(wheel),
       fmt::format("{} is {}; a GitHub release takes only files below 2 GiB", file_name(wheel),
                   format_size(size)),
       "pass `--max-size 2GiB`; `wheelrepair show --size` says what could be left out"});
}

class Driver {
 public:
  Driver(const std::vector<Path>& targets, const Settings& settings, std::vector<Repaired>& results)
      : settings_(settings), repairs_(targets, settings, true), results_(results) {}

  /// Unset if any target stops them all.
  std::optional<PendingOutputs> run() {
    if (!for_each_repair(&Driver::accept) || !for_each_repair(&Driver::write) ||
        !for_each_repair(&Driver::finish) ||
        (settings_.observe && !for_each_repair(&Driver::prove_outputs)))
      return std::nullopt;
    return std::move(pending_);
  }

 private:
  bool for_each_repair(void (Driver::*step)(const Repair&, Repaired&)) {
    bool succeeded = true;
    for (std::size_t i = 0; i < results_.size(); ++i) {
      Repair& repair = repairs_.all()[i];
      Repaired& repaired = results_[i];
      if (succeeded || step == &Driver::accept)
        repair.attempt([&] { (this->*step)(repair, repaired); });
      repaired.error = repair.error;
      repaired.is_refused =
          !settings_.force && count_severity(repaired.findings, Severity::error) > 0;
      succeeded &= !repaired.error && !repaired.is_refused;
    }
    return succeeded;
  }

  [[nodiscard]] Path path_of(const Repair& repair, const Project& output) const {
    const Path main = output_path(repair.path, repair.outputs.back()->wheel_name, settings_);
    return &output == repair.outputs.back().get() ? main
                                                  : main.parent_path() / to_path(output.wheel_name);
  }

  void accept(const Repair& repair, Repaired& repaired) {
    if (repair.project->wheel) {
      require_harmless(repair.path, path_of(repair, *repair.outputs.back()), repair.is_changed,
                       settings_);
    }
    append(repaired.findings, repair.findings());
    repaired.observed = repair.observed;
  }

  void write(const Repair& repair, Repaired& repaired) {
    if (repair.project->installed) {
      write_folder(repair);
      repaired.result.output = repair.project->path;
    } else {
      for (const ProjectPtr& output : repair.outputs) {
        const Path path = path_of(repair, *output);
        write_wheel(repair, output, path);
        if (output != repair.outputs.back()) repaired.result.companions.push_back(path);
        repaired.result.output = path;
      }
    }
  }

  void finish(const Repair& repair, Repaired& repaired) {
    if (repair.project->wheel) {
      for (const ProjectPtr& output : repair.outputs)
        finish_wheel(repair, *output, repaired.findings);
    }
    describe_result(repair, repaired);
  }

  void write_folder(const Repair& repair) {
    const Project& input = *repair.project;
    const Path staging = input.installed->staging_folder();
    // Two targets may be folders of one project.
    const Path key = input.installed->site.folder() / to_path(input.name);
    if (!repair.is_changed || pending_.folders.contains(key)) return;
    Transaction& transaction = *(pending_.folders[key] = std::make_unique<Transaction>(staging));
    const ProjectPtr sealed = repairs_.seal(input, repair.outputs.back(), staging);
    stage_folder(input, *sealed, changed_members(input, *sealed), settings_.workers, transaction);
  }

  void write_wheel(const Repair& repair, const ProjectPtr& output, const Path& path) {
    const Project& input = *repair.project;
    const bool is_main = output == repair.outputs.back();
    const bool replaces_input = is_same_file(repair.path, path);
    if (settings_.in_place && !replaces_input && is_main)
      pending_.superseded.push_back(repair.path);
    // The builds for several Pythons share their companions.
    if (pending_.wheels.contains(path) || (replaces_input && !repair.is_changed)) return;
    std::unique_ptr<PendingFile> wheel;
    if (repair.is_changed) {
      const ProjectPtr sealed = repairs_.seal(input, output, absolute_path(path).parent_path());
      wheel = std::make_unique<PendingFile>(path);
      const bool more_follow = !is_main || &repair != &repairs_.all().back();
      being_written_[path] = repairs_.packer().write(sealed, *wheel, more_follow);
    } else {
      wheel = copy_wheel(input, path);
    }
    if (replaces_input) copy_permissions(repair.path, wheel->file().path());
    pending_.wheels.emplace(path, std::move(wheel));
    pending_.order.push_back(path);
  }

  void finish_wheel(const Repair& repair, const Project& output, Diagnostics& findings) {
    const Path path = path_of(repair, output);
    if (being_written_[path].valid()) being_written_[path].get();
    const std::uint64_t size = file_info(written(repair, output)).value_or(FileInfo()).size;
    if (settings_.max_size > 0 && size >= settings_.max_size && repair.search)
      fail("{} came out larger than planned, and over `--max-size`", file_name(path));
    warn_if_too_large(path, size, findings);
  }

  /// The file that holds an output until it is committed.
  [[nodiscard]] Path written(const Repair& repair, const Project& output) const {
    const auto wheel = pending_.wheels.find(path_of(repair, output));
    return wheel != pending_.wheels.end() ? wheel->second->file().path() : repair.path;
  }

  /// With the outputs of the targets that it requires.
  void prove_outputs(const Repair& repair, Repaired& repaired) {
    if (!repair.search) return;
    std::vector<WrittenWheel> wheels;
    const auto add = [&](const Repair& one) {
      for (const ProjectPtr& output : one.outputs)
        wheels.push_back({written(one, *output), output->wheel_name});
    };
    add(repair);
    const std::vector<ProjectPtr> required =
        required_targets(repairs_.site(), *repair.outputs.back());
    for (const Repair& other : repairs_.all()) {
      if (has(required, other.outputs.back())) add(other);
    }
    prove(wheels, settings_, repaired.findings);
  }

  const Settings& settings_;
  Repairs repairs_;
  std::vector<Repaired>& results_;
  PendingOutputs pending_;
  std::map<Path, std::shared_future<void>> being_written_;
};

/// Clears away what killed runs have left.
void tidy_up(Repaired& repaired, const Settings& settings, std::set<Path>& tidied) {
  if (is_folder(repaired.target)) {
    repaired.result.changed = recover_project(repaired.target, repaired.findings);
  } else if (const Path folder = output_folder(repaired.target, settings);
             tidied.insert(folder).second) {
    remove_abandoned_files(folder);
  }
}

}  // namespace

std::vector<Repaired> repair_targets(const std::vector<Path>& targets, const Settings& settings) {
  std::vector<Repaired> results;
  results.reserve(targets.size());
  for (const Path& target : targets) results.push_back({target});
  const auto fails_at_sight = [&](const std::function<void(Repaired&)>& work) {
    for (Repaired& repaired : results) {
      Target target{repaired.target};
      target.attempt([&] { work(repaired); });
      if (!target.error) continue;
      results = {Repaired{target.path, target.error}};
      return true;
    }
    return false;
  };
  std::set<Path> tidied;
  if (fails_at_sight([&](const Repaired& one) { validate_target(one.target, settings); }))
    return results;
  require_distinct_outputs(targets, settings);
  if (fails_at_sight([&](Repaired& one) { tidy_up(one, settings, tidied); })) return results;

  // Windows does not replace an open file, so the inputs are closed before anything appears.
  std::optional<PendingOutputs> pending = Driver(targets, settings, results).run();
  try {
    if (pending) pending->commit();
  } catch (const Error& error) {
    results.front().error = error;
    pending.reset();
  }
  for (Repaired& repaired : results) {
    if (!pending) repaired.result = {};
    sort_by_severity(repaired.findings);
  }
  return results;
}

}  // namespace wheelrepair
