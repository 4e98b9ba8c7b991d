#include <deque>

#include "paged/chains/drawn_loop.hpp"
#include "paged/chains/skew.hpp"
#include "paged/loops/delayed_queue.hpp"

namespace larder::test {
namespace {

using Paged3 = PagedView<Number***>;
using Ordinary3 = Kokkos::View<Number***, Kokkos::LayoutRight>;

/// A loop whose kernels run on a simulated device.
template <class Policy, class Used, class Body>
class DelayedLink final : public detail::Link {
 public:
  DelayedLink(const Policy& policy, const Used& used, const Body& body,
              const std::shared_ptr<DelayedQueue>& queue, Number* result)
      : typed_("drawn", policy, used, body), body_(body), queue_(queue), result_(result) {
    loop_.queue = queue;
    loop_.is_ordered = result != nullptr;
  }

  const detail::Loop& loop() const override { return loop_; }
  void deliver() override {
    if (result_ != nullptr) *result_ = sum_;
  }

  void launch(const detail::Part& part) override {
    Triple begin{};
    Triple end{1, 1, 1};
    for (std::size_t axis = 0; axis < part.range.rank(); ++axis) {
      begin[axis] = static_cast<int>(part.range.begin[axis]);
      end[axis] = static_cast<int>(part.range.end[axis]);
    }
    const detail::Binder binder(loop_.declarations, part.windows);
    queue_->enqueue([this, begin, end, bound = std::make_shared<Body>(body_)] {
      result_ != nullptr ? run_by_hand(*bound, begin, end, sum_) : run_by_hand(*bound, begin, end);
    });
  }

 private:
  detail::TypedLink<Policy, Body, false, Used> typed_;
  detail::Loop loop_ = typed_.loop();
  Body body_;
  std::shared_ptr<DelayedQueue> queue_;
  Number* result_;
  Number sum_ = 0;
};

enum class Setting : std::uint8_t { paged, ordinary, simulated_device };

struct Tally {
  int wrong = 0;
  int with_evictions = 0;
  std::string plans;

  bool has(std::string_view words) const { return plans.find(words) != std::string::npos; }
};

class DrawnProgram {
 public:
  DrawnProgram(unsigned seed, Setting setting, const std::filesystem::path& folder)
      : random_(seed), setting_(setting) {
    const Triple shape{1 + below(40), 1 + below(16), 1 + below(7)};
    const bool is_staggered = below(3) == 0;
    for (int view = 2 + below(5); view > 0; --view) {
      reference_.add(is_staggered ? Triple{shape[0] + below(2), shape[1] + below(2), shape[2]}
                                  : shape);
    }
    const Store store =
        Store::open(below(8) == 0 ? "ram:256, spill:" + folder.native() : "ram:64MiB");
    const Paging paging{.page_shape = {size_below(4), size_below(14), size_below(7)}};
    const std::size_t page = Axes(paging.page_shape).product() * sizeof(Number);
    // Each View has a cache of its own, from a small part of its size to more than all of it.
    const std::size_t part = size_below(8);
    for (std::size_t view = 0; view < reference_.values.size(); ++view) {
      const std::vector<Number>& values = reference_.values[view];
      const auto [n0, n1, n2] = extents_of(view);
      if (setting == Setting::ordinary) {
        ordinary_.emplace_back("view", n0, n1, n2);
        Kokkos::deep_copy(ordinary_.back(), on_host(view, reference_.values[view].data()));
        continue;
      }
      Paging own = paging;
      const std::size_t bytes = values.size() * sizeof(Number);
      own.cache_bytes =
          std::max<std::size_t>(page + (below(6) == 0 ? 8 * bytes : bytes / part), 3 * KiB);
      paged_.push_back(Paged3::create(store, "view " + std::to_string(view), {n0, n1, n2}, own));
      paged_.back().write({0, values.size()}, values.data());
    }
  }

  // Two chains, so that the second meets the windows of the first.
  void run(Tally& tally) {
    LoopDrawer drawer(random_, reference_.shapes, false);
    bool is_right = true;
    for (int turn = 0; turn < 2 && is_right; ++turn) is_right = run_chain(drawer, tally);
    tally.wrong += is_right ? 0 : 1;
    tally.with_evictions +=
        std::ranges::any_of(paged_, [](const Paged3& view) { return view.stats().evictions != 0; });
  }

 private:
  using OnHost = Kokkos::View<Number***, Kokkos::LayoutRight, Kokkos::HostSpace>;

  int below(int count) { return static_cast<int>(random_() % static_cast<unsigned>(count)); }
  std::size_t size_below(int count) { return static_cast<std::size_t>(below(count)) + 1; }
  std::array<std::size_t, 3> extents_of(std::size_t view) const {
    const Triple& shape = reference_.shapes[view];
    return {static_cast<std::size_t>(shape[0]), static_cast<std::size_t>(shape[1]),
            static_cast<std::size_t>(shape[2])};
  }
  OnHost on_host(std::size_t view, Number* data) const {
    const auto [n0, n1, n2] = extents_of(view);
    return OnHost(data, n0, n1, n2);
  }

  // What one iteration touches must fit the cache.
  bool fits(const DrawnLoop& loop) const {
    const bool is_wide = loop.in.kind == Pattern::whole || loop.in.kink >= 0 || loop.rank == 2;
    return setting_ == Setting::ordinary || !is_wide ||
           paged_[loop.in_view].handle().array().cache().plan().frames *
                   paged_[loop.in_view].handle().array().cache().plan().frame_bytes >=
               (loop.in.kind == Pattern::whole
                    ? reference_.values[loop.in_view].size() * sizeof(Number)
                    : 7 * KiB);
  }

