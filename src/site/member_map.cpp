#include "site/member_map.hpp"

namespace wheelrepair {

MemberMap::Iterator MemberMap::lower_bound(std::string_view key) const {
  const auto page = std::ranges::partition_point(
      pages_, [&](const std::shared_ptr<Page>& one) { return one->back().first < key; });
  if (page == pages_.end()) return end();
  const auto entry =
      std::ranges::partition_point(**page, [&](const Entry& one) { return one.first < key; });
  return {page, static_cast<std::size_t>(entry - (*page)->begin())};
}

MemberPtr MemberMap::find(std::string_view path) const {
  const std::string key = lower(path);
  const Iterator at = lower_bound(key);
  return at != end() && at->first == key ? at->second : nullptr;
}

MemberMap::Page& MemberMap::own(Pages::const_iterator page) {
  std::shared_ptr<Page>& held = pages_[static_cast<std::size_t>(page - pages_.begin())];
  if (held.use_count() > 1) held = std::make_shared<Page>(*held);
  return *held;
}

MemberPtr MemberMap::put(MemberPtr member) {
  constexpr std::ptrdiff_t kFullPage = 128;
  std::string key = lower(member->path);
  Iterator at = lower_bound(key);
  if (at != end() && at->first == key)
    return std::exchange(own(at.page_)[at.index_].second, std::move(member));
  if (at == end()) {
    if (pages_.empty()) pages_.push_back(std::make_shared<Page>());
    at = {std::prev(pages_.end()), pages_.back()->size()};
  }
  Page& page = own(at.page_);
  page.emplace(page.begin() + static_cast<std::ptrdiff_t>(at.index_), std::move(key),
               std::move(member));
  ++size_;
  if (std::ssize(page) == kFullPage) {
    const auto half = page.begin() + (kFullPage / 2);
    pages_.insert(std::next(at.page_),
                  std::make_shared<Page>(std::move_iterator(half), std::move_iterator(page.end())));
    page.erase(half, page.end());
    page.shrink_to_fit();
  }
  return nullptr;
}

MemberPtr MemberMap::erase(std::string_view path) {
  const std::string key = lower(path);
  const Iterator at = lower_bound(key);
  if (at == end() || at->first != key) return nullptr;
  MemberPtr member = at->second;
  Page& page = own(at.page_);
  page.erase(page.begin() + static_cast<std::ptrdiff_t>(at.index_));
  if (page.empty()) pages_.erase(at.page_);
  --size_;
  return member;
}

std::vector<MemberPtr*> MemberMap::slots() {
  std::vector<MemberPtr*> all;
  for (auto page = pages_.begin(); page != pages_.end(); ++page) {
    for (Entry& entry : own(page)) all.push_back(&entry.second);
  }
  return all;
}

}  // namespace wheelrepair
