#include "packaging/version.hpp"

#include <tuple>
#include <utility>

namespace wheelrepair {
namespace {

constexpr std::string_view kSeparators = "._-";
constexpr std::string_view kSpaces = " \t\n\r\f\v";

/// Takes one of `words`, with any separator before and after it.
std::optional<std::string_view> take_word(std::string_view& text,
                                          std::initializer_list<std::string_view> words) {
  const std::size_t separator = !text.empty() && has(kSeparators, text[0]) ? 1 : 0;
  for (const std::string_view word : words) {
    if (!text.substr(separator).starts_with(word)) continue;
    text.remove_prefix(separator + word.size());
    if (!text.empty() && has(kSeparators, text[0])) text.remove_prefix(1);
    return word;
  }
  return std::nullopt;
}

bool is_number(std::string_view text) {
  return std::ranges::all_of(text, is_digit);
}

}  // namespace

std::optional<ProjectVersion::Number> ProjectVersion::take_number(std::string_view& text,
                                                                  std::string_view separators) {
  const std::size_t start = separators.empty() ? 0 : 1;
  if (start == 1 && (text.empty() || !has(separators, text[0]))) return std::nullopt;
  const std::size_t end = std::min(text.find_first_not_of("0123456789", start), text.size());
  if (end == start) return std::nullopt;
  const std::size_t first = std::min(text.find_first_not_of('0', start), end - 1);
  Number number{std::string(text.substr(first, end - first))};
  text.remove_prefix(end);
  return number;
}

void ProjectVersion::take_suffixes(std::string_view& text) {
  if (const auto word = take_word(text, {"alpha", "beta", "preview", "pre", "rc", "a", "b", "c"})) {
    pre_ = {word->front() <= 'b' ? std::string(1, word->front()) : "rc",
            take_number(text, "").value_or(Number())};
  }
  post_ = take_number(text, "-");
  if (!post_ && take_word(text, {"post", "rev", "r"}))
    post_ = take_number(text, "").value_or(Number());
  if (take_word(text, {"dev"})) dev_ = take_number(text, "").value_or(Number());
}

std::optional<ProjectVersion> ProjectVersion::parse(std::string_view text) {
  if (!is_ascii(text)) return std::nullopt;
  const std::string folded = lower(trim(text, kSpaces));
  const std::size_t plus = std::min(folded.find('+'), folded.size());
  std::string_view rest = std::string_view(folded).substr(0, plus);
  if (rest.starts_with('v')) rest.remove_prefix(1);
  ProjectVersion version;
  std::optional<Number> part = take_number(rest, "");
  if (part && rest.starts_with('!')) {
    version.epoch_ = *part;
    part = take_number(rest, "!");
  }
  for (; part; part = take_number(rest, ".")) version.release_.push_back(*part);
  version.take_suffixes(rest);
  if (version.release_.empty() || !rest.empty()) return std::nullopt;
  for (rest = std::string_view(folded).substr(plus); !rest.empty();) {
    std::string_view word = rest.substr(1, rest.substr(1).find_first_of(kSeparators));
    rest.remove_prefix(1 + word.size());
    if (word.empty() || !std::ranges::all_of(word, is_word_char)) return std::nullopt;
    version.local_.push_back(is_number(word) ? take_number(word, "").value_or(Number()).digits
                                             : std::string(word));
  }
  return version;
}

std::string ProjectVersion::text() const {
  std::string text = epoch_ == Number() ? "" : epoch_.digits + '!';
  for (const Number& part : release_) text += (&part == release_.data() ? "" : ".") + part.digits;
  if (pre_) text += pre_->first + pre_->second.digits;
  if (post_) text += ".post" + post_->digits;
  if (dev_) text += ".dev" + dev_->digits;
  return local_.empty() ? text : text + '+' + join(local_, ".");
}

ProjectVersion ProjectVersion::without_local() const {
  ProjectVersion version = *this;
  version.local_.clear();
  return version;
}

ProjectVersion::Number ProjectVersion::release_part(std::size_t index) const {
  return index < release_.size() ? release_[index] : Number();
}

bool ProjectVersion::starts_like(const ProjectVersion& other, std::size_t count) const {
  for (std::size_t i = 0; i < count; ++i) {
    if (release_part(i) != other.release_part(i)) return false;
  }
  return epoch_ == other.epoch_;
}

std::strong_ordering ProjectVersion::operator<=>(const ProjectVersion& other) const {
  const std::size_t length = std::max(release_.size(), other.release_.size());
  const auto key = [&](const ProjectVersion& v) {
    std::vector<Number> release = v.release_;
    release.resize(length);
    // 1.dev0 < 1a0 < 1 < 1.post0.dev0 < 1.post0, and of local parts words come before numbers.
    const int phase = v.pre_ ? 1 : v.dev_ && !v.post_ ? 0 : 2;
    std::vector<std::tuple<bool, std::size_t, std::string>> local;
    local.reserve(v.local_.size());
    for (const std::string& part : v.local_)
      local.emplace_back(is_number(part), is_number(part) ? part.size() : 0, part);
    return std::tuple(v.epoch_, release, phase, v.pre_, v.post_, !v.dev_, v.dev_, local);
  };
  return key(*this) <=> key(other);
}

std::optional<Specifier> Specifier::parse(std::string_view text) {
  text = trim(text, kSpaces);
  Specifier specifier;
  for (const std::string_view relation : {"===", "==", "!=", "~=", "<=", ">=", "<", ">"}) {
    if (specifier.relation_.empty() && text.starts_with(relation)) specifier.relation_ = relation;
  }
  text = trim(text.substr(specifier.relation_.size()), kSpaces);
  specifier.text_ = text;
  if (specifier.relation_ == "===") {
    const bool is_one_word =
        text.find_first_of(std::string(kSpaces) + ";)") == std::string_view::npos;
    return is_one_word ? std::optional(specifier) : std::nullopt;
  }
  const bool is_equality = specifier.relation_ == "==" || specifier.relation_ == "!=";
  specifier.is_prefix_ = is_equality && text.ends_with(".*");
  if (specifier.is_prefix_) text.remove_suffix(2);
  const auto version = ProjectVersion::parse(text);
  if (specifier.relation_.empty() || !version || text != trim(text, kSpaces)) return std::nullopt;
  const bool has_suffix = version->pre_ || version->post_ || version->dev_ || version->has_local();
  if ((specifier.is_prefix_ && has_suffix) || (!is_equality && version->has_local()) ||
      (specifier.relation_ == "~=" && version->release_.size() < 2))
    return std::nullopt;
  specifier.version_ = *version;
  return specifier;
}

std::optional<ProjectVersion> Specifier::pin() const {
  return relation_.starts_with("==") ? ProjectVersion::parse(text_) : std::nullopt;
}

bool Specifier::equals(const ProjectVersion& version) const {
  if (is_prefix_) return version.starts_like(version_, version_.release_.size());
  return version_ == (version_.has_local() ? version : version.without_local());
}

/// `<1.0` does not let in 1.0a1.
bool Specifier::is_below(const ProjectVersion& version) const {
  ProjectVersion limit = version_;
  if (!limit.pre_ && !limit.dev_) limit.dev_ = ProjectVersion::Number();
  return version < limit;
}

/// `>1.0` lets in neither 1.0.post1 nor 1.0+local.
bool Specifier::is_above(const ProjectVersion& version) const {
  ProjectVersion own = version.without_local();
  if (own.post_ && !version_.post_ && !version_.dev_) {
    own.post_.reset();
    own.dev_.reset();
  }
  return own > version_;
}

bool Specifier::allows(std::string_view text) const {
  if (relation_ == "===") return iequals(text, text_);
  const auto version = ProjectVersion::parse(text);
  if (!version) return false;
  if (relation_ == "==" || relation_ == "!=") return equals(*version) == (relation_ == "==");
  if (relation_ == "<") return is_below(*version);
  if (relation_ == ">") return is_above(*version);
  if (relation_ == "<=") return version->without_local() <= version_;
  return version->without_local() >= version_ &&
         (relation_ == ">=" || version->starts_like(version_, version_.release_.size() - 1));
}

ProjectVersion ProjectVersion::first_numbers(std::size_t count) const {
  ProjectVersion start;
  start.epoch_ = epoch_;
  start.release_ = release_;
  start.release_.resize(std::min(count, release_.size()));
  return start;
}

std::optional<std::string> Specifier::after_prefix() const {
  if (!is_prefix_ || relation_ != "==") return std::nullopt;
  Strings numbers = split(version_.text(), ".");
  numbers.back() = std::to_string(parse_number(numbers.back()).value_or(0) + 1);
  return join(numbers, ".");
}

Strings Specifier::boundaries() const {
  if (relation_ == "===") return {text_};
  return {version_.text(), version_.first_numbers(SIZE_MAX).text() + ".0.0.0.0.1"};
}

/// Two ranges that share a version share one at, or just above, the boundary of some clause.
bool VersionRange::overlaps(const VersionRange& other) const {
  Strings candidates = {"0"};
  for (const VersionRange* range : {this, &other}) {
    for (const Specifier& clause : range->clauses) append(candidates, clause.boundaries());
  }
  return std::ranges::any_of(candidates, [&](const std::string& version) {
    return allows(version) && other.allows(version);
  });
}

bool VersionRange::reaches_beyond(const VersionRange& other) const {
  const std::string end = other.upper_bound();
  if (end.empty()) return false;
  const std::string above = end.starts_with("<=") ? '>' + end.substr(2) : ">=" + end.substr(1);
  return overlaps(above);
}

std::string VersionRange::upper_bound() const {
  for (const Specifier& clause : clauses) {
    if (clause.text().starts_with('<')) return clause.text();
    if (const auto only = clause.pin()) return "<=" + only->text();
    if (const auto next = clause.after_prefix()) return '<' + *next;
  }
  return "";
}

std::string VersionRange::text() const {
  Strings texts(clauses.size());
  std::ranges::transform(clauses, texts.begin(), &Specifier::text);
  return join(texts, ",");
}

std::optional<VersionRange> VersionRange::parse(std::string_view text) {
  VersionRange range;
  for (const std::string& clause : split(text, ",")) {
    if (trim(clause, kSpaces).empty()) continue;
    const auto specifier = Specifier::parse(clause);
    if (!specifier) return std::nullopt;
    range.clauses.push_back(*specifier);
  }
  return range;
}

}  // namespace wheelrepair
