// Needs that a given machine does not meet, or that many would not.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/needs.hpp"
#include "check/severity.hpp"

namespace wheelrepair {
namespace {

Diagnostic about_cause(const Cause& cause, Code code, std::string message, std::string hint) {
  return {unless_presumed(cause.is_presumed, code), cause.label, std::move(message),
          std::move(hint), cause.chain};
}

void check_windows(const Needs& needs, const WindowsRelease& target, Diagnostics& findings) {
  const std::string hint = fmt::format(
      "use a build of it that supports {}; for a bundled DLL, pass its folder to the repair with "
      "`--add-path`",
      target.text());
  for (const auto& [version, cause] : needs.subsystems) {
    if (version <= target.nt) continue;
    findings.push_back(
        about_cause(cause, codes::windows_subsystem,
                    fmt::format("{} asks for subsystem version {}, and {} is {}", cause.label,
                                version.text(), target.text(), target.nt.text()),
                    hint));
  }
  std::map<std::string, std::vector<const Needs::WindowsImport*>> by_binary;
  for (const Needs::WindowsImport& import : needs.windows_imports) {
    if (target.is_older_than(import.since)) by_binary[import.cause.label].push_back(&import);
  }
  for (const auto& [label, imports] : by_binary) {
    const WindowsRelease& newest = imports.front()->since;
    Strings lacking;
    for (const Needs::WindowsImport* import : imports)
      lacking.push_back(fmt::format("{} ({})", import->what, import->since.text()));
    const bool later_builds_do = newest.nt == target.nt && newest.build <= target.last_build;
    findings.push_back(about_cause(
        imports.front()->cause, codes::windows_import.error_if(!later_builds_do),
        later_builds_do
            ? fmt::format("{} needs {} or later, for {}", label, newest.text(),
                          imports.front()->what)
            : fmt::format("{} imports what {} lacks: {}", label, target.text(), abridge(lacking)),
        later_builds_do ? fmt::format("if that is early enough, pass `--windows {}`", newest.name)
                        : hint));
  }
}

void check_processor(const std::vector<Needs::Instructions>& binaries, pe::CpuLevel target,
                     Diagnostics& findings) {
  for (const auto& [range, cause] : binaries) {
    if (range.needed > target) {
      findings.push_back(about_cause(
          cause, codes::cpu_unsupported,
          fmt::format("{} is compiled throughout for {}, and the processor has only {}",
                      cause.label, to_string(range.needed), to_string(target)),
          "rebuild it with a lower `/arch` or `-march`, and not for the builder's own processor"));
    } else if (range.enough > target) {
      findings.push_back(about_cause(
          cause, codes::cpu_unknown,
          pe::can_decode() ? fmt::format("it is unknown whether {} needs more than {}", cause.label,
                                         to_string(target))
                           : cause.label + " is not decoded, since this build has no Zydis",
          "run `wheelrepair test` on such a processor"));
    }
  }
}

/// The deepest folder that holds all of the paths, or else the first path's own.
std::string folder_to_drop(const std::vector<Needs::InstalledPath>& paths) {
  std::string_view common = folder_of(paths.front().member);
  for (const Needs::InstalledPath& path : paths) {
    while (!common.empty() && !path.member.starts_with(std::string(common) + '/'))
      common = folder_of(common);
  }
  if (has(common, '/')) return std::string(common);
  std::set<std::string> folders;
  for (const Needs::InstalledPath& path : paths) {
    const std::string_view folder = folder_of(path.member);
    folders.emplace(has(folder, '/') ? folder : path.member);
  }
  return join({folders.begin(), folders.end()}, ";");
}

void check_paths(const std::vector<Needs::InstalledPath>& paths, Diagnostics& findings) {
  if (paths.empty() || paths.front().longest_site >= kOrdinarySiteLength) return;
  const Needs::InstalledPath& longest = paths.front();
  // A licence may not be left out of what is passed on.
  const bool has_licence = std::ranges::any_of(paths, [](const Needs::InstalledPath& path) {
    return matches_any({"*licen?e*", "*copying*", "*notice*", "*.dist-info/*"}, path.member);
  });
  std::string hint = "tell users to switch on long paths, or to install into a short folder";
  if (!has_licence)
    hint += fmt::format("; if the package can do without them, pass `--drop \"{}\"`",
                        folder_to_drop(paths));
  findings.push_back(
      {codes::long_path,
       longest.member,
       fmt::format("{} of up to {} characters: where long paths are off, pip fails if the path of "
                   "site-packages has more than {}, and the Microsoft Store's Python has {}",
                   count_of(paths.size(), "name"), longest.length, longest.longest_site,
                   kOrdinarySiteLength),
       hint,
       {},
       {longest.member}});
}

}  // namespace

Diagnostics check_needs(const Needs& needs, const MachineSettings& machine) {
  Diagnostics findings;
  if (machine.windows) check_windows(needs, *machine.windows, findings);
  for (const auto& [component, dll, cause] : needs.components) {
    if (cause.is_presumed) continue;
    findings.push_back(
        about_cause(cause, codes::windows_component,
                    fmt::format("{} imports {} of {}, which {} lack by default", cause.label, dll,
                                component.name, component.lacking_in),
                    "tell users to " + component.hint));
  }
  if (machine.cpu && needs.instructions)
    check_processor(*needs.instructions, *machine.cpu, findings);
  check_paths(needs.paths, findings);
  if (needs.committed_bytes() >= kLargeCommit) {
    const Needs::Commit& largest = needs.commits.front();
    findings.push_back(about_cause(
        largest.cause, codes::large_commit,
        fmt::format("each process reserves {} of memory for the DLLs' data, {} of it for {}; a few "
                    "processes can fill the paging file (error 1455)",
                    format_size(needs.committed_bytes()), format_size(largest.bytes),
                    largest.cause.label),
        ""));
  }
  return findings;
}

}  // namespace wheelrepair
