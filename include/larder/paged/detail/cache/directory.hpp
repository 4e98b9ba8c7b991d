#pragma once

// Which frame holds which page. A page hashes to a set, and a set is a chain of frames, so one
// that is full of pinned pages simply grows.

#include <larder/paged/detail/protocol/wait.hpp>

namespace larder::detail {

KOKKOS_INLINE_FUNCTION std::uint64_t page_hash(Word view_id, std::uint64_t page) {
  return mix(page ^ (std::uint64_t{view_id} << 44));
}

KOKKOS_INLINE_FUNCTION Word set_of(const Directory& directory, std::uint64_t hash) {
  return static_cast<Word>(hash) & (directory.set_count - 1);
}

/// Holds one set. Nobody holds two, or waits while holding one, so taking it needs no deadline.
class LockedSet {
 public:
  /// What its next holder must see: all that this team has written, or only what it has poked.
  enum class Release : std::uint8_t { all, pokes };

  KOKKOS_FUNCTION LockedSet(const Directory& directory, Word index, Release release = Release::all)
      : directory_(directory), index_(index), release_(release), set_(directory.sets[index]) {
    for (std::uint64_t polls = 1; !try_swap(&set_.lock, 0, 1); ++polls) pause_after(polls);
  }
  LockedSet(const LockedSet&) = delete;
  LockedSet& operator=(const LockedSet&) = delete;
  KOKKOS_FUNCTION ~LockedSet() {
    release_ == Release::all ? store_release(&set_.lock, 0) : release_pokes(&set_.lock, 0);
  }

  KOKKOS_FUNCTION Word find(const ViewState* view, std::uint64_t page) const {
    Word index = set_.head;
    while (index != nothing && (frame(index).page != page || frame(index).view != view)) {
      index = frame(index).next;
    }
    return index;
  }

  /// Gives an unlisted frame to a page, pinned once.
  KOKKOS_FUNCTION void list(Word index, ViewState* view, std::uint64_t page, std::uint64_t revision,
                            Word state) {
    Frame& listed = frame(index);
    listed.view = view;
    listed.page = page;
    listed.revision = revision;
    listed.pins = 1;
    listed.lent = nullptr;
    poke(&listed.next, set_.head);
    poke(&listed.set, index_);
    store_release(&listed.state, state);
    set_.head = index;
  }

  KOKKOS_FUNCTION void unlist(Word index) {
    Word* link = &set_.head;
    while (*link != index) link = &frame(*link).next;
    poke(link, frame(index).next);
    set_hot(index, false);
    frame(index).pins = 0;
    frame(index).dirty.count = 0;
    store_release(&frame(index).state, Frame::unlisted);
  }

  KOKKOS_FUNCTION void set_hot(Word index, bool hot) {
    if ((frame(index).hot != 0) == hot) return;
    poke(&frame(index).hot, hot ? 1 : 0);
    count(&directory_.turnover->hot_frames, hot ? 1 : nothing);
  }

 private:
  KOKKOS_FUNCTION Frame& frame(Word index) const { return directory_.frames[index]; }

  const Directory& directory_;
  Word index_;
  Release release_;
  Set& set_;
};

KOKKOS_INLINE_FUNCTION std::uint64_t next_free_list(std::uint64_t old, Word head) {
  return (((old >> 32) + 1) << 32) | head;
}

/// Takes an unlisted frame that the caller owns.
KOKKOS_INLINE_FUNCTION void give_free_frame(const Directory& directory, Word index) {
  std::uint64_t* const list = &directory.turnover->free_list;
  std::uint64_t old = 0;
  do {
    old = peek(list);
    poke(&directory.frames[index].next, static_cast<Word>(old));
    device_fence();
  } while (!try_swap(list, old, next_free_list(old, index)));
}

/// Returns `nothing` if no frame is free.
KOKKOS_INLINE_FUNCTION Word take_free_frame(const Directory& directory) {
  Turnover& turnover = *directory.turnover;
  for (;;) {
    const std::uint64_t old = load_acquire(&turnover.free_list);
    const auto index = static_cast<Word>(old);
    if (index == nothing) break;
    const Word next = peek(&directory.frames[index].next);
    if (try_swap(&turnover.free_list, old, next_free_list(old, next))) return index;
  }
  if (peek(&turnover.never_used) >= directory.frame_count) return nothing;
  const Word index = count(&turnover.never_used, 1);
  return index < directory.frame_count ? index : nothing;
}

}  // namespace larder::detail
