// Spaces separate both a list's items and a name's words, as in "3.5 GTX 780 Ti". So the longest
// run of words that names a card is taken first.
#include "gpu/cards.hpp"

#include <span>

#include "base/error.hpp"
#include "base/paths.hpp"

namespace wheelrepair {
namespace {

constexpr std::string_view kBetweenWords = " \t\r\n\"'-";

std::optional<Version> parse_capability(std::string text) {
  constexpr unsigned kAboveAnyMajor = 30;  // So the 580 of "GTX 580" is not taken for 58.0.
  constexpr unsigned kFirstWithMinor = 20;
  // "5.2(5.0)" is a cubin for 5.2, compiled with the features of 5.0.
  if (text.ends_with(')')) text.erase(std::min(text.find('('), text.size()));
  // Nobody means 1.2 by a bare 12.
  if (parse_number(text).value_or(kFirstWithMinor) < kFirstWithMinor) text += ".0";
  for (const std::string_view prefix : {"sm_", "sm", "compute_"}) {
    if (text.starts_with(prefix)) text.erase(0, prefix.size());
  }
  if (text.ends_with('a') || text.ends_with('f')) text.pop_back();
  if (!contains(text, ".") && text.size() > 1) text.insert(text.size() - 1, ".");
  const auto version = Version::find_in(text);
  return version && version->text() == text && version->major > 0 &&
                 version->major < kAboveAnyMajor && version->minor < 10
             ? version
             : std::nullopt;
}

class CardParser {
 public:
  explicit CardParser(const Catalog& catalog) : facts_(catalog.gpus) {
    for (const auto* cards : {&facts_.cards, &facts_.other_cards}) {
      for (const auto& [capability, names] : *cards) {
        for (const std::string& name : names) learn(name, capability);
      }
    }
    cards_of_.merge(short_names_);
  }

  /// Returns the first item that it could not read.
  std::optional<std::string> add(const std::string& value) {
    std::optional<std::string> unread;
    for (const std::string& item : split(value, ";,")) {
      if (!add_item(item) && !unread) unread = trim(item, kBetweenWords);
    }
    return unread;
  }

  [[nodiscard]] const CardList& list() const { return list_; }

 private:
  using Card = std::pair<Version, std::string>;  ///< Its capability and name.

  void learn(const std::string& name, Version capability) {
    Strings words = split(lower(name), kBetweenWords);
    add_once(cards_of_[join(words, "")], Card(capability, name));
    // "K80" and "1080 Ti" need no brand. But "Ti" or "Black" alone is no card.
    while (words.size() > 1 && !std::ranges::any_of(words.front(), is_digit) &&
           words.front() != "titan") {
      words.erase(words.begin());
      add_once(short_names_[join(words, "")], Card(capability, name));
    }
  }

  /// `nvidia-smi -L` writes "GPU 0: NAME (UUID: ...)".
  static std::string without_listing(std::string item) {
    item.erase(std::min(item.find("(uuid"), item.size()));
    return matches("*gpu ?*: *", item) ? item.substr(item.find(':') + 1) : item;
  }

  /// What follows a card's name without being another card: the 100 of "P104-100", the 3 of
  /// "3 GB", the "Blackwell" of "RTX PRO 6000 Blackwell".
  [[nodiscard]] bool is_part_of_name(std::span<const std::string> words, Version card) const {
    const std::string& word = words.front();
    if (facts_.architectures.contains(word)) return has(facts_.architectures.at(word), card);
    return parse_number(word) && (word.size() > 2 || (words.size() > 1 && words[1] == "gb"));
  }

  bool add_item(const std::string& item) {
    const Strings words =
        split(replace_all(without_listing(lower(item)), "+ptx", ""), kBetweenWords);
    const std::vector<Card>* named = nullptr;
    bool has_card = false;
    bool has_stray_word = false;
    for (std::span<const std::string> rest = words; !rest.empty();) {
      const auto [length, cards] = find_card(rest);
      if (cards != nullptr) {
        add_cards(*cards);
        named = cards;
        has_card = true;
      } else if ((named != nullptr && is_part_of_name(rest, named->front().first)) ||
                 add_word(rest.front())) {
        has_card = true;
      } else {
        has_stray_word |= !matches_any(facts_.card_name_fillers, rest.front());
      }
      rest = rest.subspan(std::max<std::size_t>(length, 1));
    }
    return words.empty() || (has_card && !has_stray_word);
  }

