#pragma once

#include <string_view>

namespace wheelrepair {

/// The text of data/<name>.toml. Defined in a file that cmake/embed.cmake generates.
std::string_view embedded_data(std::string_view name);

}  // namespace wheelrepair
