// Random allocations, kernels and frees, against a model of who may touch which bytes.

#include <list>
#include <random>

#include "pool/pool_fixture.hpp"

namespace larder::test {
namespace {

struct Use {
  detail::Block* block;
  const std::byte* begin;
  std::size_t bytes;
  int ordered_on;  // Zero where any stream may use it.
  std::vector<std::pair<SimulatedDevice::Kernel, int>> kernels{};

  bool overlaps(const Use& other) const {
    return begin < other.begin + other.bytes && other.begin < begin + bytes;
  }
};

class Model : SimulatedPool {
 public:
  Model(unsigned seed, bool with_reuse_rule) : random_(seed) {
    gpu->markers_lie = !with_reuse_rule;
    gpu->has_markers = seed % 4 != 0 || !with_reuse_rule;
    gpu->capacity = (seed % 2 == 0 ? 96 : 4096) * MiB;
    if (seed % 3 == 0) settings.pool_max_cached = {.bytes = 16 * MiB};
    if (seed % 5 == 0) settings.pool_max_block_size = 4 * MiB;
  }

  // What went wrong, or nothing.
  std::string run() {
    for (int step = 0; step < 1500 && fault_.empty(); ++step) {
      const auto dice = random_() % 100;
      if (dice < 30 || live_.empty()) {
        allocate();
      } else if (dice < 58) {
        free();
      } else if (dice < 82) {
        launch();
      } else if (dice < 99) {
        gpu->finish_one(stream());
      } else {
        pool.trim();
      }
      check_counts();
    }
    while (!live_.empty()) free();
    pool.trim();
    require(gpu->used() == 0, "a leak");
    return fault_;
  }

 private:
  int stream() { return 1 + static_cast<int>(random_() % 3); }
  auto any_live() { return std::next(live_.begin(), static_cast<long>(random_() % live_.size())); }
  void require(bool holds, const char* fault) {
    if (!holds && fault_.empty()) fault_ = fault;
  }

  void allocate() {
    const std::size_t bytes =
        random_() % 2 == 0 ? MiB : random_() % (std::size_t{2} << random_() % 23);
    const int named = random_() % 2 == 0 ? stream() : 0;
    detail::Block* const block = take(bytes, static_cast<std::uint64_t>(named));
    if (block == nullptr) {
      require(gpu->used() + bytes > gpu->capacity, "a refusal with room to spare");
      return;
    }
    Use use{block, block->address(), bytes, named};
    require(reinterpret_cast<std::uintptr_t>(use.begin) % 256 == 0, "misalignment");
    require(gpu->in_one_allocation(use.begin, bytes), "a block across driver allocations");
    for (const Use& other : live_) require(!use.overlaps(other), "overlap");
    for (const Use& old : freed_) {
      for (const auto& [kernel, on] : old.kernels) {
        if (!use.overlaps(old) || !gpu->is_running(kernel)) continue;
        require(on == named && old.ordered_on == named, "early reuse");
      }
    }
    live_.push_back(use);
  }

  void launch() {
    Use& use = *any_live();
    const int on = use.ordered_on != 0 ? use.ordered_on : stream();
    use.kernels.emplace_back(gpu->launch(on), on);
  }

  void free() {
    const auto use = any_live();
    give(use->block, static_cast<std::uint64_t>(use->ordered_on));
    freed_.splice(freed_.end(), live_, use);
  }

  void check_counts() {
    std::erase_if(freed_, [&](const Use& use) {
      return std::ranges::none_of(use.kernels,
                                  [&](auto each) { return gpu->is_running(each.first); });
    });
    for (const Use& use : freed_) {
      require(gpu->in_one_allocation(use.begin, use.bytes), "early reuse");  // By the driver.
    }
    std::size_t bytes = 0;
    for (const Use& use : live_) bytes += use.bytes;
    require(pool.stats().live == bytes && pool.stats().reserved == gpu->used(), "a wrong count");
  }

  std::mt19937 random_;
  std::list<Use> live_;
  std::list<Use> freed_;
  std::string fault_;
};

TEST(PoolModel, Holds) {
  for (unsigned seed = 0; seed < 40; ++seed) EXPECT_EQ(Model(seed, true).run(), "") << seed;
}

TEST(PoolModel, FailsWithoutTheReuseRule) {
  for (unsigned seed = 0; seed < 5; ++seed)
    EXPECT_EQ(Model(seed, false).run(), "early reuse") << seed;
}

}  // namespace
}  // namespace larder::test
