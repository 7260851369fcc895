// What follows from all the changes together.
#include <chrono>

#include "base/codes.hpp"
#include "base/error.hpp"
#include "plan/edits.hpp"
#include "site/own_code.hpp"

namespace wheelrepair {
namespace {

std::optional<DosTime> source_date(const std::string& value, Diagnostics& remarks) {
  const std::string_view text = trim(value, " \"");
  if (text.empty()) return std::nullopt;
  const bool negative = text.starts_with('-');
  const auto number = parse_number(text.substr(negative ? 1 : 0));
  if (!number) fail("SOURCE_DATE_EPOCH is not a whole number of seconds: {}", value);
  constexpr std::uint64_t kFirst = 315532800;  // 1980
  constexpr std::uint64_t kLast = 4354819198;  // 2107
  const std::uint64_t seconds = negative ? kFirst : std::clamp(*number, kFirst, kLast);
  if (negative || seconds != *number) {
    remarks.push_back({codes::source_date_clamped, "",
                       fmt::format("SOURCE_DATE_EPOCH is outside the years 1980 to 2107 that a "
                                   "zip file can hold; {} is used",
                                   seconds)});
  }
  const std::chrono::year_month_day day{std::chrono::sys_days(std::chrono::days(seconds / 86400))};
  const auto year = static_cast<unsigned>(static_cast<int>(day.year()) - 1980);
  const std::uint64_t in_day = seconds % 86400;
  return DosTime{
      static_cast<std::uint16_t>(((in_day / 3600) << 11) | ((in_day / 60 % 60) << 5) |
                                 (in_day % 60 / 2)),
      static_cast<std::uint16_t>((year << 9) | (unsigned{day.month()} << 5) | unsigned{day.day()})};
}

/// `License-File` came with Metadata 2.4, and PyPI refuses it in an earlier one.
void settle_licenses(const Project& input, Notes& notes, Project& project) {
  constexpr std::string_view kFolder = "licenses/";
  Strings listed;
  for (const auto& [path, file] : notes.licenses) {
    project.put_text(in_folder(project.dist_info, path), read_text_file(file));
    listed.push_back(path.substr(kFolder.size()));
  }
  if (!notes.unlicensed.empty()) {
    const Strings dlls(notes.unlicensed.begin(), notes.unlicensed.end());
    notes.remarks.push_back({codes::license_not_found, "",
                             "no licence text was found for " + join(dlls, ", "),
                             fmt::format("save each text beside its DLL, as {}.LICENSE or LICENSE, "
                                         "or beside a copy in an `--add-path` folder",
                                         stem_of(dlls.front()))});
  }
  const auto version = first_header(project.read_in_dist_info("METADATA"), "Metadata-Version");
  if (Version::find_in(version.value_or("")) < Version{2, 4}) return;
  const auto unless_dropped = [&](const std::string& file) {
    const std::string path = std::string(kFolder) + file;
    const bool is_dropped =
        input.find_in_dist_info(path) != nullptr && project.find_in_dist_info(path) == nullptr;
    return is_dropped ? std::nullopt : std::optional(file);
  };
  edit_metadata(project, [&](const std::string& text) {
    return add_headers(edit_headers(text, "License-File", unless_dropped), "License-File", listed);
  });
}

void warn_of_voided_signatures(const Project& project, Diagnostics& warnings) {
  std::set<std::string_view> labels;
  for (const BinaryFile* file : project.binaries) {
    if (!file->edit || !file->edit->original->is_signed() || !labels.insert(file->label).second)
      continue;
    warnings.push_back(
        {codes::signature_dropped, file->label,
         fmt::format("{} is edited, which voids its signature; the signature is dropped",
                     file->label),
         "pass `--keep-signed` to leave signed files alone"});
  }
}

void warn_of_second_builds(const Project& project, Diagnostics& warnings) {
  std::map<DllName, const BinaryFile*> earlier;
  for (const BinaryFile* file : project.binaries) {
    if (file->is_added() && !file->origin->is_new && file->name != file->origin->name)
      earlier.emplace(file->origin->name, file);
  }
  for (const BinaryFile* file : project.binaries) {
    if (!file->is_newly_added() || file->is_copy() || !earlier.contains(file->label)) continue;
    warnings.push_back(
        {codes::dlls_duplicated, file->label,
         fmt::format(
             "{} is added, although an earlier repair added it as {}; the two share no state",
             file->label, earlier.at(file->label)->path),
         "repair the original wheel instead"});
  }
}

/// What writing any wheel anew mends.
Diagnostics faults_of_archive(const Project& input) {
  Diagnostics remarks;
  if (!input.wheel) return remarks;
  if (const Strings& faults = input.wheel->structure_faults(); !faults.empty()) {
    remarks.push_back(
        {.code = codes::zip_rewritten,
         .message = "installers or PyPI would refuse the zip's structure, so it is rewritten",
         .details = faults});
  }
  if (!input.record.is_true()) {
    remarks.push_back({codes::record_rewritten, "RECORD",
                       "RECORD did not match the wheel's contents, and is rewritten"});
  }
  return remarks;
}

void require_own_files(const Project& input, const Project& project) {
  for (const auto& [key, member] : project.members) {
    if (!project.installed || input.find(key) == member.get() || !input.is_taken(member->path))
      continue;
    throw Error(
        fmt::format("repairing {} would write {}, which belongs to {}", project.installed->name,
                    member->path, input.other_owner(key).value_or("no project that has a RECORD")),
        "repair its wheel instead, or install the two in separate environments");
  }
}

}  // namespace

void keep_emptied_folders(const Project& input, Project& project) {
  std::set<MemberPath> emptied;
  if (project.layout.own_folder) emptied.insert(project.layout.folder);
  for (const python::Action& action : project.code.actions) {
    if (action.kind == python::Action::Kind::registers) emptied.insert(action.path);
    if (action.is_listed) emptied.insert(folder_of(action.path));
  }
  for (const auto& [key, member] : project.members) {
    for (auto folder = site_folder(key); !folder.empty() && !emptied.empty();
         folder = folder_of(folder))
      emptied.erase(folder);
  }
  for (const auto& [key, member] : input.members) {
    if (emptied.empty() || emptied.erase(site_folder(key)) == 0) continue;
    const std::string keep = in_folder(folder_of(member->path), ".keep");
    const MemberPtr old = input.members.find(keep);
    project.insert(old ? old : Member::of_text(keep, ""));
  }
  for (const python::Action& action : project.code.actions) {
    if (action.kind == python::Action::Kind::registers && is_unmet(project, action))
      project.put_text(in_folder(action.path, ".keep"), "");
  }
}

void drop_record_signatures(Project& project, Diagnostics& remarks) {
  for (const Member* member : project.starting_with(project.dist_info + "/RECORD.")) {
    if (!project.wheel || !is_record_signature(project, *member)) continue;
    remarks.push_back({codes::record_signature_dropped, member->path,
                       member->path + " signs the old RECORD, and is dropped",
                       "sign the repaired wheel again"});
    project.remove(member->path);
  }
}

Finished finish(Planner& planner, const Project& input, const ProjectPtr& project) {
  Notes& notes = planner.notes;
  Project next = *project;
  next.observed.clear();
  next.stand_ins.clear();
  if (next.wheel) next.date = source_date(planner.settings.source_date, notes.remarks);
  keep_emptied_folders(input, next);
  settle_licenses(input, notes, next);
  const Diagnostics mended = faults_of_archive(input);
  append(notes.remarks, mended);
  if (next.members == input.members && next.manifest.excluded == input.manifest.excluded &&
      mended.empty())
    return {share(std::move(next)), false};
  require_own_files(input, next);
  warn_of_voided_signatures(next, notes.warnings);
  warn_of_second_builds(next, notes.warnings);
  drop_record_signatures(next, notes.remarks);
  next.code = reread_own_code(next, planner.settings.custom_patch);
  return {describe(input, share(std::move(next))), true};
}

}  // namespace wheelrepair
