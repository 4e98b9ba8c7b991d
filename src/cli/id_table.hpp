#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace larder::cli {

/// What is known of each live allocation of a trace, by its id. An open-addressed table that
/// leaves no tombstones, so its size follows the most that were live at once.
template <class Value>
class IdTable {
 public:
  /// False, with no change, if `id` is there already.
  bool add(std::uint64_t id, Value value) {
    if (2 * size_ >= slots_.size()) grow();
    Slot& slot = slots_[probe(id)];
    if (slot.value) return false;
    slot = {id, std::move(value)};
    ++size_;
    return true;
  }

  /// Asks the processor for the slots that adding or removing `id` is likely to read.
  void prefetch(std::uint64_t id) const {
    for (std::size_t ahead = 0; ahead < 3; ++ahead)
      __builtin_prefetch(&slots_[(home(id) + ahead) & mask()].value);
  }

  const std::optional<Value>& find(std::uint64_t id) const { return slots_[probe(id)].value; }

  std::optional<Value> remove(std::uint64_t id) {
    std::size_t hole = probe(id);
    std::optional<Value> removed = std::exchange(slots_[hole].value, std::nullopt);
    if (!removed) return removed;
    --size_;
    // Each later slot of the run moves into the hole, unless that would put it before its home.
    for (std::size_t at = (hole + 1) & mask(); slots_[at].value; at = (at + 1) & mask()) {
      if (((at - home(slots_[at].id)) & mask()) < ((at - hole) & mask())) continue;
      slots_[std::exchange(hole, at)] = std::move(slots_[at]);
      slots_[at].value.reset();
    }
    return removed;
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const Slot& slot : slots_) {
      if (slot.value) visit(*slot.value);
    }
  }

 private:
  struct Slot {
    std::uint64_t id = 0;
    std::optional<Value> value{};
  };

  std::size_t mask() const { return slots_.size() - 1; }
  std::size_t home(std::uint64_t id) const {
    return id * 0x9E3779B97F4A7C15 >> std::countl_zero(std::uint64_t{mask()});
  }

  std::size_t probe(std::uint64_t id) const {
    std::size_t at = home(id);
    while (slots_[at].value && slots_[at].id != id) at = (at + 1) & mask();
    return at;
  }

  void grow() {
    for (Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.value) slots_[probe(slot.id)] = std::move(slot);
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(64);
  std::size_t size_ = 0;
};

}  // namespace larder::cli
