#pragma once

// The C interface of Kokkos Tools, as far as the plug-in needs it. Kokkos keeps it stable.

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace larder::tool {

/// A Kokkos that announces an earlier revision is older than 4.0, and may not declare its version.
inline constexpr std::uint64_t known_interface = 20211015;

struct SpaceHandle {
  std::array<char, 64> name;

  std::string_view text() const { return {name.data(), ::strnlen(name.data(), name.size())}; }
};

struct ToolSettings {
  bool requires_global_fencing;
  std::array<bool, 255> reserved;
};

struct ToolActions {
  void (*fence)(std::uint32_t device);
  std::array<void (*)(), 31> reserved;
};

}  // namespace larder::tool
