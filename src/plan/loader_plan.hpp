#pragma once

#include <string>

#include "plan/plan.hpp"

namespace wheelrepair {

/// For the `.libs` layout: adds to `plan` the snippets and copies that make its DLLs loadable.
/// `home` is the folder that the added DLLs are in.
void plan_loader(const Analysis& analysis, const Options& options, const std::string& home,
                 Plan& plan);

}  // namespace wheelrepair
