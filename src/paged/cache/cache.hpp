#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include <larder/paged/detail/cache/state.hpp>
#include <larder/paged/paging.hpp>
#include <larder/spaces/detail/allocation.hpp>

#include "ledger/limits.hpp"
#include "paged/cache/launches.hpp"
#include "paged/cache/room.hpp"
#include "paged/transport/service.hpp"

namespace larder::detail {

/// The host's side of a page cache: its memory, and the host's way into its directory. Pagers use
/// the memory as frames, and loops as windows.
class Cache final : public Yielder {
 public:
  struct Plan {
    std::string label;
    bool in_scope = true;
    Where where = Where::device;
    std::size_t frames = 0;
    std::size_t frame_bytes = 0;
    Transport transport = Transport::direct;
    std::size_t staging_slots = 0;
    /// Its windows take what the place can spare, and its frames give way.
    bool is_elastic = false;
    bool starts_with_frames = true;
    /// The shelf of its frames and the budget of its room, where the caller's scope does not apply.
    ShelfNode* scope = nullptr;
  };

  static constexpr std::size_t most_frames = std::size_t{1} << 28;
  static std::size_t sets_for(std::size_t frames);

  explicit Cache(Plan plan);

  const Plan& plan() const { return plan_; }
  CacheState* state() const { return reinterpret_cast<CacheState*>(control_.address()); }
  bool has_mailbox() const { return service_.has_value(); }
  std::chrono::milliseconds timeout() const { return timeout_; }

  bool is_on_device() const { return !control_on_host(); }
  ShelfNode* scope() const { return scope_; }
  Room& room() const { return *room_; }

  /// There are frames from the first of these until `dismiss_view` has been called as often, and
  /// then until `give_up_frames`.
  void admit_view(Residence& view);
  void dismiss_view(Residence& view);
  void give_up_frames();
  /// This thread launches a kernel that may use the frames.
  void note_launch() noexcept;
  /// Null unless it is on a device.
  const std::shared_ptr<Launches>& launches() const { return launches_; }

  /// Frames give way only to the one thread that has launched kernels on them, between its
  /// launches. Another's kernel might be about to start.
  std::size_t yieldable(const Shortage& shortage) override;
  bool give_way(const Shortage& shortage) override;

  /// Where the words that teams share live. It is never pinned memory, as their atomic operations
  /// must not cross the bus.
  Where control_place() const;

  /// Reads and writes those words, by the copy engine where the host cannot reach them.
  template <class T>
  T get(const T* word) const {
    T value;
    copy_control(&value, word, sizeof value);
    return value;
  }
  Word get(const Word* word) const;
  std::uint64_t get(const std::uint64_t* word) const;
  void put(Word* word, Word value) const;
  void copy_control(void* to, const void* from, std::size_t bytes) const;

  /// While it lives, no team is inside the cache and the host may change its directory. Other
  /// threads' launches wait meanwhile on a device, and any other team at the gate. Throws
  /// `PagingError` if those inside do not leave within the timeout, or the store still holds up a
  /// service thread.
  class DirectoryLock {
   public:
    explicit DirectoryLock(Cache& cache);
    DirectoryLock(const DirectoryLock&) = delete;
    DirectoryLock& operator=(const DirectoryLock&) = delete;
    ~DirectoryLock();

    /// The index of the frame that holds a page, or `nothing`.
    Word find(const ViewState* view, Word view_id, std::uint64_t page) const;
    std::vector<Word> frames_of(const ViewState* view) const;
    bool has_pages() const;
    const Frame& frame(Word index) const { return directory_.frames[index]; }

    /// Where a frame begins in host memory. `run` of it is there until the next call.
    const std::byte* bytes(Word index, ByteRun run);
    /// Copies the start of a frame to pinned memory.
    void download(Word index, std::byte* to, std::size_t bytes) const;
    /// Forgets the last dirty fragment of a frame.
    void clean_last(Word index);
    void drop(Word index);

    /// Waits for the service threads, so that none of them still works for a View.
    void quiesce(std::chrono::milliseconds patience);

   private:
    void close_gate();
    void open_gate() noexcept;
    void recover();

    Cache& cache_;
    Launches::SetAside own_launches_;
    std::unique_lock<std::mutex> lock_;
    Directory directory_;
    std::chrono::steady_clock::time_point last_progress_ = std::chrono::steady_clock::now();
    bool changed_ = false;
  };

  /// What teams have left behind. All zero between kernels, unless the protocol is broken.
  struct Audit {
    std::size_t reservations = 0;
    std::size_t pins = 0;
    std::size_t slots = 0;
    std::size_t leases = 0;
    std::size_t busy_frames = 0;
    std::size_t duplicate_pages = 0;
    std::size_t lost_frames = 0;

    bool operator==(const Audit&) const = default;
  };
  Audit audit();

 private:
  /// Offsets of the parts of `control_`. The directory runs from `turnover` up to `pins`.
  struct Offsets {
    Offsets(std::size_t frame_count, std::size_t slot_count);
    std::size_t turnover, sets, frames, pins, history, hints, slots, bytes;
  };

  Directory directory_at(std::byte* control) const;
  void initialise();
  Request frames_request(std::size_t frames) const;
  void take_frames();
  void show_frames();
  bool control_on_host() const;

  Plan plan_;
  std::size_t frame_stride_;
  std::size_t slot_count_;
  Offsets offsets_;
  std::chrono::milliseconds timeout_;
  ShelfNode* scope_;
  std::shared_ptr<Room> room_;

  std::recursive_mutex frames_mutex_;  ///< Guards these two.
  std::optional<Allocation> data_;
  std::set<Residence*> admitted_;
  std::atomic<std::size_t> frames_;  ///< Fewer than planned, where memory was short.
  std::atomic<std::size_t> frames_bytes_{0};
  std::atomic<std::thread::id> launcher_;
  std::atomic<bool> has_several_launchers_{false};
  std::atomic<bool> has_idle_frames_{false};

  Allocation control_;
  std::optional<Service> service_;
  Word* gate_ = nullptr;  ///< In memory that the host writes itself.
  std::shared_ptr<Launches> launches_;

  std::mutex mutex_;
  /// A pinned copy of `control_` up to the directory's end, where the host cannot reach the
  /// original, and the teams that had left when it was current.
  std::optional<Allocation> mirror_;
  std::optional<std::uint64_t> mirrored_at_;
};

/// What copies of a `PageCache` share.
struct SharedCache {
  Cache::Plan plan;
  std::mutex mutex{};
  std::shared_ptr<Cache> cache{};
};

/// The cache that `paging` asks for, for a View whose pages have `page_bytes`.
std::shared_ptr<Cache> cache_for(const std::string& name, const std::string& label, Where where,
                                 std::size_t page_bytes, const Paging& paging);

/// The cache of the Views that are made from a label, and share their innermost budget.
std::shared_ptr<Cache> elastic_cache_for(std::string_view label, Where where, std::size_t element);

}  // namespace larder::detail
