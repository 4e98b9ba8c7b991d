#include "tool/shelving.hpp"

#include <algorithm>
#include <cstring>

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

// A space that Kokkos does not ship counts as host memory, unless it is named after one that does.
Where place_of(const SpaceHandle& space) {
  const std::string_view name(space.name.data(), ::strnlen(space.name.data(), space.name.size()));
  if (name == "Host") return Where::host;
  const auto has = [&](std::string_view word) { return name.find(word) != name.npos; };
  const auto starts = [&](std::string_view word) { return name.starts_with(word); };
  constexpr std::array backends{"Cuda", "HIP", "SYCL", "OpenMPTarget", "OpenACC", "NextSilicon"};
  if (std::ranges::none_of(backends, starts)) return Where::host;
  if (has("Host")) return Where::pinned;
  if (!detail::is_present(detail::Presence::device_memory)) {
    detail::note_presence(detail::Presence::device_memory);
  }
  return has("UVM") || has("Managed") || has("Shared") ? Where::unified : Where::device;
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
      const detail::Request request{
          .label = label, .bytes = bytes, .where = place_of(space), .in_regions = true};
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
