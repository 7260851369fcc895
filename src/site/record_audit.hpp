#pragma once

#include "base/text.hpp"

namespace wheelrepair {

struct Member;
struct Project;

struct RecordAudit {
  std::size_t false_rows = 0;  ///< Those that are wrong, or name no file.
  std::size_t unlisted = 0;    ///< Members without a row.
  Strings examples;

  [[nodiscard]] bool is_true() const { return false_rows + unlisted == 0; }
};

/// RECORD.jws and RECORD.p7s, which sign RECORD and are not listed in it.
bool is_record_signature(const Project& project, const Member& member);

/// Compares RECORD with the members of a project that has just been verified.
RecordAudit audit_record(const Project& project);

}  // namespace wheelrepair
