#include "run/explain.hpp"

#include <fmt/format.h>

#include "base/codes.hpp"
#include "base/paths.hpp"
#include "catalog/explanations.hpp"
#include "wheel/member.hpp"

namespace wheelrepair {

namespace {

/// The imports of a file that failed to load, and of all that came and went with it.
struct Import {
  std::string importer;
  pe::Link link;
  std::optional<Path> file;  ///< That the loader took for it, or would.
};

std::vector<Import> imports_involved(const ProbeRequest& request, const ProbeResult& result) {
  std::vector<Path> importers = {request.dll};
  append(importers, result.unloaded);
  std::vector<Path> mapped = result.modules;
  append(mapped, result.unloaded);
  std::vector<Import> imports;
  for (const Path& importer : importers) {
    const BinaryFile file = BinaryFile::on_this_machine(importer);
    for (const pe::Link& link : file.binary ? file.binary->links : std::vector<pe::Link>()) {
      if (link.kind != EdgeKind::import) continue;
      std::vector<Path> copies;
      std::ranges::copy_if(mapped, std::back_inserter(copies),
                           [&](const Path& path) { return iequals(file_name(path), link.dll); });
      append(copies, glob(request.dll.parent_path(), link.dll));
      for (const Path& folder : request.folders) append(copies, glob(folder, link.dll));
      imports.push_back(
          {file.name, link, copies.empty() ? std::nullopt : std::optional(copies[0])});
    }
  }
  return imports;
}

bool is_windows_own(const Catalog& catalog, const std::string& dll) {
  const Family* const family = catalog.family_of(dll);
  return family != nullptr && (family->role == Role::system || family->role == Role::api_set);
}

std::string update_hint(const WindowsRelease* since) {
  return since != nullptr ? fmt::format(
                                "it came with {}; update Windows, or use an earlier release "
                                "of the package",
                                since->text())
                          : "this edition of Windows lacks it, or is damaged";
}

/// Error 127 or 182.
void name_missing_function(const Catalog& catalog, const std::vector<Import>& imports,
                           Diagnostic& finding) {
  for (const auto& [importer, link, file] : imports) {
    const auto dll = file ? BinaryFile::on_this_machine(*file).binary : nullptr;
    Strings lacking = dll ? link.symbols : lacking_in_windows(link);
    std::erase_if(lacking,
                  [&](const std::string& symbol) { return dll && dll->exports.has(symbol); });
    if (lacking.empty() || (!dll && !windows_has(link.dll))) continue;
    finding.message += fmt::format(": {} does not export {}, which {} imports",
                                   file ? to_text(*file) : link.dll, abridge(lacking), importer);
    finding.hint = is_windows_own(catalog, link.dll)
                       ? update_hint(catalog.windows.first_with(link.dll, lacking.front()))
                       : "that copy is of another version than the one that it was linked against";
    return;
  }
}

std::string hint_for_error(std::uint32_t code) {
  const Explanation* const known = explanation_of_error(code);
  return known != nullptr ? known->meaning + ' ' + known->remedy
                          : fmt::format("`net helpmsg {}` says what that means", code);
}

}  // namespace

Diagnostic explain_lack_of_windows(const Catalog& catalog, const std::string& subject,
                                   Strings chain, const std::string& dll) {
  const WindowsComponent* const part = catalog.windows.component_of(dll);
  chain.push_back(dll);
  return {codes::load_failed, subject,
          fmt::format("{} needs {}, which this Windows lacks (error 126)", subject, dll),
          part != nullptr ? part->hint : update_hint(catalog.windows.first_with(dll)),
          std::move(chain)};
}

Diagnostic explain_crash(const std::string& subject, Strings chain, std::uint32_t code,
                         bool while_loading) {
  constexpr std::uint32_t kIllegalInstruction = 0xc000001d;
  if (code == kIllegalInstruction) {
    return {codes::illegal_instruction,
            subject,
            subject + " uses an instruction that this processor lacks (0xc000001d)",
            "rebuild it for this processor, for example without AVX2 or AVX-512",
            std::move(chain),
            {"this processor has " + join(processor_features(), ", ")}};
  }
  if (const Explanation* const known = explanation_of_error(code);
      known != nullptr && has(known->findings, codes::load_failed.name)) {
    return {codes::load_failed, subject, fmt::format("{} failed to load ({:#x})", subject, code),
            hint_for_error(code), std::move(chain)};
  }
  return {codes::load_crash, subject,
          fmt::format("{0} crashed{1} (code {2:#x}, {2})", subject,
                      while_loading ? " while loading" : "", code),
          code == kDelayLoadFailed
              ? "a DLL that it delay-loads was not found; `wheelrepair needed` lists those"
              : fmt::format("look for an old msvcp140.dll among what it loaded, or debug {}",
                            while_loading ? "its initialiser" : "it"),
          std::move(chain)};
}

Diagnostic explain_failed_load(const Catalog& catalog, const std::string& subject, Strings chain,
                               const ProbeRequest& request, const ProbeResult& result) {
  constexpr std::uint32_t kInitialiserFailed = 1114;
  if (result.outcome == ProbeResult::Outcome::crashed)
    return explain_crash(subject, std::move(chain), result.code, true);
  if (result.outcome == ProbeResult::Outcome::hung) {
    return {codes::load_hang, subject,
            fmt::format("{} hung: it was still loading after {} s", subject,
                        request.time_limit.count() / 1000),
            "its initialiser waits for something; on a slow disk, raise `--timeout`",
            std::move(chain)};
  }
  if (result.code == kInitialiserFailed) {
    return {codes::initialiser_failed, subject,
            subject + " was found, but its initialiser failed (error 1114)",
            "the usual causes are an old msvcp140.dll, an old GPU driver, or a processor that it "
            "does not support",
            std::move(chain)};
  }
  Diagnostic finding{codes::load_failed, subject,
                     fmt::format("{} failed to load (error {})", subject, result.code),
                     hint_for_error(result.code), chain};
  const std::vector<Import> imports = imports_involved(request, result);
  if (result.code == 127 || result.code == 182) name_missing_function(catalog, imports, finding);
  for (const auto& [importer, link, file] : imports) {
    if (result.code != kModuleNotFound || file || windows_has(link.dll)) continue;
    if (is_windows_own(catalog, link.dll))
      return explain_lack_of_windows(catalog, subject, std::move(chain), link.dll);
    finding.hint =
        fmt::format("{} imports {}, which is nowhere that Windows looks", importer, link.dll);
  }
  return finding;
}

std::string driver_hint(const Strings& dlls) {
  return fmt::format("it imports {}, which no wheel may hold; install the GPU driver",
                     abridge(dlls));
}

}  // namespace wheelrepair