  /// How many words the name has, and its cards. Null if the words start with no name.
  [[nodiscard]] std::pair<std::size_t, const std::vector<Card>*> find_card(
      std::span<const std::string> words) const {
    constexpr std::size_t kLongestName = 5;
    for (std::size_t length = std::min(words.size(), kLongestName); length > 0; --length) {
      const auto name = words.first(length);
      const auto card = cards_of_.find(join({name.begin(), name.end()}, ""));
      if (card != cards_of_.end()) return {length, &card->second};
    }
    return {0, nullptr};
  }

  void add_cards(const std::vector<Card>& cards) {
    for (const auto& [capability, product] : cards) {
      add_named({capability});
      add_once(list_.products[capability], product);
    }
  }

  bool add_word(const std::string& word) {
    if (facts_.architectures.contains(word)) {
      add_named(facts_.architectures.at(word));
    } else if (facts_.groups.contains(word)) {
      for (const Version card : facts_.groups.at(word)) add_once(list_.cards, card);
    } else if (word == "all") {
      for (const auto& card : facts_.cards) add_once(list_.cards, card.first);
    } else if (const auto capability = parse_capability(word)) {
      add_named({*capability});
    } else {
      return false;
    }
    return true;
  }

  void add_named(const std::vector<Version>& cards) {
    for (const Version card : cards) add_once(list_.cards, card);
    list_.named.insert(cards.begin(), cards.end());
  }

  const GpuFacts& facts_;
  std::map<std::string, std::vector<Card>> cards_of_;     ///< By the words, run together.
  std::map<std::string, std::vector<Card>> short_names_;  ///< A full name comes first.
  CardList list_;
};

}  // namespace

std::vector<Version> CardList::for_toolkit(const Catalog& catalog,
                                           const Releases& built_with) const {
  std::vector<Version> kept = cards;
  std::erase_if(kept, [&](Version card) {
    return !named.contains(card) && (is_newer_than_toolkit(catalog, card, built_with) ||
                                     last_toolkit_if_passed(catalog, card, built_with));
  });
  return kept;
}

CardList parse_gpus(const Catalog& catalog, const Strings& values) {
  if (values.empty()) return {};
  CardParser parser(catalog);
  for (const std::string& value : values) {
    if (split(value, ";," + std::string(kBetweenWords)).empty())
      throw UsageError("`--gpu` needs a card or a compute capability, such as 6.1");
    const auto unread = parser.add(value);
    if (!unread) continue;
    throw UsageError(
        fmt::format("`--gpu {}` is not a compute capability, or a card that is known", *unread),
        "write it as 6.1, sm_61, \"GTX 1060\", Pascal or \"5.0;6.0+PTX\"; `nvidia-smi "
        "--query-gpu=compute_cap --format=csv` prints a card's number");
  }
  return parser.list();
}

GpuSettings make_gpu_settings(const Catalog& catalog, const Strings& values,
                              const Environment& environment) {
  GpuSettings settings{parse_gpus(catalog, values), {}};
  const std::string list = variable(environment, "TORCH_CUDA_ARCH_LIST");
  if (list.empty()) return settings;
  CardParser parser(catalog);
  parser.add(list);  // What it cannot read, such as "Auto", is the build's business.
  settings.built_for = parser.list();
  return settings;
}

Version oldest_of_generation(const Catalog& catalog, Version card) {
  Version oldest = card;
  for (const auto& [name, cards] : catalog.gpus.architectures) {
    for (const Version other : cards) {
      if (has(cards, card) && other.major == card.major) oldest = std::min(oldest, other);
    }
  }
  return oldest;
}

bool is_newer_than_toolkit(const Catalog& catalog, Version card, const Releases& built_with) {
  const auto toolkit = release_in(built_with, catalog.fatbin_toolkit);
  const auto range = catalog.gpus.compilers.find(card);
  return toolkit && range != catalog.gpus.compilers.end() &&
         Version{toolkit->major, toolkit->minor.value_or(0)} < range->second.front();
}

std::optional<Version> last_toolkit_if_passed(const Catalog& catalog, Version card,
                                              const Releases& built_with) {
  const auto toolkit = release_in(built_with, catalog.fatbin_toolkit);
  const auto range = catalog.gpus.compilers.find(card);
  if (!toolkit || range == catalog.gpus.compilers.end() || range->second.size() < 2)
    return std::nullopt;
  const Version last = range->second.back();
  return Version{toolkit->major, toolkit->minor.value_or(0)} > last ? std::optional(last)
                                                                    : std::nullopt;
}

}  // namespace wheelrepair
