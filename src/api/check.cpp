#include "api/check.hpp"

#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {

const Judgement& Checked::judged() const {
  if (error || !judgement) throw Error(error.value_or(Error("it was not judged")));
  return *judgement;
}

std::vector<Checked> check_targets(const std::vector<Path>& paths, const Settings& settings,
                                   const ScanDepth& depth) {
  Scanned scanned = scan_targets(paths, settings, depth);
  MachineSettings machine = settings.machine;
  machine.gpus.built_for = {};  // That describes a build here, and these may be anyone's wheels.
  std::vector<Checked> all;
  all.reserve(paths.size());
  std::vector<Judgement*> judgements;
  std::vector<Diagnostics*> with_options;
  for (Target& target : scanned.targets) {
    Checked& checked = all.emplace_back(Checked{std::move(target)});
    checked.attempt([&] {
      Judgement judged =
          judge(scanned.site, with_premises(*checked.project, settings.premises), machine);
      if (depth.verify) append(judged.findings, check_integrity(judged.graph, machine.jobs));
      Judgement& judgement = checked.judgement.emplace(std::move(judged));
      judgements.push_back(&judgement);
      if (checked.project->standing != Project::Standing::target) return;
      Strings given = settings.premises.excluded;
      std::erase_if(given,
                    [&](const auto& one) { return has(checked.project->manifest.excluded, one); });
      append(judgement.findings, check_patterns(judgement.graph, "--exclude", given));
      with_options.push_back(&judgement.findings);
    });
  }
  judge_namesakes(judgements);
  settle_unused_options(with_options);
  for (Judgement* judgement : judgements) sort_by_severity(judgement->findings);
  return all;
}

Diagnostics check_patterns(const Graph& graph, std::string_view option, const Strings& patterns) {
  Diagnostics findings;
  if (patterns.empty()) return findings;
  std::set<std::string> distinct;
  for (const Node& node : graph.nodes) distinct.insert({node.name, unmangled(node.name)});
  const Strings names(distinct.begin(), distinct.end());
  // What is only named can be left to the machine, but not renamed.
  Strings mentions;
  if (option == "--exclude") {
    for (const BinaryFile* file : list_bundled(graph)) append(mentions, file->mentions);
    for (const python::Action& action : graph.project->code.actions) {
      if (action.by_name) mentions.push_back(action.path);
    }
  }
  for (const std::string& pattern : patterns) {
    // A mention may start with unrelated characters, so it is matched by its end.
    if (std::ranges::any_of(names, std::bind_front(matches, pattern)) ||
        std::ranges::any_of(mentions, std::bind_front(matches, '*' + pattern)))
      continue;
    const std::string given = fmt::format("{} {}", option, pattern);
    const auto meant = near_miss(contains(pattern, ".") ? pattern : pattern + ".dll", names);
    findings.push_back(
        {codes::option_unused, given, fmt::format("`{}` matches no DLL that is needed", given),
         meant ? fmt::format("did you mean {}?", *meant) : "`wheelrepair show -v` lists them"});
  }
  return findings;
}

void settle_unused_options(const std::vector<Diagnostics*>& all) {
  const auto is_unused = [](const Diagnostic& finding) {
    return finding.code.is(codes::option_unused) || finding.code.is(codes::unknown_namespace);
  };
  std::map<std::string, std::set<const Diagnostics*>> unused_by;
  for (const Diagnostics* findings : all) {
    for (const Diagnostic& finding : *findings) {
      if (is_unused(finding)) unused_by[finding.subject].insert(findings);
    }
  }
  for (Diagnostics* findings : all) {
    std::erase_if(*findings, [&](const Diagnostic& finding) {
      return is_unused(finding) &&
             (findings != all.back() || unused_by.at(finding.subject).size() < all.size());
    });
  }
}

}  // namespace wheelrepair
