// Files that are not what RECORD or their signature says.
#include "base/codes.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "check/findings.hpp"
#include "check/judge.hpp"
#include "pe/signature.hpp"

namespace wheelrepair {
namespace {

void check_record(const Project& project, const RecordAudit& audit, Diagnostics& findings) {
  if (audit.is_true()) return;
  const std::string count = count_of(audit.false_rows + audit.unlisted, "file");
  const bool is_wheel = !project.installed;
  const std::string record = in_folder(project.dist_info, "RECORD");
  findings.push_back(
      {codes::false_record.error_if(is_wheel),
       record,
       fmt::format("{} is wrong about {}", record, count),
       is_wheel ? "`wheelrepair repair` writes a true one"
                : "files were changed after installation; repair the wheel and install it again",
       {record},
       audit.examples});
}

void check_zip(const Project& project, Diagnostics& findings) {
  if (!project.wheel || project.wheel->structure_faults().empty()) return;
  findings.push_back({codes::bad_zip,
                      file_name(project.path),
                      "installers or PyPI would refuse the zip's structure",
                      "`wheelrepair repair` rewrites it",
                      {},
                      project.wheel->structure_faults()});
}

void check_journals(const Project& project, Diagnostics& findings) {
  if (!project.installed) return;
  for (const auto& stagings :
       {project.installed->staging_folders_left(), format_1_staging_folders(project.path)}) {
    for (const Path& staging : stagings) {
      if (!file_info(staging / "journal")) continue;
      findings.push_back(
          {codes::unfinished_repair, to_text(staging),
           fmt::format("a repair was killed, and left its journal in {}", to_text(staging)),
           "run that repair again"});
    }
  }
}

void check_signatures(const Graph& graph, unsigned jobs, Diagnostics& findings) {
  const Project& project = *graph.project;
  BinaryFiles files = project.binaries;
  std::erase_if(files, [&](const BinaryFile* file) {
    return !file->runs_on(project.arch) || !file->binary->is_signed();
  });
  std::vector<std::uint64_t> sizes(files.size());
  std::ranges::transform(files, sizes.begin(), &BinaryFile::size);
  std::vector<std::optional<pe::SignatureCheck>> results(files.size());
  for_each_largest_first(sizes, jobs, [&](std::size_t i) {
    results[i] = about(files[i]->label, [&] {
      return pe::check_signature(*files[i]->open_content(), files[i]->binary->image,
                                 files[i]->signed_sha256);
    });
  });
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::optional<pe::SignatureCheck>& result = results[i];
    if (result && result->digest_matches) continue;
    findings.push_back(
        about_file(graph, *files[i], codes::broken_signature,
                   result ? fmt::format("{} was changed after it was signed by {}", files[i]->label,
                                        result->signer)
                          : fmt::format("{} has a signature that cannot be read", files[i]->label),
                   "replace it with the original file"));
  }
}

}  // namespace

Diagnostics check_integrity(const Graph& graph, unsigned jobs) {
  Diagnostics findings;
  check_record(*graph.project, graph.project->record, findings);
  check_zip(*graph.project, findings);
  check_journals(*graph.project, findings);
  check_signatures(graph, jobs, findings);
  return findings;
}

}  // namespace wheelrepair
