#pragma once

#include "apply/stage.hpp"

namespace wheelrepair {

/// For a wheel that gains DLLs, adds a CycloneDX SBOM (PEP 770) and their licence texts.
/// `staged.files` holds the plan's writes, in their order.
void stage_provenance(const Analysis& analysis, Staged& staged);

}  // namespace wheelrepair
