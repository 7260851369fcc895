// `show --size`: where the packed bytes go, and what each option would save.
#pragma once

#include "api/plan.hpp"

namespace wheelrepair {

struct Share {
  std::string name;
  std::string_view remark;  ///< Follows the number of files, for a reader.
  std::size_t files = 0;
  std::uint64_t size = 0;
  std::uint64_t packed = 0;
};

/// Each list has its largest share first.
struct SizeReport {
  Share total;
  std::vector<Share> families;  ///< Of the binaries.
  std::vector<Share> kinds;
  std::vector<Share> savings;  ///< Named by their options.
};

SizeReport report_size(Repairs& repairs, const Repair& repair, const Settings& settings);

struct SplitPart {
  std::string name;
  std::uint64_t size = 0;
  Strings dlls;  ///< Of a companion.
};

/// The wheels that `--max-size` gives, the main one last.
std::vector<SplitPart> list_parts(const Repair& repair);

}  // namespace wheelrepair
