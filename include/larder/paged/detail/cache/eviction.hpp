#pragma once

// Chooses the page that loses its frame.
//
// A page is cold until it is used a second time. Hot pages are spared while they fill at most
// three quarters of the cache, so a scan cannot push them out. While no page is wanted again soon
// after its load, the run is a stream, and a worker takes back the frame that it just left: that
// frame is in the processor's cache, and the rest of the page cache stays as it is for the next
// pass. A history of the pages evicted lately reveals reuse that this would otherwise hide.

#include <larder/paged/detail/cache/directory.hpp>

namespace larder::detail {

KOKKOS_INLINE_FUNCTION std::uint64_t* history_of(const CacheState& cache, std::uint64_t hash) {
  return &cache.history[static_cast<Word>(hash >> 8) % cache.directory.frame_count];
}

KOKKOS_INLINE_FUNCTION void note_eviction(const CacheState& cache, std::uint64_t hash) {
  poke(history_of(cache, hash), (hash >> 32 << 32) | peek(&cache.directory.turnover->misses));
}

/// Notes reuse if the page was loaded or evicted, at miss `then`, less than a cache ago.
KOKKOS_INLINE_FUNCTION bool note_if_recent(const Directory& directory, Word then) {
  const Word now = peek(&directory.turnover->misses);
  if (now - then >= directory.frame_count) return false;
  poke(&directory.turnover->reuse_seen_at, now);
  return true;
}

/// For a frame that has just been listed.
KOKKOS_INLINE_FUNCTION void note_miss(const CacheState& cache, LockedSet& set, Word index,
                                      std::uint64_t hash) {
  const std::uint64_t evicted = peek(history_of(cache, hash));
  if (evicted >> 32 == hash >> 32 && note_if_recent(cache.directory, static_cast<Word>(evicted))) {
    set.set_hot(index, true);
  }
  cache.directory.frames[index].loaded_at = count(&cache.directory.turnover->misses, 1);
}

/// Pins a valid frame. Teams that share a page at one time make one use of it.
KOKKOS_INLINE_FUNCTION void pin_hit(const Directory& directory, LockedSet& set, Word index) {
  Frame& frame = directory.frames[index];
  const Word others = frame.pins;
  poke(&frame.pins, others + 1);
  if (others != 0 || frame.hot != 0) return;
  set.set_hot(index, true);
  note_if_recent(directory, frame.loaded_at);
}

/// For a valid frame that the team could only read.
KOKKOS_INLINE_FUNCTION void unpin_unwritten(const Directory& directory, Word index) {
  Frame& frame = directory.frames[index];
  const LockedSet set(directory, frame.set, LockedSet::Release::pokes);
  poke(&frame.pins, frame.pins - 1);
}

/// A frame that one team is evicting, and the state to which a failure returns it.
struct Victim {
  Word frame = nothing;
  Word state = Frame::valid;
};

/// Needs the frame's set.
KOKKOS_INLINE_FUNCTION Victim begin_eviction(const Directory& directory, Word index) {
  Frame& frame = directory.frames[index];
  const Victim victim{index, frame.state};
  poke(&frame.state, Frame::evicting);
  return victim;
}

KOKKOS_INLINE_FUNCTION Victim try_to_evict(const Directory& directory, Word index, bool may_cool) {
  Frame& frame = directory.frames[index];
  const auto is_stable = [&] {
    const Word state = load_acquire(&frame.state);
    return state == Frame::valid || state == Frame::partial;
  };
  if ((peek(&frame.hot) != 0 && !may_cool) || !is_stable()) return {};
  const Word home = peek(&frame.set);
  LockedSet set(directory, home);
  // In this order: `set` is written before `state`.
  if (!is_stable() || peek(&frame.set) != home || frame.pins != 0) return {};
  if (frame.hot == 0) return begin_eviction(directory, index);
  if (may_cool) set.set_hot(index, false);
  return {};
}

/// Finds none only while other teams hold every frame.
LARDER_OUT_OF_KERNEL Victim find_victim(const CacheState& cache, Word hint) {
  const Directory& directory = cache.directory;
  Turnover& turnover = *directory.turnover;
  const Word frames = directory.frame_count;
  const bool streaming = (peek(&turnover.misses) - peek(&turnover.reuse_seen_at)) / 2 >= frames;
  if (streaming && hint < frames) {
    if (const Victim victim = try_to_evict(directory, hint, false); victim.frame != nothing) {
      return victim;
    }
  }
  LARDER_ROLLED
  for (Word tries = 0; tries < 3 * frames; ++tries) {
    const bool may_cool = tries >= frames || peek(&turnover.hot_frames) > frames - frames / 4 - 1;
    const Victim victim = try_to_evict(directory, count(&turnover.hand, 1) % frames, may_cool);
    if (victim.frame != nothing) return victim;
  }
  return {};
}

}  // namespace larder::detail
