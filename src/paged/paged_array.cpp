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
  if (!open_ || !cache_->has_mailbox()) return;
  pin_store();
  try {
    if (cache_->is_on_device()) residence_->hand_to_pagers();
  } catch (const std::exception& error) {
    registry().add_host_failure(*this, error.what());
  }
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

void PagedArray::check() {
  fence();
  registry().collect(*this);
}

void PagedArray::begin_loop(Access access, Generation generation) {
  residence_->take_from_pagers();
  if (has_pending_) registry().collect(*this);
  if (traffic_->changes().host_work() == 0) return;
  store_stranded();
  const std::uint64_t tolerated = access == Access::overwrite ? Notice::host_overwrites : 0;
  if (generation.number == 0 && traffic_->changes().host_work() > tolerated)
    refuse({Trouble::host_at_work});
}

void PagedArray::empty_frames() {
  check();
  Cache::DirectoryLock directory(*cache_);
  write_back_all(directory, std::nullopt);
  for (const Word frame : directory.frames_of(state())) directory.drop(frame);
}

std::optional<std::string> PagedArray::take_damage() {
  if (!traffic_->take_damage()) return std::nullopt;
  traffic_->changes().changed(traffic_->grid().whole());
  return concat(
      "the file of ", quote(name()),
      " became shorter or unreadable while it was mapped, so kernels may have read zeros from it");
}

void PagedArray::write_back(Cache::DirectoryLock& directory, Word index) {
  for (const Frame& frame = directory.frame(index); frame.dirty.count != 0;
       directory.clean_last(index)) {
    const Fragment fragment = frame.dirty.last();
    const std::byte* const bytes = directory.bytes(
        index, geometry().span(fragment, geometry().whole(frame.page & ~private_bit)));
    traffic_->write(frame.page, traffic_->span_in(frame.page, fragment, bytes), frame.revision);
  }
}

// One page that cannot be stored does not hold back the others.
void PagedArray::write_back_all(Cache::DirectoryLock& directory,
                                const std::optional<Section>& section) {
  std::vector<Word> frames = directory.frames_of(state());
  std::ranges::sort(frames, {}, [&](Word frame) { return directory.frame(frame).page; });
  try_all(frames.size(), [&](std::size_t i) {
    const Section page =
        traffic_->grid().section_of(directory.frame(frames[i]).page & ~private_bit);
    if (!section || !page.within(*section).empty()) write_back(directory, frames[i]);
  });
}

void PagedArray::flush(const std::optional<Section>& section) {
  check();
  store_failure_thrown_ = true;
  store_stranded();
  residence_->write_back(section);
  Cache::DirectoryLock directory(*cache_);
  write_back_all(directory, section);
  store_failure_thrown_ = false;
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
  flush();
  sync_array();
  if (!share_) return;
  stamp_unpublished();
  share_->has_unsynced_loops = false;
  if (!share_->is_alone()) array().refresh(share_->box);
}

bool PagedArray::copy_if_current(Cache::DirectoryLock& directory, Word index,
                                 const StridedSpan& out) {
  const Frame& frame = directory.frame(index);
  if (frame.state != Frame::valid || traffic_->changes().last_change(frame.page) > frame.revision)
    return false;
  copy_from_frame(directory, index, out);
  return true;
}

void PagedArray::copy_from_frame(Cache::DirectoryLock& directory, Word index,
                                 const StridedSpan& out) {
  const StridedBox whole =
      traffic_->grid().strided_box_of(directory.frame(index).page & ~private_bit);
  const ByteRun run{static_cast<Word>(whole.offset_of(out.section.begin)),
                    static_cast<Word>(whole.part(out.section).span())};
  copy(out, {whole, directory.bytes(index, run)});
}

void PagedArray::overlay(Cache::DirectoryLock& directory, Word index, const StridedSpan& out) {
  const Frame& frame = directory.frame(index);
  const std::uint64_t page = frame.page & ~private_bit;
  for (Word i = 0; i < frame.dirty.count; ++i) {
    const Fragment fragment = frame.dirty.items[i];
    const Section common = traffic_->section_of(page, fragment).within(out.section);
    for (const Section& part :
         traffic_->changes().surviving(page, common, frame.revision, is_private(frame.page))) {
      copy_from_frame(directory, index, out.part(part));
    }
  }
}

void PagedArray::read(const StridedSpan& out, Frames frames) {
  for (const Section& rest : residence_->read(out)) read_pages(out.part(rest), frames);
}

