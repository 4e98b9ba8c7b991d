#pragma once

#include <mutex>

#include <larder/spaces/detail/allocation.hpp>

#include "paged/transport/queue.hpp"
#include "paged/transport/traffic.hpp"

namespace larder::detail {

/// The way between the host and the windows of one place. Where the host cannot reach those, each
/// transfer takes a lane: a queue that waits for no kernel, and pinned memory. Thread-safe. A
/// transfer is done when its call returns.
class Bus {
 public:
  using QueueMaker = std::function<std::shared_ptr<const Queue>()>;

  /// Those who live at one time share one.
  static std::shared_ptr<Bus> to(Where where);
  /// Buses that are made from now on treat their memory as a device's, with these queues. An empty
  /// maker ends that.
  static void simulate(QueueMaker maker);

  /// Without a maker, the host reaches the windows.
  explicit Bus(QueueMaker maker) : make_queue_(std::move(maker)) {}

  bool is_direct() const { return !make_queue_; }

  /// All of the first span, which the second must have.
  void upload(const StridedSpan& window, const StridedSpan& host);
  void download(const StridedSpan& host, const StridedSpan& window);
  void zero(std::byte* first, std::size_t bytes);

  /// Between a window and its array, on `threads` if that is given and the array is in memory.
  /// Every page is tried. They throw `PagingError`.
  void load(Traffic& traffic, const StridedSpan& window, const Queue* threads);
  void store(Traffic& traffic, const StridedSpan& window, std::uint64_t revision,
             const Queue* threads);

 private:
  struct Lane {
    std::shared_ptr<const Queue> queue;
    std::optional<Allocation> staging{};

    /// For a section of `like`, in its order.
    StridedSpan stage(const Section& section, const StridedBox& like);
    void copy(const StridedSpan& to, const StridedSpan& from) const;
  };

  std::shared_ptr<Lane> take_lane();
  void load_page(Traffic& traffic, std::size_t page, const StridedSpan& window);
  void load_by_grain(Traffic& traffic, const StridedSpan& window, const Queue* threads);
  void store_page(Traffic& traffic, std::size_t page, const StridedSpan& window,
                  std::uint64_t revision);
  void spread(const Traffic& traffic, const StridedSpan& window, std::size_t count,
              const Queue* threads, const std::function<void(std::size_t)>& work) const;

  QueueMaker make_queue_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Lane>> idle_;
};

}  // namespace larder::detail
