#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>

namespace larder::detail {

class Arena;
struct Slab;

/// A run of bytes in a slab. All bookkeeping is here, in host memory; a slab is never touched.
struct Block {
  Slab* slab = nullptr;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  Block* before = nullptr;  ///< Its neighbours in the slab.
  Block* after = nullptr;
  Block* previous = nullptr;  ///< Its neighbours on a free list or a pending list.
  Block* next = nullptr;
  bool free = false;

  // The pool's, while the block is taken.
  std::size_t asked = 0;
  std::uint64_t stream = 0;
  void* owner = nullptr;

  std::byte* address() const;
};

struct Slab {
  std::byte* address = nullptr;
  std::size_t bytes = 0;
  Block* first = nullptr;
  Arena* arena = nullptr;
  std::size_t live_blocks = 0;

  bool is_free() const { return first->free && first->bytes == bytes; }
};

inline std::byte* Block::address() const { return slab->address + offset; }

/// Splits and coalesces the blocks of any number of slabs in constant time, by two-level
/// segregated fit. Not thread-safe.
class Heap {
 public:
  /// Every block's size and offset is a multiple of this.
  static constexpr std::size_t alignment = 256;

  Heap() = default;
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  void add(Slab& slab);
  /// The slab must be free.
  void remove(Slab& slab) noexcept;

  /// A block of exactly `bytes`, a positive multiple of `alignment`, or null. Among free blocks
  /// within 3% of that size it tries `tries` alone, which keeps the time constant.
  Block* take(std::size_t bytes, std::size_t tries = 4);
  /// The free block that `take` would split.
  Block* find(std::size_t bytes, std::size_t tries) const;
  /// The first `bytes` of a free block.
  Block* take_from(Block* block, std::size_t bytes);
  /// Adds to a taken block the free one that follows it.
  void extend(Block* block) noexcept;
  void give(Block* block) noexcept;

 private:
  static constexpr unsigned column_bits = 5;
  static constexpr unsigned columns = 1U << column_bits;
  static constexpr unsigned rows = 52;

  static unsigned class_of(std::size_t bytes);

  void list(Block* block) noexcept;
  void unlist(Block* block) noexcept;
  void absorb_next(Block* block) noexcept;
  Block* make_node();
  void recycle_node(Block* block) noexcept;

  std::uint64_t rows_in_use_ = 0;
  std::array<std::uint32_t, rows> columns_in_use_{};
  std::array<Block*, std::size_t{rows} * columns> lists_{};
  std::deque<Block> nodes_;
  Block* spare_nodes_ = nullptr;
};

}  // namespace larder::detail
