#include "api/commands.hpp"

#include "api/observe.hpp"
#include "api/outputs.hpp"
#include "api/set.hpp"
#include "apply/folder_output.hpp"
#include "apply/wheel_output.hpp"
#include "base/codes.hpp"
#include "base/error.hpp"
#include "plan/split.hpp"
#include "run/temporary_prefix.hpp"

namespace wheelrepair {
namespace {

Path output_path(const Path& wheel, const Settings& settings) {
  if (!settings.in_place)
    return settings.wheel_dir.value_or(Options().wheel_dir) / wheel.filename();
  const Path folder = absolute_path(wheel).parent_path();
  if (settings.wheel_dir && !is_same_file(*settings.wheel_dir, folder)) {
    throw Error("`--in-place` replaces the input, but `-w` names another folder",
                "leave one of them out");
  }
  // A link stays one.
  const Path real = real_path(wheel).value_or(wheel);
  return is_same_file(real.parent_path(), folder) && iequals(file_name(real), file_name(wheel))
             ? wheel
             : real;
}

Savings savings_of(const Analysis& analysis) {
  Savings savings;
  const Inventory& inventory = analysis.inventory;
  for (const std::size_t member : inventory.dropped) {
    savings.dropped.push_back(inventory.members[member].name);
    savings.packed_bytes += inventory.wheel->entry(member).compressed_size.value_or(0);
  }
  for (const Node& node : analysis.graph.reached()) {
    if (node.loan() != nullptr && node.loan()->path && !node.loan()->project->is_companion)
      savings.lent[node.loan()->project->name].push_back(node.name);
  }
  return savings;
}

void warn_if_too_large(const Path& wheel, Diagnostics& findings) {
  constexpr std::uint64_t kGitHubLimit = std::uint64_t{2} << 30;
  const std::uint64_t size = file_info(wheel).value_or(FileInfo()).size;
  if (size < kGitHubLimit) return;
  findings.push_back(
      {codes::too_large, file_name(wheel),
       fmt::format("{} is {}; a GitHub release takes only files below 2 GiB", file_name(wheel),
                   format_size(size)),
       "pass `--max-size 2GiB`; `wheelrepair show --size` says what could be left out"});
}

/// Takes over the plan's findings and DLLs. False if the findings stop the repair.
bool accept_plan(const Analysis& analysis, const Settings& settings, Repaired& repaired) {
  Assessment assessed = assess(analysis, settings);
  Diagnostics& findings = assessed.findings;
  // What is wrong within a wheel that is only passed on is for `check` to say.
  std::erase_if(findings, [&](const Diagnostic& f) {
    return analysis.is_left_alone && !f.code.is(codes::option_unused) &&
           !f.code.is(codes::unmet_requirement) && !f.code.is(codes::shadowed_dll);
  });
  append(repaired.findings, findings);
  if (count_severity(repaired.findings, Severity::error) > 0 && !settings.force) return false;
  append(repaired.findings, analysis.plan.remarks);
  repaired.needs = std::move(assessed.needs);
  repaired.savings = savings_of(analysis);
  repaired.licenses = analysis.plan.licenses;
  repaired.result.changed |= !analysis.plan.outputs.empty();
  for (const NodeId id : analysis.graph.added()) {
    const BinaryFile& file = *analysis.graph.nodes[id].file();
    repaired.result.added.push_back({file.name,
                                     relabelled_path(analysis, analysis.plan.decisions[id].member),
                                     file.on_disk().path, file.size, file.version()});
  }
  return true;
}

Repaired repair_folder(const Path& folder, const Settings& settings) {
  settings.require_fit_for_folder();
  const Recovery recovery = recover_project(folder);
  Repaired repaired{{.changed = recovery.changed}, recovery.findings};
  const auto analysis = analyse(folder, settings, Purpose::repair, recovery.project);
  if (settings.wheel_dir) {
    repaired.findings.push_back({codes::option_ignored, "--wheel-dir",
                                 "`-w` does not apply to a folder, which is repaired in place"});
  }
  if (!accept_plan(*analysis, settings, repaired)) return repaired;
  for (const Output& output : analysis->plan.outputs)
    write_folder(*analysis, output, settings.workers);
  repaired.result.output = analysis->inventory.path;
  return repaired;
}

/// Points each added DLL that has moved to where it is now.
void locate_in_companions(RepairResult& result) {
  std::map<std::string, std::string> moved;
  for (const Path& companion : result.companions) {
    result.changed = true;
    for (const Member& member : open_inventory(companion).members)
      moved.emplace(name_of(member.name), member.name);
  }
  for (AddedDll& dll : result.added) {
    if (const auto found = moved.find(std::string(name_of(dll.member))); found != moved.end())
      dll.member = found->second;
  }
}

/// `wheels` is empty if the input stays as it is. False if the outputs must not appear.
bool prove_outputs(const PendingWheels& wheels, const Path& input, const std::vector<Path>& beside,
                   const Settings& settings, Diagnostics& findings) {
  std::vector<WrittenWheel> written;
  for (const PendingWheel& wheel : wheels)
    written.push_back({wheel.file->file().path(), file_name(wheel.path)});
  if (written.empty()) written.push_back({input, file_name(input)});
  prove(written, beside, settings, findings);
  return count_severity(findings, Severity::error) == 0 || settings.force;
}

/// Nothing has appeared yet. Empty if the output is the input, and needs nothing.
PendingWheels write_wheels(const Analysis& analysis, const Path& path, const Settings& settings) {
  const Path& input = analysis.inventory.path;
  if (settings.max_size > 0 && !analysis.is_left_alone) {
    require_room_for_each_file(analysis, {settings.max_size, settings.compression_level},
                               settings.workers.jobs);
  }
  PendingWheels wheels = write_outputs(analysis, analysis.plan, path, settings);
  const Path whole = wheels.empty() ? input : wheels.back().file->file().path();
  const std::uint64_t size =
      wheels.empty() ? analysis.inventory.wheel->file().info.size : wheels.back().size();
  if (settings.max_size > 0 && size >= settings.max_size &&
      (!analysis.is_left_alone || analysis.inventory.is_companion))
    return write_split(whole, path, settings);
  if (wheels.empty() && !is_same_file(input, path))
    wheels.push_back({path, copy_wheel(analysis, path)});
  return wheels;
}

Repaired repair_wheel(const Path& wheel, const Settings& settings) {
  Path path = output_path(wheel, settings);
  remove_abandoned_files(path.parent_path());
  auto analysis = analyse(wheel, settings, Purpose::repair);
  if (analysis->versions.own.changes())
    path.replace_filename(to_path(relabelled_file_name(*analysis)));
  Repaired repaired;
  const std::vector<Path> beside = settings.set->outputs_required_by(analysis->inventory);
  const bool observes = settings.observe && !analysis->is_left_alone;
  if (observes) {
    // A run cannot say more than reading does while a DLL is known to be missing.
    const Diagnostics first =
        check_plan(*analysis, find_needs(*analysis, settings.machine), settings.machine);
    if (count_severity(first, Severity::error) > 0 && !settings.force) return {{}, first};
    Settings with_observed = settings;
    repaired.observed = with_observed.closure.observed =
        observe(*analysis, beside, settings, repaired.findings);
    if (!repaired.observed.empty()) analysis = analyse(wheel, with_observed, Purpose::repair);
  }
  const bool replaces_input = is_same_file(wheel, path);
  if (settings.in_place && !replaces_input && file_info(path)) {
    throw Error(to_text(path) + " would be replaced, and is not the input",
                "remove it, or choose another version");
  }
  const bool is_too_large =
      settings.max_size > 0 && analysis->inventory.wheel->file().info.size >= settings.max_size;
  if (replaces_input && (is_too_large || !analysis->plan.outputs.empty()) && !settings.in_place) {
    throw Error("the output would overwrite the input",
                "pass `--in-place` to replace it, or another folder with `-w DIR`");
  }
  if (!accept_plan(*analysis, settings, repaired)) return repaired;
  const PendingWheels wheels = write_wheels(*analysis, path, settings);
  analysis.reset();  // Windows does not replace an open file.
  if (observes && !prove_outputs(wheels, wheel, beside, settings, repaired.findings))
    return {{}, repaired.findings};
  if (replaces_input && !wheels.empty()) copy_permissions(wheel, wheels.back().file->file().path());
  commit(wheels);
  if (settings.in_place && !replaces_input && !wheels.empty()) settings.set->record_replaced(wheel);
  for (const PendingWheel& written : wheels) {
    if (written.path == path) continue;
    repaired.result.companions.push_back(written.path);
    warn_if_too_large(written.path, repaired.findings);
  }
  warn_if_too_large(path, repaired.findings);
  locate_in_companions(repaired.result);
  repaired.result.output = path;
  std::vector<Path> outputs = repaired.result.companions;
  outputs.push_back(path);
  settings.set->record_outputs(wheel, outputs);
  return repaired;
}

std::vector<Finding> to_findings(const Diagnostics& diagnostics) {
  std::vector<Finding> findings(diagnostics.size());
  std::ranges::transform(diagnostics, findings.begin(), &Diagnostic::to_finding);
  return findings;
}

}  // namespace

void validate_target(const Path& target, const Settings& settings) {
  if (!is_folder(target)) {
    output_path(target, settings);
    open_inventory(target);
    return;
  }
  settings.require_fit_for_folder();
  if (format_1_staging_folders(target).empty()) InstalledProject::find(target);
}

Repaired repair_target(const Path& target, const Settings& settings) {
  Repaired repaired = about(to_text(target), [&] {
    return (is_folder(target) ? repair_folder : repair_wheel)(target, settings);
  });
  sort_by_severity(repaired.findings);
  return repaired;
}

Checked check_target(const Path& target, const Settings& settings) {
  return about(to_text(target), [&] {
    Checked checked{{}, analyse(target, settings, Purpose::check)};
    static_cast<Assessment&>(checked) = assess(*checked.analysis, settings);
    append(checked.findings, check_integrity(*checked.analysis, settings.workers.jobs));
    sort_by_severity(checked.findings);
    return checked;
  });
}

std::vector<SplitPart> preview_split(const Path& wheel, const Settings& settings) {
  if (is_folder(wheel)) settings.require_fit_for_folder();
  const TemporaryPrefix scratch;
  std::vector<SplitPart> parts;
  const auto analysis = analyse(wheel, settings, Purpose::repair);
  const Path path = scratch.root() / to_path(relabelled_file_name(*analysis));
  for (const PendingWheel& written :
       write_wheels(*analysis, path, settings.for_scratch_outputs())) {
    SplitPart& part = parts.emplace_back(SplitPart{file_name(written.path), written.size()});
    for (const Member& member : open_wheel(written.file->file().path(), written.path).members) {
      if (written.path != path && site_path(member.name))
        part.dlls.emplace_back(name_of(member.name));
    }
  }
  return parts;
}

std::vector<RepairResult> repair_set(const std::vector<Path>& targets, const Options& options) {
  Settings settings(options, load_catalog(options.catalog));
  settings.set_targets(targets);
  std::vector<RepairResult> results(targets.size());
  for (const Path& target : settings.observe ? settings.set->requirements_first() : targets) {
    Repaired repaired = repair_target(target, settings);
    repaired.result.findings = to_findings(repaired.findings);
    results[static_cast<std::size_t>(std::ranges::find(targets, target) - targets.begin())] =
        std::move(repaired.result);
  }
  if (std::ranges::all_of(results,
                          [](const RepairResult& result) { return result.output.has_value(); }))
    settings.set->remove_replaced();
  return results;
}

std::vector<std::vector<Finding>> check_set(const std::vector<Path>& targets,
                                            const Options& options) {
  Settings settings(options, load_catalog(options.catalog));
  settings.set_targets(targets);
  std::vector<std::vector<Finding>> results(targets.size());
  std::ranges::transform(targets, results.begin(), [&](const Path& target) {
    return to_findings(check_target(target, settings).findings);
  });
  return results;
}

RepairResult repair(const Path& target, const Options& options) {
  return repair_set({target}, options).front();
}

std::vector<Finding> check(const Path& target, const Options& options) {
  return check_set({target}, options).front();
}

std::string_view version() {
  return WHEELREPAIR_VERSION;
}

}  // namespace wheelrepair
