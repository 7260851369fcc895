// toml++ itself, compiled once.
#define TOML_IMPLEMENTATION
// It asserts, or else assumes, what a malformed table's header makes untrue, and then reports that.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#include "catalog/table.hpp"
