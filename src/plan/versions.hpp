// What becomes of a version by `--local-version` and `--set-version`.
#pragma once

#include "packaging/requirement.hpp"

namespace wheelrepair {

struct VersionSettings {
  std::string local;
  /// By project. The key is empty if the set has only one.
  std::map<std::string, ProjectVersion> public_versions;

  /// What a project's version becomes.
  [[nodiscard]] std::string relabel(const std::string& project, const std::string& version) const;
};

}  // namespace wheelrepair
