// The version of a library that a wheel says that it was compiled with, as torch does of cuDNN.
#pragma once

#include "site/project.hpp"

namespace wheelrepair {

/// Whether the wheel is one that refuses an older release of the family than its build's.
bool checks_version_of(const Project& project, const Family& family);

/// Such as "9.10.2", for each family that the wheel links and states the version of.
std::map<const Family*, std::string> read_build_settings(const Catalog& catalog,
                                                         const Project& project);

/// "9.10" for "9.10.2".
std::string first_two_numbers(std::string_view version);
/// By its first two numbers, as torch compares them. False if either is unknown.
bool is_older_release(std::string_view version, std::string_view than);

}  // namespace wheelrepair
