// The host's exclusive access to a cache's directory.

#include <set>

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>
#include <larder/paged/detail/cache/directory.hpp>

#include "core/text.hpp"
#include "paged/cache/cache.hpp"
#include "spaces/pools.hpp"

namespace larder::detail {

Cache::DirectoryLock::DirectoryLock(Cache& cache) : cache_(cache), lock_(cache.mutex_) {
  Admission& admission = cache_.state()->admission;
  try {
    close_gate();
    if (cache_.get(&admission.aborted) != 0) recover();
    if (cache_.control_on_host()) {
      directory_ = cache_.directory_at(cache_.control_.address());
      return;
    }
    std::byte* const mirror = cache_.mirror_.value().address();
    directory_ = cache_.directory_at(mirror);
    const std::uint64_t departures = cache_.get(&admission.departures);
    if (cache_.mirrored_at_ != departures) {
      cache_.copy_control(mirror, cache_.control_.address(), cache_.offsets_.pins);
      cache_.mirrored_at_ = departures;
    }
  } catch (...) {
    open_gate();
    throw;
  }
}

Cache::DirectoryLock::~DirectoryLock() {
  try {
    const Offsets& offsets = cache_.offsets_;
    if (changed_ && !cache_.control_on_host()) {
      cache_.copy_control(cache_.control_.address() + offsets.turnover, directory_.turnover,
                          offsets.pins - offsets.turnover);
    }
  } catch (const std::exception& error) {
    say_and_fail_at_exit(error.what());
  }
  open_gate();
}

void Cache::DirectoryLock::open_gate() noexcept {
  std::atomic_ref(*cache_.gate_).store(0);
  if (cache_.launches_) cache_.launches_->resume();
}

// A kernel that was launched since the caller's fence must not find the gate closed.
void Cache::DirectoryLock::close_gate() {
  if (cache_.launches_ && cache_.launches_->pause(cache_.timeout_))
    started_pools()->devices().runtime()->synchronize(cache_.control_.device());
  std::atomic_ref(*cache_.gate_).store(1);
  const auto deadline = std::chrono::steady_clock::now() + cache_.timeout_;
  for (std::uint64_t polls = 1; cache_.get(&cache_.state()->admission.inside) != 0; ++polls) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw PagingError(concat("a team of another thread's kernel has stayed in ",
                               quote(cache_.plan_.label),
                               " for longer than LARDER_PAGING_TIMEOUT"));
    }
    host_pause(polls);
  }
}

void Cache::DirectoryLock::quiesce(std::chrono::milliseconds patience) {
  if (!cache_.service_ || cache_.service_->quiesce(patience, true)) return;
  throw PagingError(concat("the store has still not answered a request of ",
                           quote(cache_.plan_.label),
                           "; nothing is lost, and the call can be made again"));
}

// Teams have undone all that they began, except that a slot with no reply stays locked.
void Cache::DirectoryLock::recover() {
  quiesce(cache_.timeout_);
  auto* const slots = reinterpret_cast<Slot*>(cache_.control_.address() + cache_.offsets_.slots);
  for (std::size_t i = 0; i < cache_.slot_count_; ++i) cache_.put(&slots[i].lock, 0);
  cache_.put(&cache_.state()->admission.aborted, 0);
}

Word Cache::DirectoryLock::find(const ViewState* view, Word view_id, std::uint64_t page) const {
  return LockedSet(directory_, set_of(directory_, page_hash(view_id, page))).find(view, page);
}

std::vector<Word> Cache::DirectoryLock::frames_of(const ViewState* view) const {
  std::vector<Word> frames;
  for (Word index = 0; index < std::min(directory_.turnover->never_used, directory_.frame_count);
       ++index) {
    if (frame(index).state != Frame::unlisted && frame(index).view == view) frames.push_back(index);
  }
  return frames;
}

bool Cache::DirectoryLock::has_pages() const {
  const std::span used(directory_.frames,
                       std::min(directory_.turnover->never_used, directory_.frame_count));
  return std::ranges::any_of(used, [](const Frame& each) { return each.state != Frame::unlisted; });
}

const std::byte* Cache::DirectoryLock::bytes(Word index, ByteRun run) {
  const Allocation& data = cache_.data_.value();
  const std::byte* const start = data.address() + index * cache_.frame_stride_;
  if (cache_.control_on_host()) return start;
  // No team is inside, so the mailbox's staging is free.
  std::byte* const staging = cache_.service_.value().mailbox().staging;
  started_pools()->copy(data.where(), data.device(), staging + run.begin, start + run.begin,
                        run.size);
  return staging;
}

void Cache::DirectoryLock::download(Word index, std::byte* to, std::size_t bytes) const {
  const Allocation& data = cache_.data_.value();
  started_pools()->copy(data.where(), data.device(), to,
                        data.address() + index * cache_.frame_stride_, bytes);
}

void Cache::DirectoryLock::clean_last(Word index) {
  changed_ = true;
  --directory_.frames[index].dirty.count;
  // Teams at the gate must see that the cache is moving.
  const auto now = std::chrono::steady_clock::now();
  if (now - last_progress_ < cache_.timeout_ / 8) return;
  last_progress_ = now;
  Word* const transfers = &cache_.state()->admission.transfers;
  cache_.put(transfers, cache_.get(transfers) + 1);
}

void Cache::DirectoryLock::drop(Word index) {
  changed_ = true;
  LockedSet(directory_, frame(index).set).unlist(index);
  give_free_frame(directory_, index);
}

Cache::Audit Cache::audit() {
  const DirectoryLock directory(*this);
  const CacheState shared = get(state());
  Audit audit{.reservations = shared.admission.requested - shared.admission.released,
              .leases = service_ ? service_->leases() : 0};
  for (std::size_t i = 0; i < slot_count_; ++i) audit.slots += get(&shared.mailbox.slots[i].lock);

  const Turnover turnover = get(shared.directory.turnover);
  audit.lost_frames = std::min<std::size_t>(turnover.never_used, frames_);
  for (auto index = static_cast<Word>(turnover.free_list); index != nothing;) {
    --audit.lost_frames;
    index = directory.frame(index).next;
  }
  std::vector<Pin> pins(plan_.frames);
  copy_control(pins.data(), shared.pins, pins.size() * sizeof(Pin));
  for (const Pin& pin : pins) audit.pins += pin.taken;
  std::set<std::pair<const ViewState*, std::uint64_t>> pages;
  for (Word index = 0; index < plan_.frames; ++index) {
    const Frame& frame = directory.frame(index);
    audit.pins += frame.pins;
    if (frame.state == Frame::unlisted) continue;
    --audit.lost_frames;
    const bool is_stable = frame.state == Frame::valid || frame.state == Frame::partial;
    audit.busy_frames += is_stable && frame.writing == 0 ? 0 : 1;
    audit.duplicate_pages += pages.emplace(frame.view, frame.page).second ? 0 : 1;
  }
  return audit;
}

}  // namespace larder::detail
