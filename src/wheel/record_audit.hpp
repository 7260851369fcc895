#pragma once

#include "base/text.hpp"
#include "wheel/inventory.hpp"

namespace wheelrepair {

struct RecordAudit {
  Strings falsehoods;  ///< One line for each row that is wrong, or names no file.
  Strings unlisted;    ///< Members without a row.

  [[nodiscard]] bool is_true() const { return falsehoods.empty() && unlisted.empty(); }
};

/// RECORD.jws and RECORD.p7s, which sign RECORD and are not listed in it.
bool is_record_signature(const Inventory& inventory, std::size_t member);

/// Compares RECORD with the members of a verified inventory.
RecordAudit audit_record(const Inventory& inventory);

}  // namespace wheelrepair
