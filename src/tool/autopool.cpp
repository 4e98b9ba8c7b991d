// Larder::autopool: the linker's --wrap sends the stock spaces' calls here.

#include "backend/stock_devices.hpp"
#include "ledger/stock_views.hpp"
#include "spaces/detail/stock_records.hpp"
#include "tool/interposers.hpp"

namespace {

const larder::detail::StockPool* stock_pool() { return &larder_stock_pool; }

[[maybe_unused]] const bool noted = []() noexcept {
  larder::detail::note_presence(larder::detail::Presence::autopool);
  return true;
}();

}  // namespace

#define LARDER_STAND_IN(symbol) __wrap_##symbol
#define LARDER_ORIGINAL(symbol)    \
  extern Function __real_##symbol; \
  Function* const original = __real_##symbol

// The declarations of Kokkos's functions take their linkage from this block.
extern "C" {
LARDER_HOST_SPACES(LARDER_INTERPOSE_SPACE, LARDER_INTERPOSE_ON_INSTANCE)
LARDER_DEVICE_SPACES(LARDER_INTERPOSE_SPACE, LARDER_INTERPOSE_ON_INSTANCE)
}
