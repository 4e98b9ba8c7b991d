// When a cache has its frames.

#include <larder/spaces/detail/kokkos_teams.hpp>

#include "paged/cache/cache.hpp"
#include "paged/cache/residence.hpp"
#include "spaces/pools.hpp"

namespace larder::detail {

Request Cache::frames_request(std::size_t frames) const {
  return {.label = plan_.label,
          .bytes = frames * frame_stride_,
          .where = plan_.where,
          .in_scope = false,
          .scope = scope_};
}

void Cache::take_frames() {
  const std::size_t fitting =
      plan_.is_elastic ? room_->capacity(frames_request(0)) / frame_stride_ : unlimited;
  const std::size_t frames = std::clamp<std::size_t>(
      std::max(fitting / 2, std::min<std::size_t>(fitting, 4)), 1, plan_.frames);
  frames_bytes_ = data_.emplace(frames_request(frames), Placement{}).bytes();
  frames_ = frames;
  has_idle_frames_ = true;
}

// No frame has a page, so the directory starts afresh.
void Cache::show_frames() {
  const DirectoryLock lock(*this);
  const Turnover fresh;
  copy_control(control_.address() + offsets_.turnover, &fresh, sizeof fresh);
  mirrored_at_.reset();
  put(&state()->directory.frame_count, static_cast<Word>(frames_));
  std::byte* const data = data_ ? data_->address() : nullptr;
  if (control_on_host()) return std::atomic_ref(state()->data).store(data);
  copy_control(static_cast<void*>(&state()->data), static_cast<const void*>(&data), sizeof data);
}

void Cache::admit_view(Residence& view) {
  const std::scoped_lock lock(frames_mutex_);
  if (!data_) {
    if (!plan_.is_elastic) room_->clear();
    take_frames();
    show_frames();
  }
  admitted_.insert(&view);
  has_idle_frames_ = false;
}

void Cache::dismiss_view(Residence& view) {
  const std::scoped_lock lock(frames_mutex_);
  admitted_.erase(&view);
  has_idle_frames_ = admitted_.empty();
}

// On a device, a Pager may have come by a View that no launch copied. Its frames must stay.
void Cache::give_up_frames() {
  if (!has_idle_frames_) return;
  if (is_on_device()) Kokkos::fence("larder::paged::give_up_frames");
  const std::scoped_lock lock(frames_mutex_);
  if (!has_idle_frames_.exchange(false) || DirectoryLock(*this).has_pages()) return;
  data_.reset();
  frames_bytes_ = 0;
  show_frames();
}

void Cache::note_launch() noexcept {
  const std::thread::id own = std::this_thread::get_id();
  if (launcher_.load(std::memory_order_relaxed) != own &&
      launcher_.exchange(own) != std::thread::id())
    has_several_launchers_ = true;
}

std::size_t Cache::yieldable(const Shortage& shortage) {
  const bool is_own = !has_several_launchers_ && launcher_.load() == std::this_thread::get_id();
  const bool is_free = has_idle_frames_ || is_own;
  return is_free && frames_bytes_ != 0 && !is_launching() && host_work().idle() &&
                 shortage.is_eased_by(frames_request(0))
             ? frames_bytes_.load()
             : 0;
}

bool Cache::give_way(const Shortage& shortage) {
  if (yieldable(shortage) == 0) return false;
  try {
    for (;;) {
      std::unique_lock lock(frames_mutex_);
      if (admitted_.empty()) break;
      if (has_several_launchers_ || launcher_.load() != std::this_thread::get_id()) return false;
      Residence& view = **admitted_.begin();
      const std::optional<Residence::Lock> idle = view.lock_if_idle();
      lock.unlock();
      if (!idle || !view.leave_frames()) return false;
    }
    give_up_frames();
  } catch (const PagingError&) {
    return false;
  }
  return frames_bytes_ == 0;
}

}  // namespace larder::detail
