#pragma once

#include "pool/pool.hpp"
#include "support/simulated_device.hpp"
#include "support/support.hpp"

namespace larder::test {

/// A pool over a simulated device.
struct SimulatedPool : SimulatedBackend {
  explicit SimulatedPool(Where where = Where::device) : pool(devices.make_upstream(where, 0)) {}

  detail::Block* take(std::size_t bytes, std::uint64_t stream = 0) {
    return pool.allocate({.bytes = bytes, .stream = stream}, settings);
  }
  void give(detail::Block* block, std::uint64_t stream = 0) {
    pool.release(block, stream, settings);
  }

  Settings settings;
  detail::Pool pool;
};

}  // namespace larder::test
