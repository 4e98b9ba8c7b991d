#pragma once

#include <larder/backend/detail/atomics.hpp>
#include <larder/paged/detail/cache/state.hpp>

namespace larder::detail {

KOKKOS_INLINE_FUNCTION void pause_after([[maybe_unused]] std::uint64_t polls) {
  KOKKOS_IF_ON_HOST((host_pause(polls);))
  KOKKOS_IF_ON_DEVICE((device_pause();))
}

/// One wait of one team. It ends when the cache is aborted, or when nothing in the cache has moved
/// for the timeout, and then it aborts the cache so that the kernel drains.
class Wait {
 public:
  KOKKOS_FUNCTION Wait(CacheState& cache, Awaited what) : cache_(cache), what_(what) {}

  /// Pauses between two polls. Returns false when the wait must end.
  KOKKOS_FUNCTION bool again() {
    pause_after(++polls_);
    return polls_ % polls_per_look != 0 || look();
  }

  /// The same for polls that cost the host something: they come ever more rarely.
  KOKKOS_FUNCTION bool again_later() {
    for (std::uint64_t pauses = Kokkos::min<std::uint64_t>(polls_ / 8, 16) + 1; pauses > 0;
         --pauses) {
      if (!again()) return false;
    }
    return true;
  }

  /// Ends every wait in the cache, and leaves word of what this one was for.
  KOKKOS_FUNCTION void abort() const {
    store_release(&cache_.admission.aborted, 1 + static_cast<Word>(what_));
  }

  /// Why it ended.
  KOKKOS_FUNCTION Failure failure() const {
    return {.trouble = trouble_, .first = static_cast<std::uint64_t>(what_)};
  }

 private:
  static constexpr std::uint64_t polls_per_look = 64;
  // The end of a wait on a device that cannot see the host's clock advance.
  static constexpr Word most_looks_per_tick = 1U << 24;

  KOKKOS_FUNCTION Word milliseconds() const {
    KOKKOS_IF_ON_HOST((return host_milliseconds();))
    KOKKOS_IF_ON_DEVICE((return peek<Scope::system>(cache_.mailbox.milliseconds);))
  }

  LARDER_OUT_OF_LINE bool look() {
    Admission& admission = cache_.admission;
    trouble_ = Trouble::aborted;
    if (peek(&admission.aborted) != 0) return false;
    const std::uint64_t progress = peek(&admission.departures) + peek(&admission.transfers);
    const Word now = milliseconds();
    looks_this_tick_ = now == last_tick_ ? looks_this_tick_ + 1 : 0;
    last_tick_ = now;
    if (polls_ == polls_per_look || progress != progress_) {
      progress_ = progress;
      since_ = now;
    }
    const Word patience =
        what_ == Awaited::generation ? cache_.generation_milliseconds : cache_.timeout_milliseconds;
    if (now - since_ <= patience && looks_this_tick_ < most_looks_per_tick) {
      return true;
    }
    // A generation's waiter aborts only once its failure has stuck, since that alone names the
    // page.
    if (what_ != Awaited::generation) abort();
    trouble_ = Trouble::timed_out;
    return false;
  }

  CacheState& cache_;
  Awaited what_;
  Trouble trouble_ = Trouble::none;
  std::uint64_t polls_ = 0;
  std::uint64_t progress_ = 0;
  Word since_ = 0;
  Word last_tick_ = 0;
  Word looks_this_tick_ = 0;
};

}  // namespace larder::detail
