#include "ledger/findings/watch.hpp"

#include <bit>
#include <map>

#include "core/bytes.hpp"
#include "core/immortal.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "ledger/findings/sites.hpp"
#include "ledger/findings/wording.hpp"
#include "ledger/state.hpp"
#include "ledger/stock_views.hpp"
#include "ledger/trace/copy_record.hpp"

namespace larder::detail {
namespace {

// Smaller copies are scalars and flags, which a program has to send each time.
constexpr std::size_t least_watched_copy = 4 * KiB;

// What a copy from the host last sent. A source that keeps changing is soon no longer read.
struct Source {
  std::size_t copies = 0;
  std::size_t changes = 0;
  std::optional<std::size_t> digest{};
};
constexpr std::size_t most_changes = 3;
constexpr std::size_t most_sources = 1024;

struct Watcher {
  Mutex mutex;
  Study study;
  std::uint64_t kernels_told = 0;
  std::size_t bytes_since_site = 0;
  std::map<std::array<std::uint64_t, 3>, Source> sources;
};

std::atomic<std::uint64_t> kernels{0};
thread_local bool has_made_large_view = false;

template <class Action>
void with_study(const Action& action) noexcept {
  auto& watch = immortal<Watcher>();
  const std::scoped_lock lock(watch.mutex);
  watch.study.set_time(static_cast<std::uint64_t>(precise_time() - ledger_state_unchecked().start));
  const std::uint64_t launched = kernels_watched();
  watch.study.run_kernels(launched - std::exchange(watch.kernels_told, launched));
  try {
    action(watch.study);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a finding can be spared.
  }
}

std::uint64_t number_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

// Kokkos tells of a copy before it checks it, so the bytes may not all be there.
std::optional<std::size_t> digest_of(const void* address, std::size_t bytes) {
  std::string piece(std::min(bytes, 128 * KiB), '\0');
  std::size_t digest = 0;
  for (std::size_t done = 0; done < bytes; done += piece.size()) {
    piece.resize(std::min(piece.size(), bytes - done));
    if (!try_to_read(piece.data(), static_cast<const char*>(address) + done, piece.size()))
      return std::nullopt;
    digest = digest * 0x9E3779B97F4A7C15 + crc32c_of(bytes_of(piece));
  }
  return digest;
}

// Sets `is_unchanged`, and returns how often this copy has been made.
std::size_t compare_with_last(Copy& copy, const void* from) {
  auto& watch = immortal<Watcher>();
  const std::array<std::uint64_t, 3> key{copy.to, copy.from, copy.bytes};
  std::unique_lock lock(watch.mutex);
  if (watch.sources.size() >= most_sources) watch.sources.clear();
  Source source = watch.sources[key];
  lock.unlock();
  if (++source.copies > 1 && copy.from_where != Where::device && source.changes < most_changes) {
    const std::optional<std::size_t> digest = digest_of(from, copy.bytes);
    copy.is_unchanged = digest && digest == source.digest;
    source.changes = copy.is_unchanged ? 0 : source.changes + 1;
    source.digest = digest;
  }
  lock.lock();
  watch.sources[key] = source;
  return source.copies;
}

// A trace must be whole after a crash, so it has names rather than addresses.
const Site* take_site_for_trace() {
  const Site* const site = take_site();
  if (is_tracing()) names_of(site);
  return site;
}

}  // namespace

bool wants_findings(const Settings& settings) {
  return ledger_enabled &&
         settings.findings.value_or(!settings.report.empty() || !settings.trace.empty() ||
                                    settings.print_level >= 1);
}

bool seeks_findings() noexcept {
  return ledger_state_unchecked().seeks_findings.load(std::memory_order_relaxed);
}

// A series is sampled at its first allocation, its second, its fourth and so on, so that even small
// ones have a site in the loop that makes them.
void prepare_to_watch(Entry& entry) {
  if (entry.provenance == Provenance::larder) return;
  const std::size_t interval = settings().call_sites;
  auto& watch = immortal<Watcher>();
  {
    const std::scoped_lock lock(watch.mutex);
    entry.series = watch.study.series_of(entry.label, entry.where);
    watch.bytes_since_site += entry.bytes;
    const bool is_due = watch.bytes_since_site >= interval;
    if (is_due) watch.bytes_since_site = 0;
    if (interval == unlimited || !(is_due || (entry.series != nullptr &&
                                              std::has_single_bit(entry.series->allocations + 1))))
      return;
  }
  entry.site = take_site_for_trace();
}

void watch_allocation(const Entry& entry) noexcept {
  has_made_large_view = entry.bytes >= large_view;
  with_study([&](Study& study) {
    study.allocate(*entry.series,
                   {entry.label, entry.bytes, number_of(entry.address), entry.provenance,
                    entry.region != nullptr ? std::string_view(*entry.region) : "", entry.site,
                    thread_slot()});
  });
}

void watch_free(Series& series, const Entry& entry) noexcept {
  with_study([&](Study& study) {
    study.free(series, entry.label, entry.bytes, number_of(entry.address));
  });
}

void watch_move(Entry& entry) noexcept {
  with_study([&](Study& study) {
    if (Series* const to = study.series_of(entry.label, entry.where))
      study.move(*std::exchange(entry.series, to), *to, entry.bytes);
  });
}

void watch_region(std::string_view name) noexcept {
  if (seeks_findings())
    with_study(
        [&](Study& study) { study.enter_region(name.substr(0, longest_label), thread_slot()); });
}

void watch_region_end() noexcept {
  if (seeks_findings()) with_study([&](Study& study) { study.leave_region(thread_slot()); });
}

// Kokkos's own kernels for making, filling and copying Views belong to those events.
void watch_kernel(std::string_view name) noexcept {
  if (!seeks_findings()) return;
  if (!name.starts_with("Kokkos::View")) {
    kernels.fetch_add(1, std::memory_order_relaxed);
  } else if (name.starts_with("Kokkos::View::initialization") &&
             std::exchange(has_made_large_view, false)) {
    with_study([&](Study& study) { study.zero(thread_slot()); });
    add_to_trace({.kind = TraceKind::zero});
  }
}

void watch_copy(const CopyEnd& to, const CopyEnd& from, std::size_t bytes) noexcept {
  if (!seeks_findings() || to.address == from.address) return;
  try {
    const std::string to_label = shorten(to.label);
    const std::string from_label = shorten(from.label);
    Copy copy{to_label,
              from_label,
              place_named(to.space),
              place_named(from.space),
              number_of(to.address),
              number_of(from.address),
              bytes};
    const bool is_fill = from.label == "Scalar" || from.label == "(none)";
    const auto is_unmanaged = [](const CopyEnd& end) {
      return end.label.empty() || end.label == "UNMANAGED";
    };
    if (is_fill || (is_unmanaged(to) && is_unmanaged(from)) ||
        bytes < (copy.crosses_the_bus() ? least_watched_copy : large_view))
      return watch_kernel("");
    const bool wants_site =
        copy.crosses_the_bus() && std::has_single_bit(compare_with_last(copy, from.address));
    const Site* const site =
        wants_site && settings().call_sites != unlimited ? take_site_for_trace() : nullptr;
    with_study([&](Study& study) { study.copy(copy, site); });
    add_to_trace(record_of(copy, site));
  } catch (const std::exception&) {
    watch_kernel("");
  }
}

void watch_finalize() noexcept {
  if (seeks_findings()) with_study([](Study& study) { study.finalize(); });
  add_to_trace({.kind = TraceKind::finalize});
}

std::uint64_t kernels_watched() noexcept { return kernels.load(std::memory_order_relaxed); }

void add_watched_findings(Report& report) {
  if (!seeks_findings()) return;
  std::vector<Study::Found> found;
  with_study([&](const Study& study) { found = study.findings(); });
  add_findings(report, std::move(found));
}

}  // namespace larder::detail
