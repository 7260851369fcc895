#include "report/needs_report.hpp"

#include <fmt/format.h>

#include "report/gpu_report.hpp"
#include "report/json_document.hpp"

namespace wheelrepair {
namespace {

/// A need, and what is responsible for it.
struct Statement {
  std::string need;
  std::string cause;
};

std::optional<Statement> state_processor(const Needs& needs) {
  if (!needs.instructions) return std::nullopt;
  if (needs.instructions->empty()) return Statement{"Any x64 processor"};
  const auto& [range, cause] = needs.instructions->front();
  if (range.needed == pe::CpuLevel::baseline)
    return Statement{"It is unknown whether every x64 processor will do", cause.label};
  return Statement{fmt::format("A processor with {}", to_string(range.needed)), cause.label};
}

std::vector<Statement> state_further(const Needs& needs, bool with_short_paths) {
  std::vector<Statement> all;
  for (const auto& [component, dll, cause] : needs.components) {
    if (cause.is_presumed) continue;
    all.push_back(
        {fmt::format("{}, which {} lack by default", component.name, component.lacking_in),
         cause.label});
  }
  if (const auto processor = state_processor(needs)) all.push_back(*processor);
  if (!needs.runtime.empty())
    all.push_back({"The Visual C++ Redistributable", needs.runtime.front().cause.label});
  if (!needs.paths.empty() &&
      (with_short_paths || needs.paths.front().longest_site < kOrdinarySiteLength)) {
    const Needs::InstalledPath& path = needs.paths.front();
    all.push_back(
        {fmt::format("Long paths, unless the path of site-packages has at most {} characters",
                     path.longest_site),
         fmt::format("a member whose path has {}", path.length)});
  }
  if (needs.committed_bytes() >= kLargeCommit) {
    all.push_back(
        {format_size(needs.committed_bytes()) + " of memory or paging file for each process",
         fmt::format("{} ({} of it)", needs.commits.front().cause.label,
                     format_size(needs.commits.front().bytes))});
  }
  if (!needs.unsigned_binaries.empty()) {
    all.push_back({fmt::format(
        "Permission to run unsigned code, which Smart App Control may refuse: {} of {} "
        "binaries {} unsigned",
        needs.unsigned_binaries.size(), needs.binaries,
        needs.unsigned_binaries.size() == 1 ? "is" : "are")});
  }
  return all;
}

Json dlls_json(const std::vector<Needs::Dll>& dlls) {
  return array_of(dlls, [](const Needs::Dll& dll) -> Json {
    return {{"name", dll.name}, {"binary", dll.cause.label}};
  });
}

Json windows_json(const Needs::WindowsImport* import) {
  if (import == nullptr) return {};
  return {{"release", import->since.name},
          {"build", import->since.build},
          {"import", import->what},
          {"binary", import->cause.label}};
}

Json processor_json(const std::vector<Needs::Instructions>& binaries) {
  const pe::CpuLevel level = binaries.empty() ? pe::CpuLevel() : binaries.front().range.needed;
  return {{"level", short_name(level)},
          {"binaries", array_of(binaries, [](const Needs::Instructions& one) -> Json {
             return {{"binary", one.cause.label},
                     {"needed", short_name(one.range.needed)},
                     {"enough", short_name(one.range.enough)}};
           })}};
}

Json path_json(const Needs::InstalledPath& path) {
  return {{"member", path.member}, {"length", path.length}, {"longest_site", path.longest_site}};
}

}  // namespace

Strings further_requirements(const Needs& needs) {
  Strings lines;
  for (const Statement& statement : state_further(needs, false)) lines.push_back(statement.need);
  return lines;
}

void print_needs(Page& page, const Needs& needs, int verbosity) {
  std::vector<Statement> all = {{"Windows: no import is known to need more than Windows 7"}};
  if (const Needs::WindowsImport* const import = needs.oldest_windows())
    all = {{import->since.text() + " or later", import->what + " in " + import->cause.label}};
  append(all, state_further(needs, true));
  for (const Needs::Dll& dll : needs.excluded)
    all.push_back({dll.name + ", which is excluded", dll.cause.label});
  if (!needs.required.empty()) all.push_back({"The DLLs of " + join(needs.required, ", ")});

  page.line().line("Needs of the machine", Style::bold);
  for (const auto& [need, cause] : all)
    page.add("  " + need).line(cause.empty() ? "" : ", for " + cause, Style::dim);
  for (const std::string& member : verbosity > 0 ? needs.unsigned_binaries : Strings())
    page.line("  unsigned: " + member, Style::dim);
}

Json needs_json(const Needs& needs) {
  const auto component_json = [](const Needs::Component& need) -> Json {
    return {{"name", need.component.name}, {"dll", need.dll}, {"binary", need.cause.label}};
  };
  return {{"windows", windows_json(needs.oldest_windows())},
          {"components", array_of(needs.components, component_json)},
          {"cpu", needs.instructions ? processor_json(*needs.instructions) : Json()},
          {"runtime", dlls_json(needs.runtime)},
          {"excluded", dlls_json(needs.excluded)},
          {"required", needs.required},
          {"longest_path", needs.paths.empty() ? Json() : path_json(needs.paths.front())},
          {"commit",
           {{"bytes", needs.committed_bytes()},
            {"binary", needs.commits.empty() ? Json() : Json(needs.commits.front().cause.label)}}},
          {"unsigned", needs.unsigned_binaries}};
}

void set_needs(JsonReport& report, const Needs& needs) {
  report.document().result()["needs"] = needs_json(needs);
}

}  // namespace wheelrepair
