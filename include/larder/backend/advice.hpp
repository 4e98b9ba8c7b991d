#pragma once

#include <cstdint>

namespace larder {

/// A hint on where unified memory should live.
enum class Advice : std::uint8_t { none, read_mostly, prefer_device, prefer_host };

}  // namespace larder
