#include <set>

#include <larder/spaces/unified.hpp>

#include "core/immortal.hpp"
#include "spaces/pools.hpp"

namespace larder::detail {
namespace {

struct Advised {
  std::mutex mutex;
  std::set<const std::byte*> starts;
  std::atomic<bool> any{false};
};

}  // namespace

void prefetch(const void* address, std::size_t bytes, const Stream& stream, bool to_host) {
  if (bytes == 0 || stream.device < 0) return;
  Devices& devices = pools().devices();
  devices.note_in_use(stream.device);
  devices.runtime()->prefetch(address, bytes, to_host ? -1 : stream.device, stream.native);
}

void advise(const void* address, std::size_t bytes, Advice advice) {
  Pools& all = pools();
  if (bytes == 0 || all.devices().runtime() == nullptr) return;
  all.devices().runtime()->advise(address, bytes, advice, all.default_device());
  auto& advised = immortal<Advised>();
  const std::scoped_lock lock(advised.mutex);
  advised.starts.insert(static_cast<const std::byte*>(address));
  advised.any = true;
}

void forget_advice(const std::byte* address, std::size_t bytes) noexcept {
  auto& advised = immortal<Advised>();
  if (!advised.any.load(std::memory_order_relaxed) || has_finalized()) return;
  std::unique_lock lock(advised.mutex);
  const auto first = advised.starts.lower_bound(address);
  const auto last = advised.starts.lower_bound(address + bytes);
  if (first == last) return;
  advised.starts.erase(first, last);
  lock.unlock();
  Pools& all = *started_pools();
  all.devices().runtime()->advise(address, bytes, Advice::none, all.default_device());
}

}  // namespace larder::detail
