#include "plan/versions.hpp"

namespace wheelrepair {

std::string VersionSettings::relabel(const std::string& project, const std::string& version) const {
  const auto named = public_versions.find(public_versions.contains(project) ? project : "");
  if (local.empty() && named == public_versions.end()) return version;
  const std::size_t plus = std::min(version.find('+'), version.size());
  const auto relabelled = ProjectVersion::parse(
      (named != public_versions.end() ? named->second.text() : version.substr(0, plus)) +
      (local.empty() ? version.substr(plus) : '+' + local));
  return relabelled ? relabelled->text() : version;
}

}  // namespace wheelrepair
