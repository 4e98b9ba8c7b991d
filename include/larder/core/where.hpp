#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace larder {

/// The place of an allocation. It follows the memory space on every build, GPU or not.
enum class Where : std::uint8_t { host, device, unified, pinned };

inline constexpr std::array<Where, 4> all_places{Where::host, Where::device, Where::unified,
                                                 Where::pinned};

constexpr std::string_view name_of(Where where) {
  constexpr std::array<std::string_view, 4> names{"host", "device", "unified", "pinned"};
  return names[static_cast<std::size_t>(where)];
}

/// One value for each place.
template <class T>
struct PerPlace {
  std::array<T, all_places.size()> values{};

  constexpr T& operator[](Where where) { return values[static_cast<std::size_t>(where)]; }
  constexpr const T& operator[](Where where) const {
    return values[static_cast<std::size_t>(where)];
  }
};

}  // namespace larder
