// Cards that the user asks for, or that the build was made for, and that the wheel does not serve.
#include <fmt/format.h>

#include <ranges>

#include "base/codes.hpp"
#include "check/findings.hpp"
#include "check/gpu.hpp"
#include "site/build_settings.hpp"

namespace wheelrepair {
namespace {

/// The newest release of a required project that holds the DLL and serves the card. May be null.
const KnownRelease* newest_serving(const Graph& graph, const GpuTable::Row& row, Version card) {
  const KnownProject* const known = row.project->known;
  if (known == nullptr) return nullptr;
  for (const KnownRelease& release : std::views::reverse(known->releases)) {
    if (release.gpu_code.present() && matches_any(release.dlls, row.file->name) &&
        serves(*graph.catalog, release, card, graph.built_with))
      return &release;
  }
  return nullptr;
}

std::string how_to_require(const Graph& graph, const GpuTable::Row& row, Version card) {
  const Dependency& project = *row.project;
  const KnownRelease* const release = newest_serving(graph, row, card);
  if (release == nullptr && row.is_open_ended && row.file->binary->gpu.targets().empty())
    return fmt::format("name the wheel of {} in the same command, and pin its version",
                       project.name);
  if (release == nullptr) {
    return fmt::format(
        "no release of {} is known to support this card; leave it out of `--require`, "
        "and build again with {}",
        project.name, release_to_use(*graph.catalog, *row.file, card));
  }
  const bool is_older = project.versions.reaches_beyond(release->versions);
  std::string option =
      fmt::format("repair the original wheel with `--require \"{}{}\"`", project.name,
                  is_older ? release->versions.upper_bound() : release->versions.text());
  const Family* const family = graph.family_of(row.file->name);
  if (family == nullptr || !checks_version_of(*graph.project, *family)) return option;
  const auto compiled = Version::find_in(graph.project->compiled_version(family));
  if (!compiled)
    return fmt::format("{}; if the build used a later {}, build again first", option, family->name);
  const bool is_new_enough = release->versions.overlaps(">=" + compiled->text());
  return is_new_enough ? option
                       : fmt::format("build again with {}; then {}",
                                     release_to_use(*graph.catalog, *row.file, card), option);
}

/// Another copy helps only if the repair chooses it, and the wheel does not refuse it as too old.
std::string how_to_replace(const Graph& graph, const BinaryFile& file, Version card) {
  const Family* const family = graph.family_of(file.name);
  const std::string release = release_to_use(*graph.catalog, file, card);
  const LastRelease* const last = last_release(*graph.catalog, family, card);
  const std::string compiled = graph.project->compiled_version(family);
  if (!file.is_newly_added() || (family != nullptr && family->is_in_toolkit()) ||
      (last != nullptr && is_older_release(last->release, compiled)))
    return "build again with " + release;
  if (family != nullptr && compiled.empty() && checks_version_of(*graph.project, *family)) {
    return fmt::format(
        "use {}: build again with it, or if the build used it, pass its folder "
        "with `--add-path`",
        release);
  }
  return fmt::format(
      "use {}, and pass its folder with `--add-path`; another major version needs a rebuild",
      release);
}

std::string how_to_serve(const Graph& graph, const GpuTable::Row& row, Version card) {
  const Catalog& catalog = *graph.catalog;
  if (row.project != nullptr) return how_to_require(graph, row, card);
  const Family* const family = catalog.family_of(row.file->name);
  const bool is_library = family != nullptr && family->role == Role::library;
  if (!is_library && row.rule == GpuRule::most_containers) {
    const auto toolkit = last_toolkit_if_passed(catalog, card, graph.built_with);
    return fmt::format("rebuild with {}{} in TORCH_CUDA_ARCH_LIST or CMAKE_CUDA_ARCHITECTURES",
                       toolkit ? "CUDA " + toolkit->text() + " or older, and " : "", card.text());
  }
  return how_to_replace(graph, *row.file, card);
}

Strings explain_lack(const Catalog& catalog, const GpuRows& rows, std::size_t column,
                     Version card) {
  Strings details;
  bool has_ptx = false;
  for (const GpuTable::Row* row : rows) {
    const pe::GpuTargets targets = row->file->binary->gpu.targets();
    if (targets.empty()) continue;
    details.push_back(fmt::format("{} has {}", rows.size() > 1 ? row->file->label : "it",
                                  join(target_names(row->file->binary->gpu), ", ")));
    if (const GpuVerdict& verdict = row->verdicts[column];
        verdict.serving > 0 && !row->is_open_ended) {
      details.push_back(fmt::format("only {} of its {} kernel files can run on this card",
                                    verdict.serving, verdict.containers));
    }
    has_ptx |= std::ranges::any_of(targets, [&](const pe::GpuTarget& target) {
      return target.kind == pe::GpuTarget::Kind::ptx && fits(target, card);
    });
  }
  const LastDriver* const driver = last_driver(catalog, card);
  if (driver != nullptr && has_ptx && rows.front()->verdicts[column].serving == 0) {
    details.push_back(fmt::format("this card's last driver, {}, compiles no PTX from after CUDA {}",
                                  driver->name, driver->toolkit.text()));
  }
  return details;
}

Diagnostic no_code_for(const Graph& graph, const GpuTable& table, std::size_t column,
                       const GpuRows& rows, Code code) {
  const Catalog& catalog = *graph.catalog;
  const ServedCard& card = table.columns[column];
  const std::string name = name_of_group(catalog, rows);
  const bool has_some = rows.front()->verdicts[column].serving > 0;
  std::string_view doubt = has_some ? "only a part of it does" : "not all of it can be read";
  if (rows.front()->is_open_ended) doubt = "pip may take a release whose cards are not known";
  std::string message =
      code.is(codes::gpu_unknown)
          ? fmt::format("it is unknown whether {} has GPU code for compute capability {}: {}", name,
                        describe(card), doubt)
          : fmt::format("{}{} has no GPU code for compute capability {}",
                        has_some ? "most of " : "", name, describe(card));
  if (code.is(codes::gpu_not_built)) message += ", which TORCH_CUDA_ARCH_LIST names";
  Diagnostic finding = about_file(graph, *rows.front()->file, code, std::move(message),
                                  how_to_serve(graph, *rows.front(), card.capability));
  if (code.is(codes::gpu_not_built) && rows.front()->rule == GpuRule::most_containers)
    finding.hint =
        "the build did not use this list: clear its CMake cache and rebuild, or unset it";
  finding.details = explain_lack(catalog, rows, column, card.capability);
  return finding;
}

bool is_bundled_library(const GpuTable::Row* row) {
  return row->rule == GpuRule::any_container;
}

/// Whether the wheel's own binaries were all compiled for this column's card.
bool is_built_for(const GpuTable& table, std::size_t column) {
  bool has_own = false;
  for (const GpuTable::Row& row : table.rows) {
    if (is_bundled_library(&row) || row.passed_over.contains(column)) continue;
    if (row.verdicts[column].support != GpuSupport::cubin) return false;
    has_own = true;
  }
  return has_own && !table.columns[column].names.empty();
}

/// One finding for each library, with all the cards that it takes away.
void check_libraries(const Graph& graph, const GpuTable& table, const std::vector<Version>& listed,
                     const GpuSettings& settings, Diagnostics& findings) {
  const Catalog& catalog = *graph.catalog;
  std::map<std::string, std::pair<Diagnostic, Strings>> by_library;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const ServedCard& card = table.columns[column];
    // Whoever names cards has said which matter.
    const bool matters =
        has(listed, card.capability) || (settings.cards.empty() && is_built_for(table, column));
    for (const GpuRows& rows :
         matters ? group_rows(catalog, table, column, GpuSupport::none) : std::vector<GpuRows>()) {
      if (!is_bundled_library(rows.front())) continue;
      const auto [entry, is_new] = by_library.try_emplace(name_of_group(catalog, rows));
      if (is_new)
        entry->second.first = no_code_for(graph, table, column, rows, codes::gpu_not_built);
      entry->second.second.push_back(card.capability.text() +
                                     (card.names.empty() ? "" : " (" + card.names[0] + ")"));
    }
  }
  for (auto& [library, lack] : by_library) {
    lack.first.message =
        fmt::format("{} has no GPU code for compute capability {}, which the build is for", library,
                    join(lack.second, " and "));
    findings.push_back(std::move(lack.first));
  }
}

}  // namespace

