#pragma once

// The words that teams share with each other and with the host. docs/architecture.md has the
// protocol.

#include <Kokkos_Core.hpp>
#include <cstddef>
#include <cstdint>

#include <larder/paged/detail/cache/geometry.hpp>

namespace larder::detail {

using Word = std::uint32_t;
inline constexpr Word nothing = UINT32_MAX;

class PagedArray;
class Traffic;
struct CacheState;

/// A page with this bit names a team's own copy, which no other team looks up.
inline constexpr std::uint64_t private_bit = std::uint64_t{1} << 63;
KOKKOS_INLINE_FUNCTION bool is_private(std::uint64_t page) { return page >= private_bit; }

/// What the host tells the teams of a View, in one word of memory that both see at all times.
/// Above these bits is the revision: the number of changes made to the array past the View's cache.
struct Notice {
  static constexpr std::uint64_t host_overwrites = 1;  ///< A HostPager has pages pinned for that.
  static constexpr std::uint64_t host_at_work = 2;     ///< It has others pinned.
  static constexpr std::uint64_t with_loops = 4;       ///< Its latest values may be in a window.
  static constexpr std::uint64_t revision_shift = 3;
};

/// The revision of a write that is as new as can be.
inline constexpr std::uint64_t latest_revision = UINT64_MAX;

/// A paged View, in the memory of its cache's state.
struct ViewState {
  static constexpr Word healthy = 0;
  static constexpr Word failing = 1;  ///< One team is writing `failure`.
  static constexpr Word failed = 2;

  CacheState* cache = nullptr;
  PagedArray* array = nullptr;  ///< A host address, as is the next.
  Traffic* traffic = nullptr;
  const std::uint64_t* notice = nullptr;
  Geometry geometry;
  Word id = 0;
  Word health = healthy;
  Failure failure;
  Word may_be_dirty = 0;  ///< Teams set it, and the host clears it.

  alignas(64) std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t evictions = 0;
};

/// Other teams wait for a page that is loading, filling or evicting.
struct Frame {
  static constexpr Word unlisted = 0;  ///< Free, or one team's to list.
  static constexpr Word loading = 1;
  static constexpr Word filling = 2;  ///< Fetched for `overwrite`, and never loaded.
  static constexpr Word valid = 3;
  static constexpr Word partial = 4;  ///< Only its dirty fragments are valid.
  static constexpr Word evicting = 5;

  // Written under the lock of the frame's set. `state`, `set` and `hot` are read without it.
  Word state = unlisted;
  Word set = 0;
  Word next = nothing;  ///< In its set, or on the free list.
  Word pins = 0;
  Word hot = 0;
  Word loaded_at = 0;
  ViewState* view = nullptr;
  std::uint64_t page = 0;
  std::uint64_t revision = 0;  ///< It has every change up to this one.
  FragmentSet dirty;
  const std::byte* lent = nullptr;  ///< Where host teams read a page of a const file instead.

  /// A lock that keeps write-backs of a pinned frame in order, and their number so far.
  Word writing = 0;
  Word write_backs = 0;
};

struct Set {
  Word lock = 0;
  Word head = nothing;
};

/// One pager's claim on one page.
template <class Fragments>
struct PinOf {
  Word taken = 0;
  Word next = nothing;
  Word frame = 0;
  std::uint64_t page = 0;
  std::uint64_t revision = 0;  ///< What the team writes is newer than the changes up to this one.
  Fragments fetched;
  Fragments writable;
  Fragments written;  ///< What was held for writing.
  Fragment held;      ///< Spans all that was held.

  /// A set that has overflowed holds too much, and then the count of elements beside it decides.
  std::uint64_t fetched_size = 0;
  std::uint64_t held_size = 0;
  bool fetched_is_exact = true;
  bool written_is_exact = true;

  bool filling = false;  ///< The page was not loaded...
  bool filled = false;   ///< ...and all of it has been held.

  /// Whether `written` takes in bytes that were neither loaded nor held.
  KOKKOS_FUNCTION bool has_unknown_gaps() const { return filling && !filled && !written_is_exact; }

  /// A stamped range is its consumers', so it has left `written` until it is held or flushed again.
  bool has_stamped = false;
  bool flushed_is_stamped = false;

