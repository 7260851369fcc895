#include "api/commands.hpp"

#include "apply/folder_output.hpp"
#include "apply/wheel_output.hpp"
#include "base/error.hpp"
#include "check/gpu.hpp"
#include "wheel/folder_container.hpp"

namespace wheelrepair {
namespace {

void require_names(const Strings& names, std::string_view option, std::string_view forbidden) {
  for (const std::string& name : names) {
    const auto is_forbidden = [&](char c) { return (c >= 0 && c < ' ') || has(forbidden, c); };
    if (std::ranges::any_of(name, is_forbidden)) {
      throw UsageError(
          fmt::format("`{} {}` holds a character that no file name may hold", option, name),
          "give a name, not a path; folders go to `--add-path`");
    }
  }
}

void require(bool condition, const std::string& message) {
  if (!condition) throw UsageError(message);
}

RepairResult repair_target(const Path& target, const Options& options) {
  const bool in_place = is_folder(target);
  const Path output = in_place ? package_folder(target) : options.wheel_dir / target.filename();
  if (!in_place && is_same_file(target, output)) {
    throw Error("the output would overwrite the input", "pass another folder with `-w DIR`");
  }
  RepairResult result;
  result.changed = in_place && recover_folder(output);
  const auto analysis = analyse(target, options, Purpose::repair);
  result.findings = check_plan(*analysis, options, true);
  if (in_place && options.wheel_dir != Options().wheel_dir) {
    result.findings.push_back({"option-ignored", Severity::warning, "--wheel-dir",
                               "`-w` does not apply to a folder, which is repaired in place"});
  }
  if (count_findings(result.findings, Severity::error) > 0 && !options.force) return result;

  result.changed |= in_place ? write_folder(*analysis, options, result.findings)
                             : write_wheel(*analysis, options, output, result.findings);
  result.output = output;
  sort_by_severity(result.findings);
  for (const NodeId id : analysis->graph.with_origin(Origin::added)) {
    const Node& node = analysis->graph.nodes[id];
    result.added.push_back({node.name, analysis->plan.decisions[id].member, node.file.path,
                            node.file.info.size, node.binary->info.version});
  }
  return result;
}

}  // namespace

void validate(const Options& options) {
  constexpr std::string_view kForbidden = R"(<>:"/\|?*)";
  constexpr std::string_view kForbiddenInPatterns = kForbidden.substr(0, kForbidden.size() - 2);
  require_names(options.include, "--include", kForbidden);
  require_names(options.exclude, "--exclude", kForbiddenInPatterns);
  require_names(options.no_mangle, "--no-mangle", kForbiddenInPatterns);
  require_names(options.namespace_pkg, "--namespace-pkg", kForbidden);
  require_names({options.lib_sdir}, "--lib-sdir", kForbidden);
  for (const std::string& name : options.include) {
    require(!matches_any(options.exclude, name),
            fmt::format("{} is both included and excluded", name));
  }
  require(!matches_any({"", "*.", "* ", "*.data", "*.dist-info"}, options.lib_sdir),
          "`--lib-sdir` may not be empty, or end in a dot, a space, .data or .dist-info");
  require(!options.with_mangle || options.ignore_existing,
          "`--with-mangle` needs `--ignore-existing`");
  require(!options.with_mangle || options.mangle != false,
          "`--with-mangle` contradicts `--no-mangle-all`");
  require(!options.custom_patch || options.namespace_pkg.empty(),
          "`--custom-patch` and `--namespace-pkg` cannot be combined");
  require(options.compression_level >= 0 && options.compression_level <= 12,
          "`--compression-level` must be from 0 to 12");
  require(options.windows.empty() || catalog().windows_releases.contains(options.windows),
          "`--windows` must be 7, 8, 8.1, 10 or 11");
  parse_gpus(options.gpu);
}

Checked check_target(const Path& target, const Options& options) {
  Checked checked{analyse(target, options, Purpose::check), {}};
  checked.findings = check_plan(*checked.analysis, options, false);
  check_integrity(*checked.analysis, options, checked.findings);
  sort_by_severity(checked.findings);
  return checked;
}

RepairResult repair(const Path& target, const Options& options) {
  validate(options);
  return about(to_text(target), [&] { return repair_target(target, options); });
}

std::vector<Finding> check(const Path& target, const Options& options) {
  validate(options);
  return about(to_text(target), [&] { return check_target(target, options).findings; });
}

std::string_view version() {
  return WHEELREPAIR_VERSION;
}

}  // namespace wheelrepair