Diagnostics check_gpus(const Graph& graph, const GpuSettings& settings) {
  Diagnostics findings;
  const Catalog& catalog = *graph.catalog;
  const std::vector<Version> asked = settings.for_toolkit(catalog, graph.built_with);
  std::vector<Version> listed = settings.built_for.for_toolkit(catalog, graph.built_with);
  std::erase_if(listed, [&](Version card) { return has(asked, card); });
  std::vector<Version> cards = asked;
  append(cards, listed);
  const GpuTable table = tabulate_gpus(graph, cards);
  if (table.rows.empty()) {
    if (asked.empty()) return findings;
    findings.push_back({codes::gpu_no_code, "", "`--gpu` is given, but no binary has GPU code",
                        "if this is meant to be a CUDA build, check that the build found CUDA"});
    return findings;
  }
  for (const Version card : cards) {
    const std::size_t column = column_of(table, card);
    const GpuSupport support = table.columns[column].support;
    const bool is_asked = has(asked, card);
    if (support > (is_asked ? GpuSupport::unknown : GpuSupport::none)) continue;
    const Code lack = is_asked ? codes::gpu_unsupported : codes::gpu_not_built;
    for (const GpuRows& rows : group_rows(catalog, table, column, support)) {
      if (!is_asked && is_bundled_library(rows.front())) continue;
      findings.push_back(no_code_for(graph, table, column, rows,
                                     support == GpuSupport::none ? lack : codes::gpu_unknown));
    }
  }
  check_libraries(graph, table, listed, settings, findings);
  return findings;
}

}  // namespace wheelrepair
