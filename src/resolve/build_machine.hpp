// The machine that a repair takes DLLs from. One command reads each of its folders and files once.
#pragma once

#include "locate/locations.hpp"
#include "locate/provenance.hpp"
#include "resolve/disk.hpp"

namespace wheelrepair {

class BuildMachine {
 public:
  using Locate = std::function<Locations(Arch, const Releases&)>;

  explicit BuildMachine(Locate locate, bool will_copy = false)
      : disk(will_copy), locate_(std::move(locate)) {}

  /// For a wheel of that architecture, which was built with those releases.
  const Locations& locations(Arch arch, const Releases& built_with) {
    Strings key = {std::string(to_string(arch))};
    for (const Release& release : built_with) key.push_back(release.text());
    if (!locations_.contains(key)) locations_.emplace(key, locate_(arch, built_with));
    return locations_.at(key);
  }

  Disk disk;
  ProvenanceFinder provenances;

 private:
  Locate locate_;
  std::map<Strings, Locations> locations_;
};

}  // namespace wheelrepair
