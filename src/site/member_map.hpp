#pragma once

#include <iterator>

#include "wheel/member.hpp"

namespace wheelrepair {

/// A project's members, sorted by their paths in lower case, which are the keys.
///
/// Each step copies a project to change a few of torch's 11,000 members. So they are kept in pages,
/// and copies share a page until one of them changes it.
class MemberMap {
 public:
  using Entry = std::pair<std::string, MemberPtr>;

 private:
  using Page = std::vector<Entry>;
  using Pages = std::vector<std::shared_ptr<Page>>;

 public:
  /// Any change to the map invalidates it.
  class Iterator {
   public:
    using value_type = Entry;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    const Entry& operator*() const { return (**page_)[index_]; }
    const Entry* operator->() const { return &**this; }
    Iterator& operator++() {
      if (++index_ == (*page_)->size()) *this = Iterator(std::next(page_), 0);
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
    bool operator==(const Iterator&) const = default;

   private:
    friend MemberMap;
    Iterator(Pages::const_iterator page, std::size_t index) : page_(page), index_(index) {}

    Pages::const_iterator page_;
    std::size_t index_ = 0;
  };

  [[nodiscard]] Iterator begin() const { return {pages_.begin(), 0}; }
  [[nodiscard]] Iterator end() const { return {pages_.end(), 0}; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] Iterator lower_bound(std::string_view key) const;
  /// Null if there is none. This ignores letter case, as `erase` does.
  [[nodiscard]] MemberPtr find(std::string_view path) const;
  bool operator==(const MemberMap& other) const { return std::ranges::equal(*this, other); }

  /// Returns the member whose place it takes, or null.
  MemberPtr put(MemberPtr member);
  /// Returns the member, or null.
  MemberPtr erase(std::string_view path);
  /// For replacing members, on any number of threads, by others of the same paths.
  [[nodiscard]] std::vector<MemberPtr*> slots();

 private:
  /// The page, which no other map has from now on.
  Page& own(Pages::const_iterator page);

  Pages pages_;  ///< None is empty.
  std::size_t size_ = 0;
};

}  // namespace wheelrepair
