// A static package index (PEP 503 and 714), and its front page.
#pragma once

#include "report/release_text.hpp"

namespace wheelrepair {

/// From the index's top folder. Every page is made from this file, whose format is a promise.
constexpr std::string_view kIndexContents = "simple/wheelrepair.json";

class PackageIndex {
 public:
  /// The METADATA that lies beside a listed wheel. Empty if it is not there.
  using ReadMetadata = std::function<std::string(const ListedWheel&)>;

  PackageIndex() = default;
  /// From the text of `kIndexContents`. Throws Error if that is damaged.
  PackageIndex(std::string_view contents, const ReadMetadata& read_metadata);

  /// By any spelling of its name. Null if it is not listed.
  [[nodiscard]] const ListedWheel* find(const std::string& file) const;
  [[nodiscard]] Offers offers() const;
  /// One that is listed already keeps its name. The front page has a section for each release.
  void add(const ListedWheels& wheels);
  /// Each file's path from the top folder, and its text. A page comes after those that it links.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> files() const;

 private:
  void put(const ListedWheel& wheel);
  void upgrade_format_1(const std::vector<Strings>& runs, const ReadMetadata& read_metadata);
  [[nodiscard]] ListedWheels wheels_of(const WheelSet& release) const;
  [[nodiscard]] std::string contents() const;
  [[nodiscard]] std::string front_page() const;

  std::map<std::string, ListedWheel> wheels_;
  std::map<std::string, std::string> file_by_identity_;
  std::vector<WheelSet> releases_;  ///< The newest comes first.
};

/// Whether it is a page or constraints file of ours, that nobody has edited since.
bool is_own_page(std::string_view text);

/// Leaves only slashes and what needs no escape in a URL.
std::string percent_encoded(std::string_view path);
std::string percent_decoded(std::string_view url);

}  // namespace wheelrepair
