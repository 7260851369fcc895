// data/gpus.toml
#pragma once

#include <map>

#include "base/text.hpp"
#include "base/version.hpp"

namespace wheelrepair {

class Table;

struct LastDriver {
  Version up_to;
  std::string name;
  Version toolkit;
  Version ptx;
};

struct LastRelease {
  std::string family;
  Version up_to;
  std::string release;
};

struct GpuFacts {
  Strings tools;
  Strings build_libraries;
  Strings card_name_fillers;
  std::map<std::string, std::vector<Version>> architectures;
  std::map<std::string, std::vector<Version>> groups;
  std::map<Version, Strings> cards;
  std::map<Version, Strings> other_cards;
  std::map<Version, std::vector<Version>> compilers;  ///< The first toolkit, and any last one.
  std::map<Version, std::string> first_drivers;       ///< By toolkit.
  std::map<Version, std::string> zstd_drivers;        ///< By the CUDA release that they run.
  std::vector<LastDriver> last_drivers;
  std::vector<LastRelease> last_releases;

  /// Adds a file's facts behind those that are there.
  void read(Table& file);
};

}  // namespace wheelrepair
