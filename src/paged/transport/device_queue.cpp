// Strided copies on a device. One without gaps goes to the copy engine, and the others share a
// kernel, since a margin has many small ones.

#include <bit>

#include "paged/transport/queue.hpp"

namespace larder::detail {

/// Nested loops, the fastest first, with steps in bytes.
struct CopyLoops {
  static constexpr std::size_t most_levels = 4;

  std::byte* to;
  const std::byte* from;
  std::size_t count[most_levels];
  std::size_t to_step[most_levels];
  std::size_t from_step[most_levels];
  std::size_t unit;  ///< The bytes of one turn.
  std::size_t end;   ///< The turns of this copy and of those before it in its batch.
};

struct CopyBatch {
  static constexpr std::size_t capacity = 26;

  CopyLoops copies[capacity];
  std::size_t size = 0;

  KOKKOS_FUNCTION void operator()(std::size_t turn) const {
    std::size_t which = 0;
    while (turn >= copies[which].end) ++which;
    const CopyLoops& loops = copies[which];
    turn -= which == 0 ? 0 : copies[which - 1].end;
    std::byte* to = loops.to;
    const std::byte* from = loops.from;
    for (std::size_t level = 0; level < CopyLoops::most_levels; turn /= loops.count[level++]) {
      to += turn % loops.count[level] * loops.to_step[level];
      from += turn % loops.count[level] * loops.from_step[level];
    }
    if (loops.unit == 8) {
      *reinterpret_cast<std::uint64_t*>(to) = *reinterpret_cast<const std::uint64_t*>(from);
    } else if (loops.unit == 4) {
      *reinterpret_cast<std::uint32_t*>(to) = *reinterpret_cast<const std::uint32_t*>(from);
    } else {
      *to = *from;
    }
  }
};

namespace {

struct CopyLevel {
  std::size_t count, to_step, from_step;
};

// Levels along which both sides go on without a gap are folded into one.
std::vector<CopyLevel> levels_of(const BlockCopy& copy, std::size_t unit) {
  std::vector<CopyLevel> axes;
  for (std::size_t axis = 0; axis < copy.to.section.rank(); ++axis) {
    if (copy.to.section.extent(axis) > 1)
      axes.push_back(
          {copy.to.section.extent(axis), copy.to.strides[axis], copy.from_strides[axis]});
  }
  std::ranges::sort(axes, {}, &CopyLevel::to_step);
  std::vector<CopyLevel> levels{{copy.to.element / unit, unit, unit}};
  for (const CopyLevel& next : axes) {
    CopyLevel& last = levels.back();
    if (next.to_step == last.count * last.to_step &&
        next.from_step == last.count * last.from_step) {
      last.count *= next.count;
    } else {
      levels.push_back(next);
    }
  }
  return levels;
}

class DeviceQueue final : public Queue {
  using Exec = Kokkos::DefaultExecutionSpace;
  using Memory = Kokkos::View<char*, Exec::memory_space, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

 public:
  explicit DeviceQueue(Exec exec) : exec_(std::move(exec)) {}

  bool is_device() const override { return true; }
  const void* identity() const override { return stream_of(exec_).instance; }
  void fence() const override { exec_.fence("larder::paged::transfer"); }

  void zero(std::byte* first, std::size_t bytes) const override {
    Kokkos::deep_copy(exec_, memory_at(first, bytes), 0);
  }

  void copy(std::span<const BlockCopy> copies) const override {
    CopyBatch batch{};
    for (const BlockCopy& each : copies) {
      if (each.to.section.empty()) continue;
      const std::uintptr_t bits = each.to.element | reinterpret_cast<std::uintptr_t>(each.to.data) |
                                  reinterpret_cast<std::uintptr_t>(each.from);
      const std::size_t unit = bits % 8 == 0 ? 8 : bits % 4 == 0 ? 4 : 1;
      const std::vector<CopyLevel> levels = levels_of(each, unit);
      if (levels.size() == 1 && each.to.bytes() >= least_for_the_engine) {
        Kokkos::deep_copy(exec_, memory_at(each.to.data, each.to.bytes()),
                          memory_at(each.from, each.to.bytes()));
      } else {
        add(batch, each.to.data, each.from, levels, unit);
      }
    }
    launch(batch);
  }

 private:
  static constexpr std::size_t least_for_the_engine = 64 * KiB;

  static Memory memory_at(const std::byte* first, std::size_t bytes) {
    return Memory(reinterpret_cast<char*>(const_cast<std::byte*>(first)), bytes);
  }

  void add(CopyBatch& batch, std::byte* to, const std::byte* from,
           std::span<const CopyLevel> levels, std::size_t unit) const {
    if (levels.size() > CopyLoops::most_levels) {
      const CopyLevel outer = levels.back();
      for (std::size_t i = 0; i < outer.count; ++i)
        add(batch, to + i * outer.to_step, from + i * outer.from_step,
            levels.first(levels.size() - 1), unit);
      return;
    }
    if (batch.size == CopyBatch::capacity) launch(batch);
    CopyLoops loops{to, from, {1, 1, 1, 1}, {}, {}, unit, 1};
    for (std::size_t level = 0; level < levels.size(); ++level) {
      loops.count[level] = levels[level].count;
      loops.to_step[level] = levels[level].to_step;
      loops.from_step[level] = levels[level].from_step;
      loops.end *= levels[level].count;
    }
    loops.end += batch.size == 0 ? 0 : batch.copies[batch.size - 1].end;
    batch.copies[batch.size++] = loops;
  }

  void launch(CopyBatch& batch) const {
    if (batch.size == 0) return;
    Kokkos::parallel_for("larder::paged::transfer",
                         Kokkos::RangePolicy<Exec, Kokkos::IndexType<std::size_t>>(
                             exec_, 0, batch.copies[batch.size - 1].end),
                         batch);
    batch.size = 0;
  }

  Exec exec_;
};

}  // namespace

std::shared_ptr<const Queue> device_queue(const Kokkos::DefaultExecutionSpace& exec) {
  return std::make_shared<DeviceQueue>(exec);
}

std::shared_ptr<const Queue> separate_device_queue() {
  return device_queue(Kokkos::Experimental::partition_space(Kokkos::DefaultExecutionSpace(),
                                                            std::vector<int>{1})[0]);
}

}  // namespace larder::detail
