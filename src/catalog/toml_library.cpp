// toml++ itself, compiled once.
#define TOML_IMPLEMENTATION
#include "catalog/table.hpp"
