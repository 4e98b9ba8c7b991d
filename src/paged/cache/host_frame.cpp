#include "paged/cache/host_frame.hpp"

#include <new>

#include "ledger/limits.hpp"
#include "ledger/refusal.hpp"
#include "spaces/pools.hpp"

namespace larder::detail {
namespace {

constexpr std::align_val_t frame_alignment{Heap::alignment};

// Without a GPU, a RAM tier shrinks with no call that waits for a kernel.
Budgets make_room_for_frame(const Request& request, bool may_wait) {
  for (std::size_t spare = 0; (spare = spare_for_unpooled(request, false)) < request.bytes;) {
    const bool is_over_budget = headroom_for(request).bytes < request.bytes;
    const Shortage shortage{request, request.bytes - spare,
                            is_over_budget ? Shortage::budget : Shortage::limit};
    if (may_wait) {
      if (pools().trim() == 0 && !give_way(shortage)) break;
    } else if (pools().devices().runtime() != nullptr ||
               !give_way(shortage, Yielder::Kind::tiers)) {
      return yieldable(shortage) >= shortage.bytes ? Budgets::ignore : Budgets::enforce;
    }
  }
  return Budgets::enforce;
}

}  // namespace

void HostFrame::Free::operator()(std::byte* memory) const noexcept {
  ::operator delete(memory, frame_alignment);
}

HostFrame::HostFrame(std::size_t bytes, bool may_wait) : bytes_(bytes) {
  const Request request{"larder/host pages", bytes, Where::host};
  retry_on_refusal([&] {
    const Budgets budgets = make_room_for_frame(request, may_wait);
    memory_.reset(static_cast<std::byte*>(::operator new(bytes, frame_alignment, std::nothrow)));
    if (!memory_) refuse(request, "the memory is full; free Views, or use smaller pages");
    on_shelf_.emplace(request, address(), budgets);
  });
  count_unpooled(static_cast<std::ptrdiff_t>(bytes_));
}

HostFrame::~HostFrame() { count_unpooled(-static_cast<std::ptrdiff_t>(bytes_)); }

}  // namespace larder::detail
