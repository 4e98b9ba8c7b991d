// Where a block that is whole chunks on both sides fits in memory, such blocks are copied one by
// one. Otherwise blocks of the source's chunks are cut into pieces, which go to a spill file, and
// come back as blocks of the target's chunks.

#include "array/io/rechunk.hpp"

#include <cmath>
#include <numeric>
#include <set>

#include <larder/core/size.hpp>

#include "array/geometry/grid.hpp"
#include "ledger/buffers.hpp"
#include "ledger/limits.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t cheap_run = 16 * KiB;
constexpr std::size_t most_memory = 512 * MiB;

// Where a tile begins, if the tiles of a box lie one after another and each is dense.
std::size_t elements_before(const Section& tile, const Section& box) {
  std::size_t before = 0;
  std::size_t outer = 1;
  for (std::size_t axis = 0; axis < box.rank(); ++axis) {
    before = before * box.extent(axis) + (tile.begin[axis] - box.begin[axis]) * outer;
    outer *= tile.extent(axis);
  }
  return before;
}

/// The pages of a grid that have something to copy.
class Worklist {
 public:
  Worklist(const Grid& grid, const std::optional<std::vector<Section>>& written)
      : count_(grid.page_count()) {
    if (!written) return;
    std::set<std::size_t> unique;
    for (const Section& section : *written) {
      if (unique.size() == count_) break;
      for (const std::size_t page : grid.pages_of(section)) unique.insert(page);
    }
    some_.emplace(unique.begin(), unique.end());
  }

  std::size_t size() const { return some_ ? some_->size() : count_; }
  std::size_t operator[](std::size_t i) const { return some_ ? (*some_)[i] : i; }
  std::optional<std::size_t> place_of(std::size_t page) const {
    if (!some_) return page;
    const auto found = std::ranges::lower_bound(*some_, page);
    if (found == some_->end() || *found != page) return std::nullopt;
    return static_cast<std::size_t>(found - some_->begin());
  }

 private:
  std::size_t count_;
  std::optional<std::vector<std::size_t>> some_;
};

/// Blocks of one size, which are used again so that the system clears each once.
class BlockPool {
 public:
  explicit BlockPool(std::size_t bytes) : bytes_(bytes) {}

  void with_one(const std::function<void(std::byte*)>& use) {
    std::unique_lock lock(mutex_);
    std::unique_ptr<Block> block = idle_.empty() ? nullptr : std::move(idle_.back());
    if (block) idle_.pop_back();
    lock.unlock();
    if (!block) block = std::make_unique<Block>(bytes_);
    use(block->bytes.data());
    lock.lock();
    idle_.push_back(std::move(block));
  }

 private:
  struct Block {
    explicit Block(std::size_t size)
        : bytes(size), counted("larder/rechunking/block", bytes.data(), size) {}
    Bytes bytes;
    CountedBuffer counted;
  };

  std::size_t bytes_;
  Mutex mutex_;
  std::vector<std::unique_ptr<Block>> idle_;
};

/// A block in memory, as the tiles that a grid cuts it into.
class TiledBlock final : public Reader {
 public:
  TiledBlock(const ArrayInfo& info, const Grid& cuts, const Section& box, std::byte* data)
      : Reader(info), cuts_(cuts), box_(box), data_(data) {}

  std::size_t offset_of(const Section& tile) const {
    return elements_before(tile, box_) * cuts_.element();
  }
  StridedSpan tile(std::size_t page) const {
    const Section part = cuts_.part_on(page, box_);
    return {StridedBox::dense(part, cuts_.order(), cuts_.element()), data_ + offset_of(part)};
  }

  void read(const StridedSpan& out) const override {
    for (const std::size_t page : cuts_.pages_of(out.section))
      copy(cuts_.part_on(page, out), tile(page));
  }

 private:
  const Grid& cuts_;
  Section box_;
  std::byte* data_;
};

class Rechunking {
 public:
  Rechunking(const Reader& from, const std::optional<std::vector<Section>>& written, const Sink& to,
             const RechunkOptions& options)
      : from_(from),
        to_(to),
        options_(options),
        written_(to.keeps_gaps ? written : nothing_),
        source_(source_grain()),
        target_{clipped(to.grain.shape), to.grain.is_fixed},
        memory_(std::min(options.most_memory, spare_memory())) {
    // A thread holds a chunk as it is stored, and up to two copies as it is decoded.
    const std::size_t each = 3 * std::max(bytes_in(source_.shape), bytes_in(target_.shape));
    const std::size_t requests = std::max(from.requests_at_once(), to.requests_at_once);
    threads_ = std::clamp<std::size_t>(memory_ / 3 / each, 1, options.parallel ? requests : 1);
    for_blocks_ = memory_ - std::min(memory_, threads_ * each);
  }

