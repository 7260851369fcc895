// Where the outputs go, and whether that would lose a file.
#pragma once

#include "api/settings.hpp"

namespace wheelrepair {

Path output_folder(const Path& wheel, const Settings& settings);
/// Of the main wheel, whose name is `name`.
Path output_path(const Path& wheel, const std::string& name, const Settings& settings);

/// Throws Error if two targets would be written to one file, and UsageError if new versions are
/// why.
void require_distinct_outputs(const std::vector<Path>& targets, const Settings& settings);
/// Throws Error if writing to `path` would replace the input unasked, or another file beside it.
void require_harmless(const Path& input, const Path& path, bool is_changed,
                      const Settings& settings);

}  // namespace wheelrepair
