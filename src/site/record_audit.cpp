#include "site/record_audit.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "site/project.hpp"
#include "wheel/record.hpp"

namespace wheelrepair {
namespace {

bool hash_is_true(const Member& member, std::string_view hash) {
  const std::string algorithm(hash.substr(0, hash.find('=')));
  // From Python's names for those that RECORD may use to OpenSSL's.
  static const std::map<std::string, std::string> others = {
      {"sha384", "sha384"},     {"sha512", "sha512"},     {"sha3_256", "sha3-256"},
      {"sha3_384", "sha3-384"}, {"sha3_512", "sha3-512"}, {"blake2b", "blake2b512"},
      {"blake2s", "blake2s256"}};
  if (algorithm != "sha256" && !others.contains(algorithm)) return false;
  const std::string digest = algorithm == "sha256"
                                 ? member.sha256
                                 : digest_of(*member.open_content(), Hasher(others.at(algorithm)));
  return trim(hash, "=") == algorithm + "=" + to_base64url(digest);
}

std::string fault_of_row(const Project& project, const Member& member, const RecordRow& row) {
  if (project.wheel && project.wheel->stored_name(member.entry.value_or(0)) != row.path)
    return "its name is spelled differently in the archive";
  if (project.wheel && member.path != row.path) return "its name is not portable";
  if (row.hash.empty()) {
    const bool needs_none = !project.wheel || &member == project.find_in_dist_info("RECORD") ||
                            is_record_signature(project, member);
    return needs_none ? "" : "it has no hash";
  }
  if (!hash_is_true(member, row.hash)) return "its hash differs";
  return parse_number(row.size) == member.size ? "" : "its size differs";
}

/// conda edits files after their RECORD is written, and keeps its own list in conda-meta.
bool is_installed_by_conda(const Project& project) {
  return !project.wheel && trim(project.read_in_dist_info("INSTALLER")) == "conda";
}

}  // namespace

bool is_record_signature(const Project& project, const Member& member) {
  return folder_of(member.path) == project.dist_info &&
         (iequals(name_of(member.path), "RECORD.jws") ||
          iequals(name_of(member.path), "RECORD.p7s"));
}

RecordAudit audit_record(const Project& project) {
  constexpr std::size_t kMostExamples = 20;
  RecordAudit audit;
  const auto report = [&](std::size_t& count, std::string_view path, std::string_view fault) {
    ++count;
    if (audit.examples.size() < kMostExamples) {
      audit.examples.push_back(fmt::format("{}: {}", printable(path.substr(0, 300)), fault));
    }
  };
  const Member* const record = project.find_in_dist_info("RECORD");
  if (record == nullptr && project.wheel) report(audit.false_rows, "RECORD", "there is none");
  if (record == nullptr || is_installed_by_conda(project)) return audit;

  std::set<const Member*> listed;
  const std::string own_folder = file_name(project.path) + '/';
  for_each_row(record->text(), [&](const RecordRow& row) {
    std::string fault;
    if (const Member* const member = project.find(replace_all(row.path, "\\", "/"))) {
      fault =
          listed.insert(member).second ? fault_of_row(project, *member, row) : "it is listed twice";
    } else if (project.wheel) {
      fault = "it is not in the wheel";
    } else if (istarts_with(row.path, own_folder) && !row.path.ends_with(".pyc")) {
      fault = "it is not in the folder";
    }
    if (!fault.empty()) report(audit.false_rows, row.path, fault);
  });
  for (const Member* member : project.members_in_order()) {
    if (!listed.contains(member) && member != record && !is_record_signature(project, *member) &&
        !project.other_owner(member->path))
      report(audit.unlisted, member->path, "it is not listed");
  }
  return audit;
}

}  // namespace wheelrepair
