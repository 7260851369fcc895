#include "wheel/record_audit.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/paths.hpp"
#include "wheel/record.hpp"

namespace wheelrepair {
namespace {

bool hash_is_true(const Inventory& inventory, std::size_t member, std::string_view hash) {
  const std::string algorithm(hash.substr(0, hash.find('=')));
  std::string digest = inventory.members[member].sha256;
  if (algorithm == "sha384" || algorithm == "sha512") {
    Hasher hasher(algorithm);
    inventory.container->open(member)->stream(
        [&](std::string_view bytes) { hasher.update(bytes); });
    digest = hasher.finish();
  } else if (algorithm != "sha256") {
    return false;
  }
  return trim(hash, "=") == algorithm + "=" + to_base64url(digest);
}

std::string falsehood(const Inventory& inventory, std::size_t member, const RecordRow& row) {
  const bool installed = inventory.wheel == nullptr;
  if (!installed && inventory.wheel->entry(member).name != row.path) {
    return "its name is spelled differently in the archive";
  }
  if (!installed && inventory.members[member].name != row.path) return "its name is not portable";
  if (row.hash.empty()) {
    const bool needs_none = installed || member == inventory.find_in_dist_info("RECORD") ||
                            is_record_signature(inventory, member);
    return needs_none ? "" : "it has no hash";
  }
  if (!hash_is_true(inventory, member, row.hash)) return "its hash differs";
  return parse_number(row.size) == inventory.members[member].size ? "" : "its size differs";
}

}  // namespace

bool is_record_signature(const Inventory& inventory, std::size_t member) {
  const std::string& name = inventory.members[member].name;
  return folder_of(name) == inventory.dist_info &&
         (iequals(name_of(name), "RECORD.jws") || iequals(name_of(name), "RECORD.p7s"));
}

RecordAudit audit_record(const Inventory& inventory) {
  RecordAudit audit;
  const auto record = inventory.find_in_dist_info("RECORD");
  if (!record) {
    if (inventory.wheel != nullptr) audit.falsehoods.emplace_back("there is no RECORD");
    return audit;
  }
  std::vector<bool> listed(inventory.members.size());
  for (const RecordRow& row : parse_record(inventory.read_text(*record))) {
    std::string problem;
    if (const auto member = inventory.find(replace_all(row.path, "\\", "/"))) {
      problem = listed[*member] ? "it is listed twice" : falsehood(inventory, *member, row);
      listed[*member] = true;
    } else if (inventory.wheel != nullptr) {
      problem = "it is not in the wheel";
    } else if (istarts_with(row.path, file_name(inventory.path) + "/") &&
               !row.path.ends_with(".pyc")) {
      problem = "it is not in the folder";
    }
    if (!problem.empty()) audit.falsehoods.push_back(fmt::format("{}: {}", row.path, problem));
  }
  for (std::size_t i = 0; i < listed.size(); ++i) {
    if (!listed[i] && i != *record && !is_record_signature(inventory, i)) {
      audit.unlisted.push_back(inventory.members[i].name);
    }
  }
  return audit;
}

}  // namespace wheelrepair
