#pragma once

#include <string>
#include <vector>

namespace larder::detail {

/// A warning for each budget in the settings that has applied to no allocation so far.
std::vector<std::string> unused_budgets();

}  // namespace larder::detail
