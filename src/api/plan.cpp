#include "api/plan.hpp"

#include "api/destinations.hpp"
#include "api/observe.hpp"
#include "apply/prepare.hpp"
#include "base/codes.hpp"
#include "base/error.hpp"
#include "check/findings.hpp"
#include "graph/walk.hpp"
#include "plan/sizes.hpp"
#include "plan/split.hpp"
#include "run/signing.hpp"

namespace wheelrepair {
namespace {

/// What the judge cannot know: why a repair did not do better.
void explain_with_notes(const Notes& notes, Judgement& judgement) {
  Diagnostics& findings = judgement.findings;
  if (!notes.denied_own_runtime.empty()) {
    std::erase_if(findings, [](const Diagnostic& f) { return f.code.is(codes::shared_runtime); });
    append(findings, check_shared_runtime(judgement.graph, notes.denied_own_runtime));
  }
  for (Diagnostic& finding : findings) {
    if (!finding.code.is(codes::program_cannot_start) || finding.severity() == Severity::note ||
        notes.oversized_programs.empty())
      continue;
    finding.message += "; its own copies would add more than 50 MB";
    for (const auto& [program, bytes] : notes.oversized_programs)
      finding.details.push_back(
          fmt::format("those of {} would add {}", program, format_size(bytes)));
  }
  append(findings, notes.warnings);
}

/// Whether it could be over the limit, however well it packs.
bool may_exceed(const Project& project, std::uint64_t limit) {
  constexpr std::uint64_t kRowsAndHashes = 400;
  std::uint64_t most = 0;
  for (const auto& [key, member] : project.members) {
    const bool is_packed = member->as_stored() != nullptr;
    most += size_in_zip(*member) + kRowsAndHashes + (is_packed ? 0 : member->size * 9 / 8);
  }
  return most >= limit;
}

}  // namespace

const BinaryFile* Repair::output_of(const Node& node) const {
  const auto found = node.file() != nullptr ? by_label.find(node.file()->label) : by_label.end();
  return found != by_label.end() ? found->second : nullptr;
}

BuildMachine make_build_machine(const Settings& settings, bool will_copy) {
  return BuildMachine(
      [&settings, listings = Listings()](Arch arch, const Releases& built_with) {
        return find_locations(*settings.catalog, settings.search, arch, built_with, listings);
      },
      will_copy);
}

ProjectPtr with_repair_premises(const Project& scanned, const Settings& settings) {
  // A repair goes by its own `--exclude`s alone, so that it can bundle what an earlier one left
  // out.
  Project project = scanned;
  project.manifest.excluded.clear();
  project.manifest.assumed.clear();
  std::erase_if(project.manifest.included, [&](const std::string& dll) {
    return (project.binaries_named(dll).empty() && project.companions.empty()) ||
           matches_any(settings.plan.drop, dll);
  });
  return with_premises(project, settings.premises);
}

/// A repair, from top to bottom.
void Repairs::plan(Repair& repair, const PlanSettings& options) {
  Planner planner{site_, options, machine_, settings_.workers.jobs};
  ProjectPtr project = starting_point(repair);
  project = unbundle_if_stale(planner, project);
  project = require(planner, project);
  project = trim(planner, project);
  project = renew_runtimes(planner, project);
  // All that is to leave has left, so nothing is searched for in vain.
  const Search& search = repair.search.emplace(planner.search(project));
  project = bundle(planner, search);
  // It has all the DLLs that it is going to have.
  project = mangle(planner, project);
  project = avoid_taken_names(project);
  project = drop_leftovers(planner, project);
  // Their names are fixed.
  project = copy_home(planner, project);
  project = clear_load_flags(planner, project);
  // So are their bytes. Copies are all that they may still get.
  project = add_loaders(planner, project);
  project = serve_programs(planner, project);
  // Every file has its place, but for the version in the names of .dist-info and .data.
  project = relabel(planner, project);
  const Finished finished = finish(planner, *repair.project, project);

  append(planner.notes.warnings, check_trimming(planner, search.graph));
  repair.notes = std::move(planner.notes);
  repair.is_changed = finished.is_changed;
  repair.whole = finished.project;
}

ProjectPtr Repairs::starting_point(const Repair& repair) {
  Project start = *with_repair_premises(*repair.project, settings_);
  start.observed = repair.observed;
  if (start.installed) start.gained_by_others = gained_[start.installed->site.folder()];
  std::erase_if(start.gained_by_others,
                [&](const auto& file) { return file.second == start.name; });
  return share(std::move(start));
}

ProjectPtr Repairs::plan_slim(const Repair& repair) {
  PlanSettings options = settings_.plan;
  options.slim = true;
  Repair slim{Checked{Target{repair.path, repair.project}}};
  plan(slim, options);
  return slim.whole;
}

void Repairs::plan_target(Repair& repair) {
  const Project& input = *repair.project;
  if (input.standing == Project::Standing::passed_on) {
    put_in_site(repair, {repair.whole = with_premises(input, settings_.premises)});
    if (input.is_companion) split_if_too_large(repair);
    repair.is_completed = true;
    return;
  }
  plan(repair, settings_.plan);
  put_in_site(repair, {repair.whole});
  const auto is_sound = [&] {
    judge_target(repair);
    return may_go_on(repair);
  };
  if (will_write_ && settings_.observe && is_sound() && repair.search) {
    repair.observed = observe(site_, repair, *repair.search, settings_, repair.of_runs);
    if (!repair.observed.empty()) plan(repair, settings_.plan);
    put_in_site(repair, {repair.whole});
  }
  repair.is_completed = settings_.max_size == 0 && !signer_;
  if (!repair.is_completed && is_sound()) complete(repair);
}

/// Running, signing and packing take long, and say no more than reading while that finds errors.
bool Repairs::may_go_on(const Repair& repair) const {
  return settings_.force || count_severity(repair.findings(), Severity::error) == 0;
}

void Repairs::complete(Repair& repair) {
  // A signature adds to a file's size.
  if (signer_) sign(repair);
  split_if_too_large(repair);
  repair.is_completed = true;
}

void Repairs::sign(Repair& repair) {
  // This audits the edits, which a signed file no longer shows.
  const ProjectPtr edited = prepare(repair.whole, machine_.disk, settings_.workers,
                                    signer_->folder(), settings_.compression_level);
  const ProjectPtr project = signer_->sign(link(site_, edited), settings_.plan, repair.notes);
  if (project == edited && !repair.is_changed) return;
  repair.is_changed = true;
  put_in_site(repair, {repair.whole = project});
}

void Repairs::split_if_too_large(Repair& repair) {
  const ProjectPtr& whole = repair.whole;
  const std::uint64_t limit = settings_.max_size;
  if (limit == 0 || (!repair.is_changed && whole->wheel->file().info.size < limit) ||
      (will_write_ && repair.is_changed && !may_exceed(*whole, limit)))
    return;
  Planner planner{site_, settings_.plan, machine_, settings_.workers.jobs};
  const Path folder = scratch_folder(repair);
  const auto pack = [&](const ProjectPtr& project) {
    return packer_.pack(seal(*repair.project, project, folder), folder);
  };
  put_in_site(repair, split(planner, whole, {limit, settings_.compression_level, pack}));
  repair.is_changed = true;
  append(repair.notes.remarks, planner.notes.remarks);
}

void Repairs::put_in_site(Repair& repair, std::vector<ProjectPtr> outputs) {
  site_.replace(repair.outputs.empty() ? repair.project : repair.outputs.back(), outputs.back());
  repair.outputs = std::move(outputs);
  repair.by_label.clear();
  for (const ProjectPtr& output : repair.outputs) {
    if (output != repair.outputs.back()) site_.add(output);
    for (const BinaryFile* file : output->binaries) {
      // That which importers find: the renamed one, and of its copies the one at home.
      const auto rank = [&](const BinaryFile* one) {
        const bool is_at_home =
            one->is_copy() && !one->is_newly_added() && folder_of(one->path) == output->layout.home;
        return std::tuple(one->name == name_of(one->label), !is_at_home, one->is_copy());
      };
      const BinaryFile*& best = repair.by_label[file->label];
      if (best == nullptr || rank(file) < rank(best)) best = file;
    }
    if (!output->installed) continue;
    for (const Member* member : changed_members(*repair.project, *output))
      gained_[output->installed->site.folder()].emplace(member->path, output->name);
  }
}

void Repairs::judge_target(Repair& repair) const {
  Judgement& judgement =
      repair.judgement.emplace(judge(site_, repair.outputs.back(), settings_.machine));
  Diagnostics& findings = judgement.findings;
  weigh_for_repair(*repair.project, findings);
  if (const Strings& files = judgement.needs.unsigned_binaries;
      signer_ && repair.project->is_companion && !files.empty()) {
    findings.push_back(
        {codes::not_signed, files.front(),
         abridge(files) + " stays unsigned: a companion wheel's version stands for its bytes",
         "repair the original wheel, with `--sign` and `--max-size` together"});
  }
  if (!repair.search) return;
  const Search& search = *repair.search;
  explain_missing(search, judgement.graph, findings);
  explain_with_notes(repair.notes, judgement);
  append(findings, check_sources(search));
  append(findings, check_search_options(search));
  append(findings, check_patterns(search.graph, "--exclude", settings_.premises.excluded));
  append(findings, check_patterns(search.graph, "--no-mangle", settings_.plan.no_mangle));
  append(findings,
         check_patterns(search.graph, "--mangle-existing", settings_.plan.mangle_existing));
  append(findings, repair.of_runs);
}

void Repairs::judge_all() {
  std::vector<Judgement*> judgements;
  std::vector<Diagnostics*> with_options;
  for (Repair& repair : repairs_) {
    repair.attempt([&] { judge_target(repair); });
    if (repair.error || !repair.judgement) continue;
    judgements.push_back(&*repair.judgement);
    if (repair.search) with_options.push_back(&repair.judgement->findings);
  }
  judge_namesakes(judgements);
  settle_unused_options(with_options);
  for (Judgement* judgement : judgements) sort_by_severity(judgement->findings);
}

/// An extension is planned against its torch as that will be.
std::vector<Repair*> Repairs::requirements_first() {
  std::multimap<std::string, Repair*> by_name;
  for (Repair& repair : repairs_) {
    if (repair.project) by_name.emplace(repair.project->name, &repair);
  }
  std::vector<Repair*> order;
  std::vector<std::pair<Repair*, Strings>> stack;  // With the names that it still waits for.
  const auto enter = [&](const std::string& name) {
    for (auto node = by_name.extract(name); node; node = by_name.extract(name)) {
      const Project& project = *node.mapped()->project;
      stack.emplace_back(node.mapped(), direct_dependencies(*settings_.catalog, project));
    }
  };
  for (const Repair& repair : repairs_) {
    if (repair.project) enter(repair.project->name);
    while (!stack.empty()) {
      Strings& waiting = stack.back().second;
      if (waiting.empty()) {
        order.push_back(stack.back().first);
        stack.pop_back();
      } else {
        const std::string name = std::move(waiting.back());
        waiting.pop_back();
        enter(name);
      }
    }
  }
  return order;
}

Path Repairs::scratch_folder(const Repair& repair) {
  if (will_write_) return output_folder(repair.path, settings_);
  if (!scratch_) scratch_ = std::make_unique<TemporaryPrefix>();
  return scratch_->root();
}

ProjectPtr Repairs::seal(const Project& input, const ProjectPtr& project,
                         const Path& scratch_folder) {
  const auto prepared = [&](const ProjectPtr& one) {
    return prepare(one, machine_.disk, settings_.workers, scratch_folder,
                   settings_.compression_level);
  };
  return prepared(describe(input, prepared(project)));
}

Repairs::Repairs(const std::vector<Path>& paths, const Settings& settings, bool will_write)
    : settings_(settings),
      will_write_(will_write),
      machine_(make_build_machine(settings, will_write || settings.max_size > 0)),
      packer_(settings.compression_level, settings.workers),
      site_(settings.catalog) {
  const PlanSettings& options = settings.plan;
  const bool moves_dlls =
      !options.requirements.empty() || settings.max_size > 0 || !options.mangle_existing.empty();
  if (will_write && !settings.sign.empty())
    signer_ = std::make_unique<Signer>(settings.sign, settings.search.environment, machine_.disk,
                                       settings.workers.jobs);
  Scanned scanned = scan_targets(
      paths, settings,
      {.verify = will_write || settings.max_size > 0, .mentions = true, .all_python = moves_dlls},
      &machine_);
  site_ = std::move(scanned.site);
  for (Target& target : scanned.targets) repairs_.push_back({Checked{std::move(target)}});
  for (Repair* repair : requirements_first()) {
    repair->attempt([&] {
      if (repair->project->installed) settings.require_fit_for_folder();
      plan_target(*repair);
    });
  }
  judge_all();
  // An error may have gone once the later targets were planned.
  bool is_stale = false;
  for (Repair& repair : repairs_) {
    if (repair.error || repair.is_completed || !may_go_on(repair)) continue;
    repair.attempt([&] { complete(repair); });
    is_stale = true;
  }
  if (is_stale) judge_all();
}

Repairs::~Repairs() = default;

}  // namespace wheelrepair
