#include "paged/paged_array.hpp"

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>

#include "core/text.hpp"
#include "paged/registry.hpp"
#include "spaces/pools.hpp"

namespace larder::detail {
namespace {

std::atomic<Word> last_id{0};

}  // namespace

PagedArray::PagedArray(const std::function<std::shared_ptr<Array>()>& make, const Grid& pages,
                       const std::string& label, std::shared_ptr<Cache> cache)
    : id_(++last_id), cache_(std::move(cache)) {
  state_.emplace(Request{label + " state", sizeof(ViewState), cache_->control_place()},
                 Placement{});
  std::uint64_t* notice = &notice_;
  if (cache_->has_mailbox()) {
    pinned_notice_.emplace(Request{label + " notice", sizeof notice_, Where::pinned}, Placement{});
    notice = reinterpret_cast<std::uint64_t*>(pinned_notice_->address());
  }
  traffic_ = std::make_unique<Traffic>(make(), pages, notice);
  name_ = array().name();
  residence_ = std::make_unique<Residence>(*this, label);
  const ViewState initial{.cache = cache_->state(),
                          .array = this,
                          .traffic = traffic_.get(),
                          .notice = notice,
                          .geometry = geometry(),
                          .id = id_,
                          .failure = {}};
  cache_->copy_control(state(), &initial, sizeof initial);
  registry().add(*this);
}

PagedArray::~PagedArray() { close(); }

void PagedArray::retain() noexcept { references_.fetch_add(1, std::memory_order_relaxed); }

void PagedArray::prepare_for_pagers() noexcept {
  if (!open_) return;
  Launches::SetAside launches;
  try {
    if (cache_->launches()) launches.add(cache_->launches());
    has_been_launched_.store(true, std::memory_order_relaxed);
    traffic_->lender().note_use();
    cache_->note_launch();
    if (cache_->is_on_device()) residence_->hand_to_pagers();
  } catch (const std::exception& error) {
    registry().add_host_failure(*this, error.what());
  }
}

void PagedArray::end_launch() noexcept {
  if (open_ && cache_->launches()) cache_->launches()->end();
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
  Tiers* const tiers = array().tiers();
  try {
    if (tiers != nullptr && !started_pools()->devices().capturing()) tiers->pin(pinner);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): pages go through staging.
  }
}

void PagedArray::fence() {
  residence_->is_with_pagers() ? Kokkos::fence("larder::paged::check") : residence_->fence();
}

void PagedArray::collect() {
  fence();
  // Pinning waits for running kernels, so it is done here and never by a launch.
  if (cache_->has_mailbox() && has_been_launched_ && residence_->is_with_pagers()) pin_store();
  registry().collect(*this);
}

void PagedArray::check() {
  array().standing().require_settled(name_);
  collect();
}

void PagedArray::require_sound(const std::optional<Section>& section) const {
  array().standing().require_sound(name_, section.value_or(traffic_->grid().whole()));
}

void PagedArray::begin_loop(Access access, Generation generation) {
  array().standing().require_settled(name_, access == Access::read);
  residence_->take_from_pagers();
  if (has_pending_) registry().collect(*this);
  if (traffic_->changes().host_work() == 0) return;
  store_stranded();
  const std::uint64_t tolerated = access == Access::overwrite ? Notice::host_overwrites : 0;
  if (generation.number == 0 && traffic_->changes().host_work() > tolerated)
    refuse({Trouble::host_at_work});
}

void PagedArray::empty_frames() {
  ViewFrames frames = lock_frames();
  // A hint to read ahead may still be on its way.
  frames.directory().quiesce(cache_->timeout());
  frames.write_back_all(std::nullopt);
  frames.drop_all();
}

void PagedArray::flush(const std::optional<Section>& section) {
  check();
  store_failure_thrown_ = true;
  store_stranded();
  residence_->write_back(section);
  if (residence_->is_with_pagers()) lock_frames().write_back_all(section);
  store_failure_thrown_ = false;
}

void PagedArray::flush_exactly() {
  const Cache::Plan& plan = cache_->plan();
  const std::size_t cached =
      residence_->is_with_pagers() ? plan.frames * plan.frame_bytes : residence_->bytes();
  traffic_->exactly(cached, [&] { flush(); });
}

void PagedArray::sync_array() {
  store_failure_thrown_ = true;
  try {
    array().sync();
  } catch (const Error& error) {
    throw PagingError(error.what());
  }
  store_failure_thrown_ = false;
}

// After it and a barrier, a rank reads what the others have synced.
void PagedArray::sync() {
  require_sound();
  array().home() != nullptr ? flush_exactly() : flush();
  sync_array();
  if (!share_) return;
  generations().publish();
  share_->has_unsynced_loops = false;
  if (!share_->is_alone()) array().refresh(share_->box);
}

void PagedArray::read(const StridedSpan& out, Frames frames) {
  require_sound(out.section);
  for (const Section& rest : residence_->read(out)) {
    traffic_->note_request(rest);
    stranded_.read_under(out.part(rest), [&] { read_pages(out.part(rest), frames); });
  }
}

