// The list of a wheel's bundled DLLs, in CycloneDX. It holds no time, serial number or path of this
// machine, so the output stays reproducible. Its format is a promise: see docs/output.md.
#pragma once

#include "site/project.hpp"

namespace wheelrepair {

constexpr std::string_view kSbomName = "sboms/wheelrepair.cdx.json";

/// By path in site-packages. Empty if the project has none.
std::map<std::string, Origin> read_sbom(const Project& project);
/// Whether the SBOM has a component for it.
bool is_component(const Member& member);
std::string format_sbom(const Project& project);

}  // namespace wheelrepair
