// What a release page says of a set of wheels: needs, commands, files and licences.
#pragma once

#include "api/release.hpp"
#include "report/document.hpp"

namespace wheelrepair {

/// All that is said of a wheel. An index keeps it, since the wheel need not be at hand later.
struct ListedWheel {
  std::string file;
  std::string url;  ///< Absolute, or from the index's top folder.
  std::uint64_t size = 0;
  std::string sha256;
  std::string metadata_sha256;
  std::string requires_python;
  bool is_companion = false;
  std::string windows;
  unsigned windows_build = 0;
  Strings further_needs;
  Strings gpu_needs;
  Strings excluded;
  Strings required;
  std::map<std::string, std::set<std::string>> licenses;
  Strings requirements;  ///< Those that pip always installs.

  [[nodiscard]] Offer offer() const { return {file, is_companion, requirements}; }
  [[nodiscard]] WheelName name() const { return WheelName::parse(file); }
};

using ListedWheels = std::vector<ListedWheel>;

/// With no URL.
ListedWheel list_for_release(const ReleasedWheel& wheel);

/// In the commands, this stands for the index's top folder, which only its reader's browser knows.
constexpr std::string_view kIndexAddress = "URL-OF-THIS-PAGE/";

/// "torch 2.7.1, torchvision 0.22.1"
std::string title_of(const ListedWheels& wheels);
/// The lines of a constraints file, such as "torch==2.7.1+cu126".
Strings constraints_of(const ListedWheels& wheels);

/// `constraints` is that file's path in an index. With none, the commands install from files.
Document release_text(const ListedWheels& wheels, const std::string& constraints);
/// For wheels that are downloaded: each release under its title, if there are several.
Document text_of_releases(const ListedWheels& wheels);

}  // namespace wheelrepair
