#include "site/member_map.hpp"

#include <fmt/format.h>

#include <catch2/catch_test_macros.hpp>
#include <map>
#include <random>

namespace wheelrepair {

TEST_CASE("a MemberMap behaves as a std::map does, and no change reaches a copy") {
  using Model = std::map<std::string, MemberPtr>;
  const auto agree = [](const MemberMap& map, const Model& model) {
    return map.size() == model.size() &&
           std::ranges::equal(map, model, [](const auto& a, const auto& b) {
             return a.first == b.first && a.second == b.second;
           });
  };
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  MemberMap map;
  Model model;
  std::vector<std::pair<MemberMap, Model>> copies;
  // It grows to many pages, and then loses them all.
  for (int step = 0; step < 3000 || !model.empty(); ++step) {
    const std::string path = fmt::format("Pkg/{}.py", random() % 1000);
    const std::string key = lower(path);
    const MemberPtr old = model.contains(key) ? model.at(key) : nullptr;
    REQUIRE(map.find(path) == old);
    const auto next = map.lower_bound(key);
    REQUIRE((next == map.end() ? nullptr : next->second) ==
            (model.lower_bound(key) == model.end() ? nullptr : model.lower_bound(key)->second));
    if (step < 3000 && random() % 4 != 0) {
      REQUIRE(map.put(model[key] = Member::of_text(path, "")) == old);
    } else {
      REQUIRE(map.erase(path) == old);
      model.erase(key);
    }
    if (step % 500 == 0) copies.emplace_back(map, model);
  }
  CHECK(map.begin() == map.end());
  MemberMap emptied = copies[5].first;
  CHECK(emptied == copies[5].first);
  for (MemberPtr* slot : emptied.slots()) slot->reset();
  CHECK(emptied != copies[5].first);
  for (const auto& [copy, expected] : copies) CHECK(agree(copy, expected));
}

}  // namespace wheelrepair
