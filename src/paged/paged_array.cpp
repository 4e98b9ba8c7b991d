#include "paged/paged_array.hpp"

#include <cstring>

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>

#include "core/text.hpp"
#include "paged/registry.hpp"
#include "spaces/pools.hpp"

namespace larder::detail {
namespace {

std::atomic<Word> last_id{0};

Geometry geometry_of(const Array& array) {
  const std::size_t element = array.info().type.bytes;
  return {.size = array.bytes() / element,
          .row_elements = array.row_bytes() / element,
          .page_elements = array.page_bytes() / element,
          .element_bytes = element};
}

// Calls `visit(page, extent, offset)` for each page of a range, with the offset in its bytes.
template <class Visit>
void for_each_page(const Geometry& geometry, Range range, const Visit& visit) {
  std::size_t offset = 0;
  for (auto page = geometry.page_of(range.begin); page != geometry.pages_end(range); ++page) {
    const Extent extent = geometry.extent(page, range);
    visit(page, extent, offset);
    offset += extent.size();
  }
}

}  // namespace

PagedArray::PagedArray(Array::Plan plan, const std::string& label, Where where,
                       const Paging& paging)
    : traffic_(std::move(plan)), geometry_(geometry_of(traffic_.array())), id_(++last_id) {
  try {
    pools();
    cache_ = cache_for(name(), label, where, traffic_.array().page_bytes(), paging);
    state_.emplace(Request{label + " state", sizeof(ViewState), cache_->control_place()},
                   Placement{});
    const ViewState initial{.cache = cache_->state(),
                            .traffic = &traffic_,
                            .geometry = geometry_,
                            .id = id_,
                            .failure = {}};
    cache_->copy_control(state(), &initial, sizeof initial);
    registry().add(*this);
  } catch (...) {
    traffic_.array().abandon();
    throw;
  }
}

PagedArray::~PagedArray() { close(); }

// A kernel's functor is copied as it is launched, which is the moment to pin what the store has
// grown by since the last launch.
void PagedArray::retain() noexcept {
  references_.fetch_add(1, std::memory_order_relaxed);
  if (open_ && cache_->has_mailbox()) pin_store();
}

void PagedArray::pin_store() noexcept {
  static constexpr Pinner pinner{[](void* address, std::size_t bytes) {
                                   Runtime* const runtime = started_pools()->devices().runtime();
                                   return runtime == nullptr || runtime->pin(address, bytes);
                                 },
                                 [](void* address) {
                                   Runtime* const runtime = started_pools()->devices().runtime();
                                   if (runtime != nullptr && !has_finalized())
                                     runtime->unpin(address);
                                 }};
  const auto& tiers = traffic_.array().tiers();
  try {
    if (tiers && !started_pools()->devices().capturing()) tiers->pin(pinner);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): pages go through staging.
  }
}

void PagedArray::check() {
  Kokkos::fence("larder::paged::check");
  registry().collect(*this);
}

void PagedArray::write_back(Cache::Visit& visit, Word frame) {
  while (visit.frame(frame).dirty.count != 0) {
    const Extent extent = visit.frame(frame).dirty.last();
    traffic_.write(visit.frame(frame).page, extent.begin, visit.bytes(frame, extent));
    visit.clean_last(frame);
  }
}

