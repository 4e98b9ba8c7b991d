#include "pool/heap.hpp"

#include <bit>
#include <utility>

namespace larder::detail {

// Classes rise with size: row 0 has one for each small size, and each later row divides a power
// of two into `columns`.
unsigned Heap::class_of(std::size_t bytes) {
  const std::size_t units = bytes / alignment;
  if (units < columns) return static_cast<unsigned>(units);
  const auto shift = static_cast<unsigned>(std::bit_width(units)) - 1 - column_bits;
  return shift * columns + static_cast<unsigned>(units >> shift);
}

void Heap::add(Slab& slab) {
  slab.first = make_node();
  *slab.first = {.slab = &slab, .bytes = slab.bytes};
  list(slab.first);
}

void Heap::remove(Slab& slab) noexcept {
  unlist(slab.first);
  recycle_node(std::exchange(slab.first, nullptr));
}

Block* Heap::find(std::size_t bytes, std::size_t tries) const {
  const unsigned own = class_of(bytes);
  for (Block* block = lists_[own]; block != nullptr && tries-- > 0; block = block->next) {
    if (block->bytes >= bytes) return block;
  }
  unsigned row = own / columns;
  std::uint32_t larger = columns_in_use_[row] & (~std::uint32_t{1} << (own % columns));
  if (larger == 0) {
    const std::uint64_t later_rows = rows_in_use_ & (~std::uint64_t{1} << row);
    if (later_rows == 0) return nullptr;
    row = static_cast<unsigned>(std::countr_zero(later_rows));
    larger = columns_in_use_[row];
  }
  return lists_[row * columns + static_cast<unsigned>(std::countr_zero(larger))];
}

Block* Heap::take(std::size_t bytes, std::size_t tries) {
  Block* const block = find(bytes, tries);
  return block != nullptr ? take_from(block, bytes) : nullptr;
}

Block* Heap::take_from(Block* block, std::size_t bytes) {
  Block* const rest = block->bytes > bytes ? make_node() : nullptr;
  unlist(block);
  if (rest != nullptr) {
    *rest = {.slab = block->slab,
             .offset = block->offset + bytes,
             .bytes = block->bytes - bytes,
             .before = block,
             .after = block->after};
    if (rest->after != nullptr) rest->after->before = rest;
    block->after = rest;
    block->bytes = bytes;
    list(rest);
  }
  return block;
}

void Heap::extend(Block* block) noexcept {
  unlist(block->after);
  absorb_next(block);
}

void Heap::give(Block* block) noexcept {
  if (block->after != nullptr && block->after->free) extend(block);
  if (block->before != nullptr && block->before->free) {
    block = block->before;
    unlist(block);
    absorb_next(block);
  }
  list(block);
}

void Heap::list(Block* block) noexcept {
  const unsigned index = class_of(block->bytes);
  block->free = true;
  block->previous = nullptr;
  block->next = std::exchange(lists_[index], block);
  if (block->next != nullptr) block->next->previous = block;
  columns_in_use_[index / columns] |= std::uint32_t{1} << (index % columns);
  rows_in_use_ |= std::uint64_t{1} << (index / columns);
}

void Heap::unlist(Block* block) noexcept {
  block->free = false;
  if (block->next != nullptr) block->next->previous = block->previous;
  if (block->previous != nullptr) {
    block->previous->next = block->next;
    return;
  }
  const unsigned index = class_of(block->bytes);
  lists_[index] = block->next;
  if (block->next != nullptr) return;
  columns_in_use_[index / columns] &= ~(std::uint32_t{1} << (index % columns));
  if (columns_in_use_[index / columns] == 0)
    rows_in_use_ &= ~(std::uint64_t{1} << (index / columns));
}

void Heap::absorb_next(Block* block) noexcept {
  Block* const next = block->after;
  block->bytes += next->bytes;
  block->after = next->after;
  if (block->after != nullptr) block->after->before = block;
  recycle_node(next);
}

Block* Heap::make_node() {
  if (spare_nodes_ == nullptr) return &nodes_.emplace_back();
  return std::exchange(spare_nodes_, spare_nodes_->next);
}

void Heap::recycle_node(Block* block) noexcept { block->next = std::exchange(spare_nodes_, block); }

}  // namespace larder::detail