// Dirty bytes are laid over the store's rather than stored, so a full store cannot trap them.
void PagedArray::read_pages(const StridedSpan& out, Frames frames) {
  // Stranded bytes must not slip into the store between its reading and their overlay.
  std::unique_lock lock(host_mutex_);
  if (stranded_.empty()) lock.unlock();
  const Grid& grid = traffic_->grid();
  const auto part_on = [&](std::size_t page) { return grid.part_on(page, out); };
  std::vector<std::size_t> pages = grid.pages_of(out.section);
  {
    Cache::DirectoryLock directory(*cache_);
    std::erase_if(pages, [&](std::size_t page) {
      const Word shared = directory.find(state(), id_, page);
      const Word unstored = directory.find(state(), id_, page | private_bit);
      if (frames == Frames::current && shared != nothing && unstored == nothing &&
          copy_if_current(directory, shared, part_on(page))) {
        return true;
      }
      const bool is_dirty = shared != nothing && directory.frame(shared).dirty.count != 0;
      if (!is_dirty && unstored == nothing) return false;
      const bool is_all_there =
          is_dirty && directory.frame(shared).dirty.covers(geometry(), geometry().whole(page)) &&
          traffic_->changes().last_change(page) <= directory.frame(shared).revision;
      if (!is_all_there) traffic_->read(page, part_on(page));
      if (is_dirty) overlay(directory, shared, part_on(page));
      if (unstored != nothing) overlay(directory, unstored, part_on(page));
      return true;
    });
  }
  const std::size_t requests = array().requests_at_once();
  const bool is_on_disk = array().home() != nullptr || !source.empty();
  in_parallel(
      pages.size(), [&](std::size_t i) { traffic_->read(pages[i], part_on(pages[i])); },
      is_on_disk && (out.bytes() >= 4 * MiB || requests > io_threads)
          ? threads_for(array().grid().page_bytes(), requests)
          : 1);
  if (!lock) return;
  for (const auto& [layout, bytes] : stranded_) {
    const Section common = layout.section.within(out.section);
    if (!common.empty()) copy(out.part(common), {layout, bytes.data()});
  }
}

void PagedArray::store(const StridedSpan& in) {
  const Grid& grid = traffic_->grid();
  const std::vector<std::size_t> pages = grid.pages_of(in.section);
  {
    Cache::DirectoryLock directory(*cache_);
    for (const std::size_t page : pages) {
      for (const std::uint64_t listed : {std::uint64_t{page}, page | private_bit}) {
        for (Word frame = nothing; (frame = directory.find(state(), id_, listed)) != nothing;
             directory.drop(frame)) {
          write_back(directory, frame);
        }
      }
    }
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
    if (array().is_anonymous() && residence_->write(in)) return;
    store(in);
    if (share_ && !share_->owns(in.section)) sync_array();
  } catch (const PagingError&) {
    store_failure_thrown_ = true;
    throw;
  }
}

void PagedArray::store_stranded() {
  const Residence::Lock resident(*residence_);
  const std::scoped_lock lock(host_mutex_);
  for (; !stranded_.empty(); stranded_.pop_front()) {
    store({stranded_.front().layout, stranded_.front().bytes.data()});
    traffic_->changes().add_host_work(Notice::host_at_work, -1);
  }
}

void PagedArray::strand(const StridedSpan& in, const std::string& error) noexcept {
  try {
    {
      Stranded kept{StridedBox::dense(in.section, traffic_->grid().order(), in.element),
                    Bytes(in.bytes())};
      copy({kept.layout, kept.bytes.data()}, in);
      residence_->forget(in.section);
      const std::scoped_lock lock(host_mutex_);
      stranded_.push_back(std::move(kept));
      traffic_->changes().add_host_work(Notice::host_at_work, 1);
    }
    registry().add_host_failure(*this, error);
  } catch (const std::exception&) {
    say_and_fail_at_exit("written bytes were lost: " + error);
  }
}

void PagedArray::count_on_host(const PagingStats& more) {
  const std::scoped_lock lock(host_mutex_);
  host_stats_.hits += more.hits;
  host_stats_.misses += more.misses;
  host_stats_.evictions += more.evictions;
}

PagingStats PagedArray::stats() {
  PagingStats stats = traffic_->stats();
  const std::scoped_lock lock(host_mutex_);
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
  std::optional<Cache::DirectoryLock> directory;
  while (!directory) {
    try {
      directory.emplace(*cache_).quiesce(std::chrono::hours(1));
    } catch (const PagingError& error) {
      say(error.what());
      directory.reset();
    }
  }
  try {
    if (keep_writes) {
      residence_->write_back();
      write_back_all(*directory, std::nullopt);
      stamp_unpublished();
    }
  } catch (const PagingError& error) {
    report_loss(error);
  }
  for (const Word frame : directory->frames_of(state())) directory->drop(frame);
}

void PagedArray::close() noexcept {
  if (!open_.exchange(false)) return;
  // With no other owner, a volatile store dies with this View, and so would all that is sent to it.
  const bool keep_writes = array().outlives_caller();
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
