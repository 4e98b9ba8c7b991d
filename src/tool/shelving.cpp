#include "tool/shelving.hpp"

#include "core/text.hpp"
#include "ledger/refusal.hpp"
#include "ledger/stock_views.hpp"
#include "tool/run.hpp"

namespace larder::tool {
namespace {

struct AnnouncedView final : detail::StockView {
  AnnouncedView() : StockView(false) {}
  ~AnnouncedView() override { close_entry(line); }
  detail::Entry& entry() override { return line; }

  detail::Entry line;
};

Where place_of(const SpaceHandle& space) {
  const Where where = detail::place_named(space.text());
  if ((where == Where::device || where == Where::unified) &&
      !detail::is_present(detail::Presence::device_memory)) {
    detail::note_presence(detail::Presence::device_memory);
  }
  return where;
}

}  // namespace

void shelve(const SpaceHandle& space, const char* label, const void* address,
            std::uint64_t bytes) noexcept {
  if (address == nullptr || detail::announcer() != detail::Announcer::kokkos) return;
  if (detail::is_pooled_stock_view(address)) return;
  try {
    auto view = std::make_unique<AnnouncedView>();
    view->address = address;
    if constexpr (detail::ledger_enabled) {
      const detail::Request request{.label = label,
                                    .bytes = bytes,
                                    .where = place_of(space),
                                    .in_regions = true,
                                    .provenance = detail::Provenance::stock};
      detail::retry_on_refusal([&] { open_entry(view->line, request, address); });
    }
    add_stock_view(std::move(view));
  } catch (const std::exception& error) {
    stop_program(detail::concat(error.what(),
                                "\nKokkos had allocated it already, so the program stops here."));
  }
}

void unshelve(const void* address) noexcept {
  if (detail::announcer() == detail::Announcer::kokkos) detail::remove_stock_view(address, false);
}

}  // namespace larder::tool
