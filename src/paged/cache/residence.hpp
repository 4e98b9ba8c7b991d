#pragma once

#include "paged/cache/room.hpp"
#include "paged/loops/margin.hpp"

namespace larder::detail {

class PagedArray;

/// The window that a View keeps between loops, and whose turn it is: the loops' or the Pagers'.
///
/// Only one of the two caches a View at a time, so neither can be stale. A loop that finds the
/// View with the Pagers empties its frames, and a Pager that finds it with the loops empties this
/// window. Like a frame, the window learns of other writers from the revision of the View's
/// changes.
///
/// Thread-safe. Members that are not marked otherwise need a `Lock`.
class Residence {
 public:
  /// `label` and the calling thread's scope name the shelf of its windows, if its array is
  /// anonymous.
  Residence(PagedArray& array, const std::string& label);

  /// It also keeps the window from being evicted.
  class Lock {
   public:
    explicit Lock(Residence& residence);
    Lock(Residence& residence, std::adopt_lock_t /*locked*/);
    Lock(Lock&& other) noexcept
        : residence_(std::exchange(other.residence_, nullptr)), is_locked_(other.is_locked_) {}
    ~Lock();

    /// Lets other threads in, but still keeps the window as it is.
    void share();

   private:
    Residence* residence_;
    bool is_locked_ = true;
  };
  std::optional<Lock> lock_if_idle();

  // These need no lock.
  Room& room() const;
  Request request(std::size_t bytes) const;
  std::size_t bytes() const { return bytes_; }
  std::uint64_t last_use() const { return last_use_; }
  bool is_with_pagers() const { return is_with_pagers_; }

  // And these take it.
  /// Throws `PagingError` or `OutOfMemory`, and then changes nothing.
  void hand_to_pagers();
  /// Waits for the kernels of loops.
  void fence();
  /// Stores what is written: all of it, or that in a section. What fails is kept.
  void write_back(const std::optional<Section>& section = std::nullopt);
  /// Gives an array of zeros its window, if that fits beside the others.
  void start_as_zeros();
  /// Frees the window with whatever is written, and leaves the cache.
  void close();
  /// The same without a look at the device, which has failed.
  void abandon() noexcept;
  /// The window no longer has the latest of a section.
  void forget(const Section& section);
  /// Fills what the window has of `out`, and returns the rest.
  SectionSet read(const StridedSpan& out);
  /// Returns false, and does nothing, unless the window has room for all of it.
  bool write(const StridedSpan& in);

  /// Throws a failure that a Pager has left.
  void take_from_pagers();
  /// The same for a cache that gives way. Returns false, and does nothing, after a Pager's failure.
  bool leave_frames();

  bool has_streamed = false;

  /// Null without a window.
  const StridedSpan* window() const { return window_ ? &*window_ : nullptr; }
  /// Gives it a window of that box, which keeps what the old one had.
  void reshape(const Section& box, const Queue& queue);
  /// Stores what is written, and frees the window.
  void evict();
  /// Frees it with whatever is written.
  void discard();

  /// What the window lacks of a section of the array.
  SectionSet missing(const Section& section);
  /// The same, and it stores nothing to keep its own sets small.
  SectionSet lacking(const Section& section);
  /// Call it before the host, or another queue than `queue`, changes the window.
  void wait_for_readers(const Queue* queue);
  void note_loaded(const Section& section);
  void note_written(const Section& section);
  /// The next kernel of that queue uses the window.
  void note_use(const std::shared_ptr<const Queue>& queue);

  /// What a margin was filled for. It holds until the window changes.
  struct MarginKey {
    Section box;
    Edges edges;
    std::vector<std::byte> value;
    const void* queue;

    bool operator==(const MarginKey&) const = default;
  };
  std::optional<MarginKey> margin;

 private:
  void end_turn_of_pagers();
  void catch_up();
  void wait_for_queues(const Queue* queue);
  void set_window(std::unique_ptr<Room::Block> memory, const Section& box);

  PagedArray& array_;
  std::string label_;
  ShelfNode* scope_;

  std::recursive_timed_mutex mutex_;
  std::atomic<int> locks_{0};
  std::atomic<std::size_t> bytes_{0};
  /// Locks that were shared, by loops whose kernels run on host threads.
  std::atomic<int> readers_{0};
  std::atomic<std::uint64_t> last_use_{0};
  std::atomic<bool> is_with_pagers_{false};
  bool has_met_pagers_ = false;  ///< They were told of it, and so its cache keeps its frames.

  std::unique_ptr<Room::Block> memory_;
  std::optional<StridedSpan> window_;
  SectionSet valid_;
  SectionSet dirty_;  ///< Part of `valid_`.
  std::uint64_t revision_ = 0;
  std::vector<std::shared_ptr<const Queue>> queues_;  ///< Those that may still use the window.
};

}  // namespace larder::detail
