#pragma once

#include <functional>

#include "cli/arguments.hpp"
#include "cli/config.hpp"

namespace wheelrepair {

struct Parsed {
  Arguments arguments;
  /// Sets the option of a file's entry, and returns the arguments as they are then. Unset if the
  /// entry does not apply to this command line. Throws UsageError.
  std::function<std::optional<Arguments>(const Config&, const Config::Entry&)> take;
};

/// Throws UsageError.
Parsed parse_words(std::shared_ptr<const Catalog> catalog, const Strings& words);

}  // namespace wheelrepair
