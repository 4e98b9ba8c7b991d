#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace larder::detail {

/// Mixes an address so that any run of its upper 32 bits serves as a hash.
inline std::uint64_t scatter(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) * 0x9E3779B97F4A7C15;
}

/// A chained hash table of items that have an `address` and a `next`. It links the items
/// themselves, so adding one allocates nothing more. It owns none, and is not thread-safe.
template <class Item>
class AddressTable {
 public:
  void add(Item& item) {
    if (size_ == buckets_.size()) grow();
    ++size_;
    link(&item);
  }

  Item* find(const void* address) noexcept { return size_ != 0 ? link_to(address) : nullptr; }

  /// Null if there is none.
  Item* remove(const void* address) noexcept {
    if (size_ == 0) return nullptr;
    Item*& found = link_to(address);
    if (found == nullptr) return nullptr;
    --size_;
    return std::exchange(found, found->next);
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (Item* item : buckets_) {
      for (; item != nullptr; item = item->next) visit(*item);
    }
  }

 private:
  Item*& bucket(const void* address) {
    return buckets_[(scatter(address) >> 32) & (buckets_.size() - 1)];
  }

  Item*& link_to(const void* address) {
    Item** found = &bucket(address);
    while (*found != nullptr && (*found)->address != address) found = &(*found)->next;
    return *found;
  }

  void link(Item* item) { item->next = std::exchange(bucket(item->address), item); }

  void grow() {
    std::vector<Item*> old(std::max<std::size_t>(64, 4 * size_));
    old.swap(buckets_);
    for (Item* item : old) {
      while (item != nullptr) link(std::exchange(item, item->next));
    }
  }

  std::size_t size_ = 0;
  std::vector<Item*> buckets_;
};

}  // namespace larder::detail
