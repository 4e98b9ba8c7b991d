#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include <larder/paged/detail/array_handle.hpp>

#include "paged/cache.hpp"
#include "paged/traffic.hpp"

namespace larder::detail {

/// The host's side of a paged View. Thread-safe.
class PagedArray {
 public:
  /// `label` names its memory on the ledger.
  PagedArray(Array::Plan plan, const std::string& label, Where where, const Paging& paging);
  PagedArray(const PagedArray&) = delete;
  PagedArray& operator=(const PagedArray&) = delete;
  ~PagedArray();

  const std::string& name() const { return traffic_.array().name(); }
  Word id() const { return id_; }
  const Geometry& geometry() const { return geometry_; }
  Traffic& traffic() { return traffic_; }
  Cache& cache() { return *cache_; }
  ViewState* state() const { return reinterpret_cast<ViewState*>(state_->address()); }
  bool is_open() const { return open_; }

  void retain() noexcept;
  /// Returns whether that was the last reference.
  bool release() noexcept { return references_.fetch_sub(1, std::memory_order_acq_rel) == 1; }

  /// Fences, and throws a failure that has not been thrown here yet.
  void check();
  void sync();

  /// These three do not check. The first two take a range that is in bounds.
  void read(Range range, std::byte* out);
  void write(Range range, const std::byte* in);
  PagingStats stats();

  /// Keeps a HostPager's bytes that the store refused, until `sync` or `write` can store them.
  void strand(Range range, const std::byte* in, const std::string& error) noexcept;
  /// Kernels are refused while this count is above zero.
  void add_host_work(int change);
  /// Adds a HostPager's hits, misses and evictions.
  void count_on_host(std::uint64_t PagingStats::* figure);

  /// Stores what is written and gives up the cache. Failures are printed and fail the process.
  void close() noexcept;

  [[noreturn]] void refuse(Trouble trouble, Range range, std::uint64_t page = no_page) const;

 private:
  friend class Registry;

  struct Stranded {
    Range range;
    std::vector<std::byte> bytes;
  };

  /// A failure that has been taken off the device.
  struct Pending {
    Failure failure;
    std::string message;
    bool collected = false;  ///< Thrown already, by another View of the same Pager.
  };

  void write_back(Cache::Visit& visit, Word frame);
  void write_back_all(Cache::Visit& visit);
  void store(Range range, const std::byte* in);
  void store_stranded();
  void pin_store() noexcept;

  Traffic traffic_;
  Geometry geometry_;
  Word id_;
  std::shared_ptr<Cache> cache_;
  std::optional<Allocation> state_;
  std::atomic<std::size_t> references_{0};
  std::atomic<bool> open_{true};
  std::atomic<bool> store_failure_thrown_{false};

  std::optional<Pending> pending_;  ///< Guarded by the registry.

  std::recursive_mutex host_mutex_;  ///< Guards what follows. Taken before a visit.
  std::deque<Stranded> stranded_;
  int host_work_ = 0;
  PagingStats host_stats_;
};

}  // namespace larder::detail
