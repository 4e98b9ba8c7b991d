#pragma once

namespace larder::tool {

/// Says in a few lines what the run held, if `larder run` asked for that, and in any case why a
/// pool that was asked for served nothing.
void say_summary();

}  // namespace larder::tool