  void run() {
    const Axes common = common_block();
    if (common == target_.shape || (!target_.is_fixed && bytes_in(common) <= small_block())) {
      copy_straight(target_.is_fixed ? common : grown(common, small_block()));
    } else if (bytes_in(common) <= std::max(for_blocks_, bytes_in(source_.shape))) {
      copy_by_blocks(common);
    } else {
      copy_through_a_file();
    }
  }

 private:
  static std::size_t spare_memory() {
    const MemoryUse use = use_of(Physical::host);
    return std::min(most_memory, std::max(use.spare() / 4 * 3, use.limit / 16));
  }

  const ArrayInfo& info() const { return from_.info(); }
  std::size_t small_block() const { return std::min(2 * MiB, memory_ / 16); }
  std::size_t bytes_in(const Axes& shape) const { return shape.product() * info().type.bytes; }
  Axes grown(const Axes& unit, std::size_t bytes) const {
    return grow_block(info().shape, unit, info().type.bytes, bytes);
  }
  Axes clipped(const Axes& shape) const { return grown(shape, 0); }
  Grid grid_of(const Axes& page) const {
    return {info().shape, page, c_order(page.size()), info().type.bytes};
  }

  Grain source_grain() const {
    const Axes unit = clipped(from_.unit());
    if (bytes_in(unit) > largest_page) return {grown(Axes::all(unit.size(), 1), cheap_run)};
    if (from_.has_chunks()) return {unit, true};
    return {unit.product() == 1 ? grown(unit, std::min(cheap_run, bytes_in(to_.grain.shape)))
                                : unit};
  }

  Axes common_block() const {
    Axes block = source_.shape;
    for (std::size_t axis = 0; axis < block.size(); ++axis) {
      const std::size_t whole = info().shape[axis];
      const std::size_t read = source_.shape[axis];
      const std::size_t written = target_.shape[axis];
      if (source_.is_fixed && target_.is_fixed) {
        const std::size_t times = read / std::gcd(read, written);
        block[axis] = times > whole / written ? whole : times * written;
      } else {
        block[axis] = source_.is_fixed   ? round_up(written, read)
                      : target_.is_fixed ? round_up(read, written)
                                         : std::max(read, written);
      }
    }
    return clipped(block);
  }

  void each_block(const Worklist& blocks, std::size_t lanes, std::pair<double, double> shares,
                  const std::function<void(std::size_t)>& work) const {
    const auto report = [&](double done) {
      if (options_.progress) options_.progress(std::lerp(shares.first, shares.second, done));
    };
    with_progress(blocks.size(), [&](std::size_t i) { work(blocks[i]); }, lanes, report);
  }

  std::size_t lanes_for(const Grid& blocks, std::size_t count) const {
    return std::clamp<std::size_t>(std::min(for_blocks_ / blocks.page_bytes(), count), 1, threads_);
  }

  void load(const StridedSpan& block, std::size_t threads) const {
    const Grid steps = grid_of(grown(source_.shape, threads == 1 ? 0 : small_block()));
    if (threads == 1 && !source_.is_fixed) return from_.read(block);
    in_parallel(
        steps.count_pages_of(block.section),
        [&](std::size_t i) {
          from_.read(steps.part_on(steps.nth_page_of(block.section, i), block));
        },
        threads);
  }

  void store(const Section& block, const Reader& held, std::size_t threads) const {
    const Grid steps =
        grid_of(target_.is_fixed ? target_.shape : grown(target_.shape, small_block()));
    in_parallel(
        steps.count_pages_of(block),
        [&](std::size_t i) { to_.write(steps.part_on(steps.nth_page_of(block, i), block), held); },
        threads);
  }

  void copy_straight(const Axes& shape) const {
    const Grid blocks = grid_of(shape);
    each_block(Worklist(blocks, written_), threads_, {0, 1},
               [&](std::size_t block) { to_.write(blocks.section_of(block), from_); });
  }