  /// The fragment flushed last, with its digest and the frame's `write_backs` at that moment.
  Fragment flushed;
  Word write_backs = 0;
  std::uint64_t digest = 0;
};

using Pin = PinOf<FragmentSet>;

/// What decides which frame a miss takes.
struct Turnover {
  std::uint64_t free_list = nothing;  ///< A frame, under a count of changes that defeats ABA.
  Word never_used = 0;                ///< Frames from here on.
  Word hand = 0;
  Word hot_frames = 0;
  Word misses = 0;
  Word reuse_seen_at = nothing / 2;  ///< In `misses`.
};

struct Directory {
  Turnover* turnover = nullptr;
  Set* sets = nullptr;
  Frame* frames = nullptr;
  Word set_count = 0;  ///< A power of two.
  Word frame_count = 0;
};

/// Teams take tickets here, and are admitted in that order.
struct alignas(64) Admission {
  std::uint64_t requested = 0;
  std::uint64_t released = 0;
  std::uint64_t departures = 0;  ///< Of teams that were inside.
  Word inside = 0;               ///< Teams that are past the gate.
  Word own_gate = 0;             ///< The gate of a cache that has no mailbox.
  Word aborted = 0;              ///< One more than what was `Awaited`.
  Word transfers = 0;
};

/// A mailbox slot has three parts. Teams alone write this one, which is in device memory...
struct Slot {
  Word lock = 0;
  Word sequence = 0;
  Word unanswered = 0;
};

/// ...and this one, in pinned memory...
struct alignas(64) PageRequest {
  static constexpr Word load = 0;
  static constexpr Word read_ahead = 1;
  static constexpr Word reserve = 2;  ///< Asks where to write a whole page.
  static constexpr Word commit = 3;   ///< `number` is the revision of the bytes.
  static constexpr Word probe = 4;    ///< Asks for the fragment's generation, up to `number`.
  static constexpr Word stamp = 5;
  static constexpr Word last_change = 6;  ///< Asks for the revision at which the page changed last.

  Word sequence = 0;
  Word kind = 0;
  std::uint64_t traffic = 0;
  std::uint64_t page = 0;
  Fragment fragment;
  std::uint64_t number = 0;
  Word copied = 0;  ///< The last load whose bytes the team no longer needs.
};

/// ...and the host alone writes this one.
struct alignas(64) Reply {
  Word sequence = 0;
  Word error = 0;
  std::uint64_t answer = 0;  ///< An address or a number.
};

struct MailboxState {
  Slot* slots = nullptr;
  PageRequest* requests = nullptr;
  Reply* replies = nullptr;
  std::byte* staging = nullptr;
  const Word* milliseconds = nullptr;  ///< The host's clock, since not every device has one.
  Word slot_count = 0;
  bool serves_host_teams = false;
};

struct CacheState {
  static constexpr Word workers = 64;
  static constexpr Word hints_per_worker = 16;

  Directory directory;
  std::byte* data = nullptr;  ///< Null while loops have the memory.
  std::uint64_t frame_stride = 0;
  Pin* pins = nullptr;               ///< One for each frame, which is as many as are admitted.
  std::uint64_t* history = nullptr;  ///< Pages evicted lately, one for each frame.
  Word* hints = nullptr;             ///< The frames that each worker unpinned last.
  MailboxState mailbox;
  const Word* gate = nullptr;  ///< Not zero while the host has the directory to itself.
  Word timeout_milliseconds = 0;
  Word generation_milliseconds = 0;
  bool poison = false;
  Admission admission;

  KOKKOS_FUNCTION std::byte* bytes_of(Word frame) const { return data + frame * frame_stride; }

  /// Where a team that has pinned the frame finds its page.
  KOKKOS_FUNCTION std::byte* page_in(Word frame) const {
    KOKKOS_IF_ON_HOST((if (const std::byte* const lent = directory.frames[frame].lent) {
      return const_cast<std::byte*>(lent);
    }))
    return bytes_of(frame);
  }
};

KOKKOS_INLINE_FUNCTION std::uint64_t mix(std::uint64_t bits) {
  bits = (bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 29)) * 0xD6E8FEB86659FD93;
  return bits ^ (bits >> 32);
}

// What teams on the host call. A transfer returns the number of its error, or zero. With `lent`, a
// load may set that instead of filling the frame.
Word load_directly(Traffic* traffic, std::uint64_t page, Fragment fragment, std::byte* frame,
                   const std::byte** lent) noexcept;
Word store_directly(Traffic* traffic, std::uint64_t page, Fragment fragment, const std::byte* frame,
                    std::uint64_t revision) noexcept;
Word ask_directly(Traffic* traffic, Word kind, std::uint64_t page, Fragment fragment,
                  std::uint64_t& number) noexcept;
Word take_from_loops(PagedArray* array) noexcept;
Word host_milliseconds() noexcept;
Word host_worker() noexcept;
void host_pause(std::uint64_t polls) noexcept;
std::uint64_t host_digest(const std::byte* bytes, std::size_t size) noexcept;

}  // namespace larder::detail
