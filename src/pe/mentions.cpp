#include "pe/mentions.hpp"

#include "base/limits.hpp"

namespace wheelrepair::pe {
namespace {

constexpr std::size_t kBehind = 2 * limits::kDllNameBytes;
constexpr std::size_t kAhead = 10;  // ".dll" and one more character, in UTF-16.

bool may_be_in_name(char c) {
  return static_cast<unsigned char>(c) >= ' ' && !has(std::string_view(R"(\/:*?"<>|)"), c);
}

}  // namespace

void MentionScanner::feed(std::string_view bytes) {
  window_ += bytes;
  if (window_.size() <= kBehind + kAhead) return;
  scan(window_.size() - kAhead);
  const std::size_t dropped = scanned_ - kBehind;
  window_.erase(0, dropped);
  window_offset_ += dropped;
  scanned_ = kBehind;
}

void MentionScanner::scan(std::size_t end) {
  using std::string_view_literals::operator""sv;
  const std::string_view text = window_;
  for (auto dot = text.find('.', scanned_); dot < end; dot = text.find('.', dot + 1)) {
    const std::string_view rest = text.substr(dot + 1);
    if (istarts_with(rest, "dll") && !is_word_char(rest[3])) record(dot, 1);
    if (istarts_with(rest, "\0d\0l\0l\0"sv) && !is_word_char(rest[7])) record(dot, 2);
  }
  scanned_ = end;
}

void MentionScanner::record(std::size_t dot, std::size_t width) {
  std::string name = "lld.";
  for (std::size_t at = dot; at >= width && name.size() < limits::kDllNameBytes; at -= width) {
    const char c = window_[at - width];
    if (!may_be_in_name(c) || (width == 2 && window_[at - 1] != 0)) break;
    name += lower(c);
  }
  std::ranges::reverse(name);
  offsets_of_[name].push_back(window_offset_ + dot);
}

Strings MentionScanner::finish(const Binary& binary) {
  window_.append(kAhead, '\0');
  scan(window_.size() - kAhead);
  const auto in_link_tables = [&](std::uint64_t offset) {
    return offset < binary.image.SizeOfHeaders ||  // Bound imports.
           std::ranges::any_of(binary.name_ranges, [&](Range r) { return r.holds(offset); });
  };
  Strings names;
  for (const auto& [name, offsets] : offsets_of_) {
    if (!std::ranges::all_of(offsets, in_link_tables)) names.push_back(name);
  }
  return names;
}

}  // namespace wheelrepair::pe
