#include "ledger/buffers.hpp"

#include <algorithm>

#include "ledger/limits.hpp"

namespace larder::detail {

CountedBuffer::CountedBuffer(std::string_view label, const void* address, std::size_t bytes)
    : on_shelf_({.label = label, .bytes = bytes, .in_scope = false}, address, Budgets::ignore),
      bytes_(bytes) {
  count_unpooled(static_cast<std::ptrdiff_t>(bytes));
}

CountedBuffer::~CountedBuffer() { count_unpooled(-static_cast<std::ptrdiff_t>(bytes_)); }

std::size_t room_for_buffers(std::size_t held) {
  const MemoryUse use = use_of(Physical::host);
  return std::clamp(use.spare() + held - std::min(held, use.excess()), use.limit / 16,
                    use.limit / 4);
}

}  // namespace larder::detail
