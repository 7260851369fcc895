// Tells the terms of a licence from a licence manager's key, which goes by the same names.
#pragma once

#include <string_view>

namespace wheelrepair {

/// Whether the file may be published. In doubt it may not: a text that is left out gets a note,
/// and a key that is published cannot be taken back.
bool is_license_text(std::string_view name, std::string_view content);

}  // namespace wheelrepair