// One page that cannot be stored does not hold back the others.
void PagedArray::write_back_all(Cache::Visit& visit) {
  std::exception_ptr first_error;
  for (const Word frame : visit.frames_of(state())) {
    try {
      write_back(visit, frame);
    } catch (const PagingError&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (first_error) std::rethrow_exception(first_error);
}

void PagedArray::sync() {
  check();
  store_failure_thrown_ = true;
  store_stranded();
  Cache::Visit visit(*cache_);
  write_back_all(visit);
  store_failure_thrown_ = false;
}

// Dirty bytes are laid over the store's rather than stored, so a full store cannot trap them.
void PagedArray::read(Range range, std::byte* out) {
  // Stranded bytes must not slip into the store between its reading and their overlay.
  std::unique_lock lock(host_mutex_);
  if (stranded_.empty()) lock.unlock();
  std::vector<std::uint64_t> dirty_pages;
  {
    Cache::Visit visit(*cache_);
    for_each_page(geometry_, range, [&](std::uint64_t page, Extent extent, std::size_t offset) {
      const Word frame = visit.find(state(), id_, page);
      if (frame == nothing || visit.frame(frame).dirty.count == 0) return;
      const ExtentSet& dirty = visit.frame(frame).dirty;
      if (!dirty.covers(extent)) traffic_.read(page, extent.begin, {out + offset, extent.size()});
      for (Word i = 0; i < dirty.count; ++i) {
        const Extent part = dirty.items[i].within(extent);
        if (part.empty()) continue;
        std::memcpy(out + offset + (part.begin - extent.begin), visit.bytes(frame, part).data(),
                    part.size());
      }
      dirty_pages.push_back(page);
    });
  }
  for_each_page(geometry_, range, [&](std::uint64_t page, Extent extent, std::size_t offset) {
    if (std::ranges::binary_search(dirty_pages, page)) return;
    traffic_.read(page, extent.begin, {out + offset, extent.size()});
  });
  if (!lock) return;
  for (const auto& [kept, bytes] : stranded_) {
    const Range common{std::max(kept.begin, range.begin), std::min(kept.end, range.end)};
    if (common.begin >= common.end) continue;
    const std::size_t element = geometry_.element_bytes;
    std::memcpy(out + (common.begin - range.begin) * element,
                &bytes[(common.begin - kept.begin) * element], common.size() * element);
  }
}

void PagedArray::store(Range range, const std::byte* in) {
  {
    Cache::Visit visit(*cache_);
    for_each_page(geometry_, range,
                  [&](std::uint64_t page, Extent /*extent*/, std::size_t /*offset*/) {
                    const Word frame = visit.find(state(), id_, page);
                    if (frame == nothing) return;
                    write_back(visit, frame);
                    visit.drop(frame);
                  });
  }
  for_each_page(geometry_, range, [&](std::uint64_t page, Extent extent, std::size_t offset) {
    traffic_.write(page, extent.begin, {in + offset, extent.size()});
  });
}

void PagedArray::write(Range range, const std::byte* in) {
  try {
    store_stranded();
    store(range, in);
  } catch (const PagingError&) {
    store_failure_thrown_ = true;
    throw;
  }
}

void PagedArray::store_stranded() {
  const std::scoped_lock lock(host_mutex_);
  for (; !stranded_.empty(); stranded_.pop_front()) {
    store(stranded_.front().range, stranded_.front().bytes.data());
    add_host_work(-1);
  }
}

void PagedArray::strand(Range range, const std::byte* in, const std::string& error) noexcept {
  try {
    {
      const std::scoped_lock lock(host_mutex_);
      stranded_.push_back({range, {in, in + range.size() * geometry_.element_bytes}});
      add_host_work(1);
    }
    registry().add_host_failure(*this, error);
  } catch (const std::exception&) {
    say_and_fail_at_exit("written bytes were lost: " + error);
  }
}

void PagedArray::add_host_work(int change) {
  const std::scoped_lock lock(host_mutex_);
  const bool before = host_work_ > 0;
  host_work_ += change;
  if (before != (host_work_ > 0)) cache_->put(&state()->host_at_work, before ? 0 : 1);
}

void PagedArray::count_on_host(std::uint64_t PagingStats::* figure) {
  const std::scoped_lock lock(host_mutex_);
  ++(host_stats_.*figure);
}

PagingStats PagedArray::stats() {
  PagingStats stats = traffic_.stats();
  const std::scoped_lock lock(host_mutex_);
  stats.hits = host_stats_.hits + cache_->get(&state()->hits);
  stats.misses = host_stats_.misses + cache_->get(&state()->misses);
  stats.evictions = host_stats_.evictions + cache_->get(&state()->evictions);
  return stats;
}

void PagedArray::close() noexcept {
  if (!open_.exchange(false)) return;
  // With no other owner, the store dies with this View, and so would all that is sent to it.
  const bool store_lives_on = traffic_.array().tiers().use_count() > 1;
  const auto report = [&](const std::exception& error) {
    const std::string message =
        concat(quote(name()), " is released with writes that are not in its store: ", error.what());
    (store_failure_thrown_ ? say : say_and_fail_at_exit)(message);
  };
  try {
    Kokkos::fence("larder::paged::release");
    registry().remove(*this);
    try {
      if (store_lives_on) store_stranded();
    } catch (const PagingError& error) {
      report(error);
    }
    // Frames and service threads point at this object, so there is no giving up here.
    std::optional<Cache::Visit> visit;
    while (!visit) {
      try {
        visit.emplace(*cache_).quiesce(std::chrono::hours(1));
      } catch (const PagingError& error) {
        say(error.what());
        visit.reset();
      }
    }
    try {
      if (store_lives_on) write_back_all(*visit);
    } catch (const PagingError& error) {
      report(error);
    }
    for (const Word frame : visit->frames_of(state())) visit->drop(frame);
  } catch (const std::exception& error) {
    say_and_fail_at_exit(concat("cannot release ", quote(name()), ": ", error.what()));
    registry().forget(*this);
  }
  state_.reset();
  cache_.reset();
}

void PagedArray::refuse(Trouble trouble, Range range, std::uint64_t page) const {
  throw PagingError(describe_failure({trouble, id_, page, range.begin, range.end}, this));
}

}  // namespace larder::detail
