#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "catalog/catalog.hpp"
#include "wheelrepair/wheelrepair.hpp"

namespace wheelrepair {

struct Arguments {
  Strings words;  ///< As they were given.
  std::string command;
  std::optional<std::string> near_command;  ///< What a first word that is no file may stand for.
  Strings targets;
  Options options;
  std::shared_ptr<const Catalog> catalog;
  std::optional<Path> config;  ///< The file that some options came from.
  bool versions_are_from_config = false;
  bool json = false;
  int verbosity = 0;  ///< -1 for -q.

  bool dot = false;                                          // show
  bool size = false;                                         // show
  bool markdown = false;                                     // show
  Strings question;                                          // explain
  std::string dll;                                           // why
  Path site;                                                 // index
  std::string base_url;                                      // index
  bool strict = false;                                       // check
  unsigned timeout_seconds = 60;                             // doctor
  std::vector<std::pair<std::string, std::string>> changes;  // replace-needed

  std::optional<std::string> help;  ///< If set, print it and do nothing else.
};

/// `words` lacks the program's name. Throws UsageError.
Arguments parse_arguments(const Strings& words);

}  // namespace wheelrepair