  void record(const DrawnLoop& loop, Number& sum) {
    if (setting_ == Setting::ordinary)
      return record_drawn(loop, ordinary_[loop.in_view], ordinary_[loop.out_view], sum,
                          RecordIn{chain_});
    if (setting_ == Setting::paged)
      return record_drawn(loop, paged_[loop.in_view], paged_[loop.out_view], sum, RecordIn{chain_});
    if constexpr (!detail::has_device) {
      record_drawn(loop, paged_[loop.in_view], paged_[loop.out_view], sum,
                   [&]<class Policy, class Used, class Body>(const Policy& policy, const Used& used,
                                                             const Body& body, auto&... result) {
                     links_.add(std::make_unique<DelayedLink<Policy, Used, Body>>(
                         policy, used, body, queue_, sizeof...(result) != 0 ? &sum : nullptr));
                   });
    }
  }

  // Marks the elements that a discard may leave with any value.
  void note_written(const DrawnLoop& loop, std::vector<Number>& marks) const {
    if (loop.writing == DrawnLoop::sum) return;
    const Cells cells{marks.data(), reference_.shapes[loop.out_view]};
    run_by_hand(
        [&](int i, int j, int k) {
          loop.out.for_each({i, j, k}, [&](const Triple& at) { cells(at[0], at[1], at[2]) = 1; });
        },
        loop.begin, loop.end);
  }

  bool run_chain(LoopDrawer& drawer, Tally& tally) {
    std::vector<std::vector<Number>> written;
    written.reserve(reference_.values.size());
    for (const std::vector<Number>& values : reference_.values) written.emplace_back(values.size());
    std::vector<std::vector<Number>> discarded = written;
    std::deque<std::pair<Number, Number>> sums;
    for (int count = 1 + below(30); count > 0; --count) {
      const DrawnLoop loop = drawer.next();
      if (!fits(loop)) continue;
      record(loop, sums.emplace_back(reference_.run(loop), 0).second);
      note_written(loop, written[loop.out_view]);
      std::vector<Number> fresh(written[loop.out_view].size());
      note_written(loop, fresh);
      for (std::size_t i = 0; i < fresh.size(); ++i) discarded[loop.out_view][i] &= 1 - fresh[i];
      if (setting_ == Setting::ordinary || below(count == 1 ? 2 : 12) != 0) continue;
      const std::size_t view = size_below(static_cast<int>(paged_.size())) - 1;
      setting_ == Setting::paged ? chain_.discard(paged_[view])
                                 : links_.discard(paged_[view].handle());
      discarded[view] = written[view];
    }
    chain_.set_block_bytes(below(4) == 0 ? 0 : size_below(24) * KiB);
    tally.plans += chain_.plan() + links_.plan();
    chain_.run();
    links_.run();
    bool is_right =
        std::ranges::all_of(sums, [](const auto& sum) { return sum.first == sum.second; });
    for (std::size_t view = 0; view < written.size(); ++view)
      is_right = agrees(view, discarded[view]) && is_right;
    return is_right;
  }

  // What was discarded becomes the reference's.
  bool agrees(std::size_t view, const std::vector<Number>& discarded) {
    std::vector<Number>& expected = reference_.values[view];
    std::vector<Number> found(expected.size());
    if (setting_ == Setting::ordinary) {
      Kokkos::deep_copy(on_host(view, found.data()), ordinary_[view]);
    } else {
      found = read_all(paged_[view]);
    }
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (discarded[i] != 0) expected[i] = found[i];
    }
    return found == expected;
  }

  std::mt19937 random_;
  Setting setting_;
  Reference reference_;
  std::vector<Paged3> paged_;
  std::vector<Ordinary3> ordinary_;
  std::shared_ptr<DelayedQueue> queue_ = std::make_shared<DelayedQueue>();
  Chain chain_;
  detail::Links links_;
};

Tally run_programs(Setting setting, unsigned count, bool expects_right = true) {
  const TemporaryFolder folder;
  const ScopedSettings poisoning({.check = true});
  Tally tally;
  for (unsigned seed = 0; seed < count; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const std::size_t before = tally.plans.size();
    DrawnProgram(seed, setting, folder.path()).run(tally);
    if (tally.wrong == 0) continue;
    if (expects_right) ADD_FAILURE() << tally.plans.substr(before);
    break;
  }
  return tally;
}

TEST(RandomChains, GiveWhatTheLoopsInOrderGive) {
  const Tally tally = run_programs(Setting::paged, 150);
  EXPECT_GT(tally.with_evictions, 75);
  for (const char* const words : {" columns", "ghosts of ", "cut: ", "beside"})
    EXPECT_TRUE(tally.has(words)) << words;
  EXPECT_NE(tally.has(" in blocks of "), detail::has_device);
}

TEST(RandomChains, OverOrdinaryViews) {
  EXPECT_TRUE(run_programs(Setting::ordinary, 60).has(" in blocks of ") || detail::has_device);
}

TEST(RandomChains, OnASimulatedDevice) {
  if (detail::has_device) GTEST_SKIP() << "there is a real one";
  const SimulatedBus bus;
  const Tally tally = run_programs(Setting::simulated_device, 25);
  EXPECT_GT(tally.with_evictions, 12);
  EXPECT_TRUE(tally.has("beside the kernels"));
}

TEST(RandomChains, GoWrongIfTheSkewIsOneTooSmall) {
  detail::Skew::shortfall = 1;
  const int wrong = run_programs(Setting::paged, 20, false).wrong;
  detail::Skew::shortfall = 0;
  EXPECT_NE(wrong, 0);
}

}  // namespace
}  // namespace larder::test
