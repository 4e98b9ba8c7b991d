#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include <larder/paged/detail/array_handle.hpp>

#include "paged/cache/residence.hpp"
#include "paged/cache/stranded_writes.hpp"
#include "paged/cache/view_frames.hpp"
#include "paged/distributed/share.hpp"
#include "paged/transport/traffic.hpp"

namespace larder::detail {

/// The host's side of a paged View. Thread-safe.
class PagedArray {
 public:
  /// `label` names its memory on the ledger. `make` is called once nothing else can fail for a
  /// reason that the caller could mend, so that a refused View leaves its name free.
  PagedArray(const std::function<std::shared_ptr<Array>()>& make, const Grid& pages,
             const std::string& label, std::shared_ptr<Cache> cache);
  PagedArray(const PagedArray&) = delete;
  PagedArray& operator=(const PagedArray&) = delete;
  ~PagedArray();

  const std::string& name() const { return name_; }
  Word id() const { return id_; }
  const Geometry& geometry() const { return traffic_->geometry(); }
  Traffic& traffic() const { return *traffic_; }
  Array& array() const { return traffic_->array(); }
  Cache& cache() const { return *cache_; }
  const std::shared_ptr<Cache>& shared_cache() const { return cache_; }
  ViewGenerations& generations() const { return traffic_->generations(); }
  Residence& residence() { return *residence_; }
  ViewState* state() const { return reinterpret_cast<ViewState*>(state_->address()); }
  bool is_open() const { return open_; }
  bool is_forsaken() const { return is_forsaken_; }

  void retain() noexcept;
  std::size_t references() const { return references_; }
  /// Returns whether that was the last reference.
  bool release() noexcept { return references_.fetch_sub(1, std::memory_order_acq_rel) == 1; }

  /// For a launch, whose kernel may make a Pager. A failure sticks to the View.
  void prepare_for_pagers() noexcept;
  void end_launch() noexcept;
  /// Lets a device reach what the store has in memory.
  void pin_store() noexcept;

  /// Waits for the kernels that use it. Those of Pagers are not known, so then it waits for all.
  void fence();
  /// Fences, and throws a failure that has not been thrown here yet.
  void collect();
  /// The same for the host's own use, which is refused while a chain is pending.
  void check();
  /// Throws `PagingError` if a chain has left any of it half-advanced: all, or a section.
  void require_sound(const std::optional<Section>& section = std::nullopt) const;
  /// For a loop: throws such a failure, and makes sure that no frame or HostPager has a page.
  void begin_loop(Access access, Generation generation);
  /// Stores what is written in its frames, and frees them.
  void empty_frames();
  /// The caller has thrown a failure of the store, so a loss at the end is no news.
  void note_failure_thrown() { store_failure_thrown_ = true; }
  /// Checks, and sends what is written to the array: all of it, or the pages of a section.
  void flush(const std::optional<Section>& section = std::nullopt);
  /// The same for a home or a checkpoint, which are to add no error.
  void flush_exactly();
  /// Then makes it durable.
  void sync();
  /// The second step alone.
  void sync_array();

  /// Null unless ranks have opened it together.
  Share* share() { return share_ ? &*share_ : nullptr; }
  void set_share(Share share) { share_ = std::move(share); }

  /// Which frames `read` takes bytes from, instead of the store.
  enum class Frames : std::uint8_t { dirty, current };

  /// These three do not check. The first two take a span that is in bounds.
  void read(const StridedSpan& out, Frames frames = Frames::dirty);
  void write(const StridedSpan& in);
  PagingStats stats();

  /// Keeps a HostPager's bytes that the store refused, until `sync` or `write` can store them.
  void strand(const StridedSpan& in, const std::string& error) noexcept;
  /// Adds the hits, misses and evictions of a loop or a HostPager.
  void count_on_host(const PagingStats& more);

  /// Counts on from the figures of the View that it replaces.
  void carry_on(const PagingStats& earlier);
  /// Nothing that it holds is wanted any more, since another has taken its place.
  void forsake();

  /// Stores what is written and gives up the cache. Failures are printed and fail the process.
  void close() noexcept;

  [[noreturn]] void refuse(const Failure& failure) const;

  /// The file that it reads, if any.
  std::filesystem::path source;

 private:
  friend class Registry;

  /// A failure that has been taken off the device.
  struct Pending {
    Failure failure;
    std::string message;
    bool collected = false;  ///< Thrown already, by another View of the same Pager.
  };

  ViewFrames lock_frames() const { return {*cache_, *traffic_, state(), id_}; }
  void store(const StridedSpan& in);
  void store_stranded();
  void read_pages(const StridedSpan& out, Frames frames);
  void leave_cache(bool keep_writes);
  void report_loss(const std::exception& error) const;

  std::string name_;
  Word id_;
  std::shared_ptr<Cache> cache_;
  std::optional<Allocation> state_;
  /// The notice is in pinned memory where a device reads it.
  std::optional<Allocation> pinned_notice_;
  std::uint64_t notice_ = 0;
  std::unique_ptr<Traffic> traffic_;
  std::unique_ptr<Residence> residence_;
  std::optional<Share> share_;
  std::atomic<std::size_t> references_{0};
  std::atomic<bool> open_{true};
  std::atomic<bool> has_been_launched_{false};
  bool is_forsaken_ = false;
  std::atomic<bool> store_failure_thrown_{false};

  std::optional<Pending> pending_;  ///< Guarded by the registry.
  std::atomic<bool> has_pending_{false};

  StrandedWrites stranded_;

  std::mutex stats_mutex_;
  PagingStats host_stats_;
};

}  // namespace larder::detail