  void copy_by_blocks(const Axes& shape) const {
    const Grid blocks = grid_of(shape);
    const Worklist work(blocks, written_);
    const std::size_t lanes = lanes_for(blocks, work.size());
    BlockPool pool(blocks.page_bytes());
    each_block(work, lanes, {0, 1}, [&](std::size_t block) {
      pool.with_one([&](std::byte* data) {
        const TiledBlock held(info(), blocks, blocks.section_of(block), data);
        load(held.tile(block), threads_ / lanes);
        store(blocks.section_of(block), held, threads_ / lanes);
      });
    });
  }

  // Growing towards the other side's extents makes the pieces large.
  Axes block_of(const Axes& unit, const Axes& other) const {
    // Large blocks would be mostly gaps.
    if (written_ && written_->size() < grid_of(source_.shape).page_count() / 8) return unit;
    const std::size_t bytes = for_blocks_ / std::min<std::size_t>(threads_, 2);
    Axes reach = unit;
    for (std::size_t axis = 0; axis < unit.size(); ++axis)
      reach[axis] = round_up(other[axis], unit[axis]);
    return grown(grow_block(reach, unit, info().type.bytes, bytes), bytes);
  }

  void copy_through_a_file() const {
    const Grid reads = grid_of(block_of(source_.shape, target_.shape));
    const Grid writes = grid_of(block_of(target_.shape, source_.shape));
    const Worklist to_read(reads, written_);
    const Worklist to_write(writes, written_);
    const File spill = File::anonymous(to_.folder);
    const auto offset_of = [&](std::size_t block, const Section& piece) {
      return *to_write.place_of(block) * writes.page_bytes() +
             elements_before(piece, writes.section_of(block)) * writes.element();
    };
    BlockPool pool(std::max(reads.page_bytes(), writes.page_bytes()));
    const std::size_t lanes =
        std::min(lanes_for(reads, to_read.size()), lanes_for(writes, SIZE_MAX));

    each_block(to_read, lanes, {0, 0.5}, [&](std::size_t block) {
      pool.with_one([&](std::byte* data) {
        const StridedSpan held(reads.strided_box_of(block), data);
        load(held, threads_ / lanes);
        for (const std::size_t target : writes.pages_of(held.section)) {
          const Section piece = writes.part_on(target, held.section);
          if (to_write.place_of(target)) write_piece(spill, offset_of(target, piece), held, piece);
        }
      });
    });
    const std::vector<std::byte> gap = from_.fill_value();
    each_block(to_write, lanes, {0.5, 1}, [&](std::size_t block) {
      pool.with_one([&](std::byte* data) {
        const Section box = writes.section_of(block);
        const TiledBlock held(info(), reads, box, data);
        for (const std::size_t source : reads.pages_of(box)) {
          const StridedSpan piece = held.tile(source);
          to_read.place_of(source)
              ? spill.read(offset_of(block, piece.section), {piece.data, piece.bytes()})
              : fill(piece, gap);
        }
        spill.discard(offset_of(block, box), writes.page_bytes());
        store(box, held, threads_ / lanes);
      });
    });
  }

  // A step at a time, which stays in the processor's cache.
  void write_piece(const File& spill, std::size_t offset, const StridedSpan& held,
                   const Section& piece) const {
    const std::size_t rank = piece.rank();
    const Grid steps(piece.extents(),
                     grow_block(piece.extents(), Axes::all(rank, 1), held.element, 256 * KiB),
                     c_order(rank), held.element);
    const StridedSpan from({steps.whole(), held.strides, held.element}, held.part(piece).data);
    Bytes buffer(steps.page_bytes());
    for (std::size_t step = 0; step < steps.page_count(); ++step) {
      const StridedSpan dense(steps.strided_box_of(step), buffer.data());
      copy(dense, from);
      spill.write(offset, {dense.data, dense.bytes()});
      offset += dense.bytes();
    }
  }

  static inline const std::optional<std::vector<Section>> nothing_;

  const Reader& from_;
  const Sink& to_;
  const RechunkOptions& options_;
  const std::optional<std::vector<Section>>& written_;
  Grain source_;
  Grain target_;
  std::size_t memory_;
  std::size_t threads_ = 1;
  std::size_t for_blocks_ = 0;
};

}  // namespace

void rechunk(const Reader& from, const std::optional<std::vector<Section>>& written, const Sink& to,
             const RechunkOptions& options) {
  if (Axes(from.info().shape).product() != 0) Rechunking(from, written, to, options).run();
}

}  // namespace larder::detail
