#pragma once

#include <cstddef>
#include <cstdint>

#include <larder/backend/stock_spaces.hpp>
#include <larder/ledger/detail/entry.hpp>

namespace larder::detail {

class Allocation;
struct Block;
class Pool;

/// The promise that memory is used on one stream alone.
struct Ordering {
  std::uint64_t stream = 0;  ///< Zero where nothing is promised.
  int device = -1;
};

Ordering order_on(const Stream& stream);

/// Smaller Views are copied to be resized, which costs less than changing their pages.
inline constexpr std::size_t least_resized_in_place = std::size_t{16} << 20;

/// That an allocation is the result of a resize, and may be resized again.
struct Succession {
  bool is_resize = false;
  /// Its block is taken over, with its bytes, where that is possible. Nothing else may be using it.
  Allocation* predecessor = nullptr;
};

/// How an allocation is to be made, beyond what the ledger records.
struct Placement {
  Stream named{};  ///< The instance given to `view_alloc`.
  Ordering ordering{};
  std::size_t alignment = 1;
  std::size_t header_bytes = 0;  ///< Room to leave before the data.
  bool holds_floats = false;     ///< Chooses the poison that is a signalling NaN.
  Succession succession{};
};

/// A pooled block on a shelf, for as long as this object lives. Any thread may destroy it, even
/// after `Kokkos::finalize`.
class Allocation {
 public:
  /// Throws `OutOfMemory`, and then changes no count. `Pool::for_each_owner` yields `owner`.
  Allocation(const Request& request, const Placement& placement, void* owner = nullptr) {
    take(request, placement, owner);
  }
  Allocation() = default;
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation() { give_back(); }

  /// For an object that is used again and again. It must hold no block.
  void take(const Request& request, const Placement& placement, void* owner);
  /// Does nothing if it holds none.
  void give_back() noexcept;

  std::byte* address() const { return address_; }
  std::size_t bytes() const { return bytes_; }
  Where where() const { return where_; }
  int device() const { return device_; }
  /// Whether a successor has its block.
  bool is_taken_over() const { return block_ == nullptr; }
  const Block* block() const { return block_; }
  Entry& entry() { return entry_; }

 private:
  bool take_quickly(const Request& request, const Placement& placement, void* owner);
  void take_slowly(const Request& request, const Placement& placement, void* owner);
  void give_back_slowly() noexcept;
  void allocate(const Request& request, const Placement& placement, void* owner);
  bool take_over(Allocation& old, const Request& request, const Placement& placement, void* owner);
  void poison_around(std::size_t header_bytes) const;

  Pool* pool_ = nullptr;
  Block* block_ = nullptr;
  std::byte* address_ = nullptr;
  std::size_t bytes_ = 0;
  std::uint64_t stream_ = 0;
  int device_ = 0;
  Where where_ = Where::host;
  bool checked_ = false;
  Entry entry_;
};

inline Request pointer_request(std::string_view label, std::size_t bytes, Where where) {
  return {.label = label, .bytes = bytes, .where = where, .provenance = Provenance::pooled};
}

/// Memory that is known by its address alone. Both tell Kokkos Tools.
/// Freeing an address that is not live aborts with a message.
void* allocate_pointer(const Request& request, const Placement& placement);
/// For the usual allocation, on no stream, whose caller then has no `Placement` to fill.
void* allocate_pointer(std::string_view label, std::size_t bytes, Where where,
                       const std::type_info* element = nullptr, bool holds_floats = false);
void free_pointer(void* pointer) noexcept;
/// Returns false, and does nothing, for an address that is not live.
bool try_to_free_pointer(void* pointer) noexcept;
/// Keeps the label and the bytes that fit. Fences.
void* reallocate_pointer(void* pointer, std::size_t bytes);

}  // namespace larder::detail
