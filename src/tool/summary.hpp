#pragma once

#include <string>
#include <vector>

namespace larder::tool {

/// Messages that say what the run held, if `larder run` asked for that, and in any case why a
/// pool that was asked for served nothing.
std::vector<std::string> summary();

}  // namespace larder::tool
