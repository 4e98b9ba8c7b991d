#pragma once

// Allocations of Kokkos's own memory spaces, which are known by their address alone. The Kokkos
// Tools plug-in enters those that it hears of, and the pool those that it serves. Thread-safe.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <larder/ledger/detail/entry.hpp>

#include "core/system/threads.hpp"

namespace larder::detail {

class StockView {
 public:
  StockView(const StockView&) = delete;
  StockView& operator=(const StockView&) = delete;
  virtual ~StockView() = default;

  virtual Entry& entry() = 0;

  /// What Kokkos's allocator returned: the header, where there is one.
  const void* address = nullptr;
  const bool pooled;
  StockView* next = nullptr;

 protected:
  explicit StockView(bool from_pool) : pooled(from_pool) {}
};

/// Takes the place of any other at the same address, whose free went unheard.
void add_stock_view(std::unique_ptr<StockView> view);

/// A space that forwards to a pooled one announces the same block again.
bool is_pooled_stock_view(const void* address) noexcept;

/// Null unless there is one at `address` of that kind.
std::unique_ptr<StockView> remove_stock_view(const void* address, bool pooled) noexcept;

/// Takes the stock View with exactly these bytes, if there is one, off its shelf.
void unshelve_stock_view(const void* data, std::size_t bytes) noexcept;

/// Takes off their shelves the buffers that Kokkos frees only after its tools have finished.
void unshelve_kokkos_scratch() noexcept;

/// The place of a Kokkos memory space. One that Kokkos does not ship counts as host memory, unless
/// it is named after one that it does.
Where place_named(std::string_view space) noexcept;

struct StockCounts {
  std::size_t pooled = 0;
  std::size_t unpooled = 0;
};

/// How many have been added so far.
StockCounts stock_counts() noexcept;

/// Who causes the Kokkos Tools events of this thread.
enum class Announcer : std::uint8_t {
  kokkos,
  larder,  ///< For memory that is on a shelf already.
  probe    ///< For nothing that the program did.
};

LARDER_NEAR_THREAD_LOCAL extern constinit thread_local Announcer current_announcer;

inline Announcer announcer() noexcept { return current_announcer; }

class Announcing {
 public:
  explicit Announcing(Announcer announcer) : outer_(std::exchange(current_announcer, announcer)) {}
  Announcing(const Announcing&) = delete;
  Announcing& operator=(const Announcing&) = delete;
  ~Announcing() { current_announcer = outer_; }

 private:
  Announcer outer_;
};

/// What the plug-in and `Larder::larder` must know of each other. Set once, and never cleared.
enum class Presence : std::uint8_t {
  plug_in,       ///< It follows the regions, so nothing else may.
  autopool,      ///< The program was linked to pool its stock Views.
  pool_excuse,   ///< The user has been told why some stock Views are not pooled.
  device_memory  ///< `Where::device` is real, whether or not a runtime reports on it.
};

void note_presence(Presence what) noexcept;
bool is_present(Presence what) noexcept;

}  // namespace larder::detail
