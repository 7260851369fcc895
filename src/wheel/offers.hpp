// Which of many wheels belong together, by their names and requirements alone.
#pragma once

#include "wheel/metadata.hpp"

namespace wheelrepair {

/// A wheel as an installer sees it in a folder or an index.
struct Offer {
  /// `required` are those of its requirements that always hold, such as "torch==2.7.1".
  Offer(std::string its_file, bool companion, const Strings& required);

  std::string file;
  WheelName name;
  std::string project;  ///< Canonical.
  bool is_companion;
  std::vector<Requirement> requirements;
};

class Offers {
 public:
  void add(Offer offer);
  /// By file name.
  [[nodiscard]] const std::map<std::string, Offer>& all() const { return by_file_; }
  [[nodiscard]] bool has_project(const std::string& name) const {
    return by_project_.contains(name);
  }
  /// The newest first.
  [[nodiscard]] std::vector<const Offer*> meeting(const Requirement& requirement) const;

 private:
  std::map<std::string, Offer> by_file_;
  /// The files, by project and public version, the latest label first.
  std::map<std::string, std::map<ProjectVersion, Strings>> by_project_;
};

/// Wheels whose pins fit each other: one version of each project, and the companions of those.
struct WheelSet {
  std::string name;  ///< Fit for a file, and never changed.
  Strings files;
};

/// Puts every offer into at least one set, the newest set first. The `settled` ones keep their
/// names and their order, and gain what is built on them.
std::vector<WheelSet> group_offers(const Offers& offers, const std::vector<WheelSet>& settled = {});

/// The same for file names that Windows, or an installer, cannot tell apart.
std::string identity_of_wheel(const std::string& file);

}  // namespace wheelrepair
