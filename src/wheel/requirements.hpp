// Which of a wheel's requirements hold on the machines that can install it.
#pragma once

#include "packaging/requirement.hpp"
#include "wheel/metadata.hpp"

namespace wheelrepair {

/// The values of the markers on each of those machines, as far as they differ.
class Installers {
 public:
  Installers() = default;
  Installers(const Tags& tags, const VersionRange& requires_python);

  /// Whether pip installs it on all of them, with no extra asked for.
  [[nodiscard]] bool always_need(const Requirement& requirement) const;
  /// Whether it does on any, with one of these extras or with none.
  [[nodiscard]] bool may_need(const Requirement& requirement, const Strings& extras) const;
  /// Unset if no Python fits both the tags and Requires-Python.
  [[nodiscard]] std::optional<Version> oldest_python() const {
    return pythons_.empty() ? std::nullopt : std::optional(pythons_.front());
  }
  [[nodiscard]] std::optional<Version> newest_python() const {
    return pythons_.empty() ? std::nullopt : std::optional(pythons_.back());
  }
  [[nodiscard]] const std::vector<Version>& pythons() const { return pythons_; }

 private:
  std::vector<MarkerValues> machines_;
  std::vector<Version> pythons_;
};

/// Those that installers can read, each once.
std::vector<Requirement> requirements_in(std::string_view metadata);
/// Empty if the text is no requirement.
std::string required_name(std::string_view requirement);

}  // namespace wheelrepair
