#pragma once

#include <functional>

#include "cli/arguments.hpp"
#include "cli/config.hpp"

namespace wheelrepair {

struct Parsed {
  Arguments arguments;
  /// A file's entry as words. None if it is another command's, or the command line decides.
  std::function<Strings(const Config&, const Config::Entry&)> words_for;
};

/// `from_config` is put right after the command. Throws UsageError.
Parsed parse_words(std::shared_ptr<const Catalog> catalog, const Strings& words,
                   const Strings& from_config = {});

}  // namespace wheelrepair
