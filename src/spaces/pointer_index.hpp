#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "ledger/address_table.hpp"

namespace larder::detail {

/// A hash table from addresses to small values, which it keeps in line. So among very many, a
/// search misses the processor's cache once. Not thread-safe.
template <class Value>
class PointerIndex {
 public:
  /// `address` is not null, and not here yet.
  void add(const void* address, const Value& value) {
    if (2 * size_ >= slots_.size()) grow();
    slots_[place_of(address)] = {address, value};
    ++size_;
  }

  /// `Value()` if it is not here.
  Value remove(const void* address) noexcept {
    if (size_ == 0) return {};
    std::size_t hole = place_of(address);
    if (slots_[hole].address == nullptr) return {};
    const Value value = slots_[hole].value;
    // Whatever was pushed past the hole moves back, or a search would end there.
    for (std::size_t at = wrap(hole + 1); slots_[at].address != nullptr; at = wrap(at + 1)) {
      if (wrap(at - home_of(slots_[at].address)) >= wrap(at - hole))
        slots_[std::exchange(hole, at)] = slots_[at];
    }
    slots_[hole] = {};
    --size_;
    return value;
  }

 private:
  struct Slot {
    const void* address = nullptr;
    Value value{};
  };

  std::size_t wrap(std::size_t at) const { return at & mask_; }
  std::size_t home_of(const void* address) const { return wrap(scatter(address) >> 32); }

  std::size_t place_of(const void* address) const {
    std::size_t at = home_of(address);
    while (slots_[at].address != address && slots_[at].address != nullptr) at = wrap(at + 1);
    return at;
  }

  void grow() {
    std::vector<Slot> old(std::max<std::size_t>(64, 2 * slots_.size()));
    old.swap(slots_);
    mask_ = slots_.size() - 1;
    for (const Slot& slot : old) {
      if (slot.address != nullptr) slots_[place_of(slot.address)] = slot;
    }
  }

  std::size_t size_ = 0;
  std::size_t mask_ = 0;
  std::vector<Slot> slots_;
};

}  // namespace larder::detail
