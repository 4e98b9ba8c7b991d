#pragma once

#include <cstddef>

namespace larder::detail {

/// Tells the settings how to learn this process's share of its device, which turns a percentage in
/// them into `limit_device`, now and in every later `configure`. `bytes` is called for that alone.
void set_device_memory(std::size_t (*bytes)());

}  // namespace larder::detail