void PagedArray::read_pages(const StridedSpan& out, Frames frames) {
  const bool by_grain = traffic_->has_other_grain() && !residence_->is_with_pagers();
  const Grid& grid = by_grain ? traffic_->grain() : traffic_->grid();
  const auto part_on = [&](std::size_t page) { return grid.part_on(page, out); };
  std::vector<std::size_t> pages = grid.pages_of(out.section);
  if (residence_->is_with_pagers()) {
    ViewFrames own = lock_frames();
    std::erase_if(pages, [&](std::size_t page) {
      return own.read(page, part_on(page), frames == Frames::current);
    });
  }
  const std::size_t requests = array().requests_at_once();
  const bool is_on_disk = array().home() != nullptr || !source.empty();
  in_parallel(
      pages.size(),
      [&](std::size_t i) {
        by_grain ? traffic_->read(part_on(pages[i])) : traffic_->read(pages[i], part_on(pages[i]));
      },
      is_on_disk && (out.bytes() >= 4 * MiB || requests > io_threads)
          ? threads_for(array().grid().page_bytes(), requests)
          : 1);
}

void PagedArray::store(const StridedSpan& in) {
  const Grid& grid = traffic_->grid();
  const std::vector<std::size_t> pages = grid.pages_of(in.section);
  if (residence_->is_with_pagers()) {
    ViewFrames frames = lock_frames();
    for (const std::size_t page : pages) frames.evict(page);
  }
  for (const std::size_t page : pages) {
    traffic_->write(page, grid.part_on(page, in));
    residence_->forget(grid.part_on(page, in.section));
  }
}

void PagedArray::write(const StridedSpan& in) {
  try {
    store_stranded();
    // No one else can read an anonymous array, so the store need not have what fits.
    if (!array().is_anonymous() || !residence_->write(in)) store(in);
    array().standing().mend(in.section);
    if (share_ && !share_->owns(in.section)) sync_array();
  } catch (const PagingError&) {
    store_failure_thrown_ = true;
    throw;
  }
}

void PagedArray::store_stranded() {
  const Residence::Lock resident(*residence_);
  stranded_.drain([&](const StridedSpan& kept) {
    store(kept);
    traffic_->changes().add_host_work(Notice::host_at_work, -1);
  });
}

void PagedArray::strand(const StridedSpan& in, const std::string& error) noexcept {
  try {
    residence_->forget(in.section);
    stranded_.keep(in, traffic_->grid().order());
    traffic_->changes().add_host_work(Notice::host_at_work, 1);
    registry().add_host_failure(*this, error);
  } catch (const std::exception&) {
    say_and_fail_at_exit("written bytes were lost: " + error);
  }
}

void PagedArray::count_on_host(const PagingStats& more) {
  const std::scoped_lock lock(stats_mutex_);
  host_stats_.hits += more.hits;
  host_stats_.misses += more.misses;
  host_stats_.evictions += more.evictions;
}

void PagedArray::carry_on(const PagingStats& earlier) {
  count_on_host(earlier);
  traffic_->count(earlier.bytes_read, earlier.bytes_written);
}

void PagedArray::forsake() {
  is_forsaken_ = true;
  const Residence::Lock lock(*residence_);
  residence_->discard();
}

PagingStats PagedArray::stats() {
  PagingStats stats = traffic_->stats();
  const std::scoped_lock lock(stats_mutex_);
  stats.hits = host_stats_.hits + cache_->get(&state()->hits);
  stats.misses = host_stats_.misses + cache_->get(&state()->misses);
  stats.evictions = host_stats_.evictions + cache_->get(&state()->evictions);
  return stats;
}

void PagedArray::report_loss(const std::exception& error) const {
  const std::string message =
      concat(quote(name()), " is released with writes that are not in its store: ", error.what());
  (store_failure_thrown_ ? say : say_and_fail_at_exit)(message);
}

void PagedArray::leave_cache(bool keep_writes) {
  const Residence::Lock resident(*residence_);
  // Frames and service threads point at this object, so there is no giving up here.
  std::optional<ViewFrames> frames;
  while (!frames && residence_->is_with_pagers()) {
    try {
      frames.emplace(*cache_, *traffic_, state(), id_).directory().quiesce(std::chrono::hours(1));
    } catch (const PagingError& error) {
      say(error.what());
      frames.reset();
    }
  }
  try {
    if (keep_writes) {
      const auto write_back = [&] {
        residence_->write_back();
        if (frames) frames->write_back_all(std::nullopt);
      };
      array().home() != nullptr ? traffic_->exactly(0, write_back) : write_back();
      generations().publish();
    }
  } catch (const PagingError& error) {
    report_loss(error);
  }
  if (frames) frames->drop_all();
}

void PagedArray::close() noexcept {
  if (!open_.exchange(false)) return;
  // With no other owner, a volatile store dies with this View, and so would all that is sent to it.
  const bool keep_writes = array().outlives_caller() && !is_forsaken_;
  try {
    fence();
    registry().remove(*this);
    try {
      if (keep_writes) store_stranded();
    } catch (const PagingError& error) {
      report_loss(error);
    }
    leave_cache(keep_writes);
    residence_->close();
    traffic_.reset();
  } catch (const std::exception& error) {
    say_and_fail_at_exit(concat("cannot release ", quote(name()), ": ", error.what()));
    registry().forget(*this);
    residence_->abandon();
    array().remove_listener(traffic_->changes());
  }
  share_.reset();
  residence_.reset();
  pinned_notice_.reset();
  state_.reset();
  cache_.reset();
}

void PagedArray::refuse(const Failure& failure) const {
  throw PagingError(describe_failure(failure, this));
}

}  // namespace larder::detail
