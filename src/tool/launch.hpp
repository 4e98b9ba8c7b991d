#pragma once

// What `larder run` and the plug-in tell each other. The names lie outside LARDER_*, which is for
// settings.

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <string_view>

namespace larder::tool {

/// Set where the pool, or a summary at the end, was asked for.
inline constexpr const char* pool_variable = "KOKKOS_TOOLS_LARDER_POOL";
inline constexpr const char* summary_variable = "KOKKOS_TOOLS_LARDER_SUMMARY";

/// Names the datagram socket on which `larder run` hears of each `Stage`. It is an abstract one,
/// so it reaches through any wrapper script and leaves no file behind.
inline constexpr const char* listener_variable = "KOKKOS_TOOLS_LARDER_LISTENER";

enum class Stage : char { started = 's', ended = 'e' };

struct ListenerAddress {
  explicit ListenerAddress(std::string_view name) {
    const std::size_t copied = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
    bytes = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + copied);
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t bytes = 0;
};

}  // namespace larder::tool
