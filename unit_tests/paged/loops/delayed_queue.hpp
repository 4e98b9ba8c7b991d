#pragma once

#include <cstring>
#include <random>

#include "core/system/workers.hpp"
#include "paged/transport/bus.hpp"

namespace larder::test {

/// An instance of a simulated device. Its work runs later, and often late, so that a missing wait
/// gives a wrong result.
class DelayedQueue final : public detail::Queue {
 public:
  ~DelayedQueue() override { worker_.wait_until_idle(); }

  bool is_device() const override { return true; }
  const void* identity() const override { return this; }
  void fence() const override { worker_.wait(); }

  void copy(std::span<const detail::BlockCopy> copies) const override {
    enqueue([all = std::vector(copies.begin(), copies.end())] {
      for (const auto& [to, from, strides] : all)
        detail::copy(to, {{to.section, strides, to.element}, from});
    });
  }

  void zero(std::byte* first, std::size_t bytes) const override {
    enqueue([=] { std::memset(first, 0, bytes); });
  }

  void enqueue(const std::function<void()>& work) const {
    worker_.post([this, work] {
      if (delays_() % 8 == 0)
        std::this_thread::sleep_for(std::chrono::microseconds(delays_() % 300));
      work();
    });
  }

 private:
  mutable std::minstd_rand delays_{5};
  mutable detail::Workers worker_{1};
};

/// While it lives, new caches treat their memory as a device's.
struct SimulatedBus {
  SimulatedBus() {
    detail::Bus::simulate([] { return std::make_shared<DelayedQueue>(); });
  }
  ~SimulatedBus() { detail::Bus::simulate({}); }
};

}  // namespace larder::test
