// The versions of Python projects, and the ranges of them that can be required (PEP 440).
#pragma once

#include <compare>

#include "base/text.hpp"

namespace wheelrepair {

class ProjectVersion {
 public:
  /// Unset if the text is no version.
  static std::optional<ProjectVersion> parse(std::string_view text);

  /// In the normal form, such as "2.7.1a0+git.1".
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool has_local() const { return !local_.empty(); }
  [[nodiscard]] ProjectVersion without_local() const;
  /// Without what follows its numbers, and with at most `count` of those.
  [[nodiscard]] ProjectVersion first_numbers(std::size_t count) const;

  std::strong_ordering operator<=>(const ProjectVersion& other) const;
  bool operator==(const ProjectVersion& other) const { return (*this <=> other) == 0; }

 private:
  friend class Specifier;

  /// Of any length, so kept as its digits without leading zeros.
  struct Number {
    std::string digits = "0";

    std::strong_ordering operator<=>(const Number& other) const {
      return digits.size() != other.digits.size() ? digits.size() <=> other.digits.size()
                                                  : digits <=> other.digits;
    }
    bool operator==(const Number&) const = default;
  };

  static std::optional<Number> take_number(std::string_view& text, std::string_view separators);
  void take_suffixes(std::string_view& text);
  [[nodiscard]] Number release_part(std::size_t index) const;
  /// Whether it has the epoch of `other`, and the first `count` numbers of its release.
  [[nodiscard]] bool starts_like(const ProjectVersion& other, std::size_t count) const;

  Number epoch_;
  std::vector<Number> release_;
  std::optional<std::pair<std::string, Number>> pre_;  ///< "a", "b" or "rc".
  std::optional<Number> post_;
  std::optional<Number> dev_;
  Strings local_;
};

/// One clause of a range, such as ">=1.0" or "==2025.3.*".
class Specifier {
 public:
  static std::optional<Specifier> parse(std::string_view text);

  /// A pre-release is judged like any other version, as it is once it is installed.
  [[nodiscard]] bool allows(std::string_view text) const;
  /// The version, if the clause is `==` or `===` with a whole one.
  [[nodiscard]] std::optional<ProjectVersion> pin() const;
  /// "2022" for "==2021.*".
  [[nodiscard]] std::optional<std::string> after_prefix() const;
  /// Its own version, and one just above that.
  [[nodiscard]] Strings boundaries() const;
  [[nodiscard]] std::string text() const { return relation_ + text_; }

 private:
  [[nodiscard]] bool equals(const ProjectVersion& version) const;
  [[nodiscard]] bool is_below(const ProjectVersion& version) const;
  [[nodiscard]] bool is_above(const ProjectVersion& version) const;

  std::string relation_;
  std::string text_;
  ProjectVersion version_;
  bool is_prefix_ = false;
};

struct VersionRange {
  std::vector<Specifier> clauses;

  /// Clauses with commas between them. An empty text allows every version.
  static std::optional<VersionRange> parse(std::string_view text);

  [[nodiscard]] bool allows(std::string_view version) const {
    return std::ranges::all_of(clauses,
                               [&](const Specifier& clause) { return clause.allows(version); });
  }
  /// Whether any version is in both.
  [[nodiscard]] bool overlaps(const VersionRange& other) const;
  /// The same for a clause such as ">=9.7".
  [[nodiscard]] bool overlaps(std::string_view clause) const {
    return overlaps(parse(clause).value_or(VersionRange()));
  }
  /// Whether it allows a version above all that `other` allows.
  [[nodiscard]] bool reaches_beyond(const VersionRange& other) const;
  /// "<9.11" for ">=9.7,<9.11", and "<=8.9" for "==8.9". Empty if it has no end.
  [[nodiscard]] std::string upper_bound() const;
  /// Unset unless it is one clause that names one version.
  [[nodiscard]] std::optional<ProjectVersion> pin() const {
    return clauses.size() == 1 ? clauses[0].pin() : std::nullopt;
  }
  [[nodiscard]] std::string text() const;
};

}  // namespace wheelrepair
