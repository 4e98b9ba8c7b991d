// Random loops, mixed with every other way to use a paged View, against Kokkos on ordinary Views.

#include "paged/loops/delayed_queue.hpp"
#include "paged/loops/mixing.hpp"

namespace larder::test {

template <class T, std::size_t rank>
using Pointers = std::conditional_t<rank == 1, T*, std::conditional_t<rank == 2, T**, T***>>;

/// A paged View, and the ordinary one that it must equal.
template <class T, class Layout, std::size_t rank>
struct Twins {
  using Paged = PagedView<Pointers<T, rank>, Layout>;
  using Plain = Kokkos::View<Pointers<T, rank>, Layout>;

  Paged paged;
  Plain plain;

  std::vector<T> expected() const {
    const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), plain);
    return {host.data(), host.data() + host.size()};
  }
  void expect(std::vector<T> values) const {
    Kokkos::deep_copy(plain, Kokkos::View<Pointers<T, rank>, Layout, Kokkos::HostSpace>(
                                 values.data(), plain.layout()));
  }
};

struct Tally {
  std::size_t loops = 0;
  std::size_t refused = 0;
  std::size_t streamed = 0;
};

template <std::size_t rank>
class Trial {
  using Wide = Twins<Number, Kokkos::LayoutRight, rank>;
  using Narrow = Twins<std::uint32_t, Kokkos::LayoutLeft, rank>;

 public:
  Trial(unsigned seed, bool simulates, Tally& tally) : random_(seed), tally_(tally) {
    for (std::size_t i = 0; simulates && i < 2; ++i)
      queues_.push_back(std::make_shared<DelayedQueue>());
  }

  void run() {
    const Wide a = make<Wide>("a");
    const Wide b = make<Wide>("b");
    const Narrow c = make<Narrow>("c");
    for (int turn = 0; turn < 14 && !testing::Test::HasFailure(); ++turn) {
      SCOPED_TRACE(turn);
      const int choice = draw(0, 8);
      if (choice <= 2) choice == 0 ? mix(b, a) : mix(a, b);
      if (choice == 3 || choice == 4) mix(draw(0, 1) == 0 ? a : b, c);
      if (choice == 5) mix(c, a);
      if (choice >= 6) choice == 6 ? interfere(c) : interfere(choice == 7 ? a : b);
    }
    EXPECT_EQ(read_all(a.paged), a.expected());
    EXPECT_EQ(read_all(b.paged), b.expected());
    EXPECT_EQ(read_all(c.paged), c.expected());
    for (const auto& verify : later_) verify();
    EXPECT_TRUE(is_at_rest(a.paged));
  }

 private:
  int draw(int low, int high) {
    return low + static_cast<int>(random_() % static_cast<unsigned>(high + 1 - low));
  }

  template <class Both>
  Both make(const std::string& name) {
    using View = typename Both::Paged;
    constexpr std::array primes{1, 2, 3, 5, 7, 11, 13, 17, 23, 61, 127};
    std::array<std::size_t, rank> shape{};
    Paging paging;
    for (std::size_t& extent : shape) {
      extent = static_cast<std::size_t>(primes[static_cast<std::size_t>(
          draw(0, 3) == 0 ? draw(0, 3)
                          : 13 - 3 * static_cast<int>(rank) - draw(0, 1) + (rank == 3 ? 1 : 0))]);
      paging.page_shape.push_back(static_cast<std::size_t>(draw(1, 4)));
    }
    const std::size_t frames =
        draw(0, 3) == 0 ? 4096 : static_cast<std::size_t>(draw(2, rank == 1 ? 12 : 60));
    if (draw(0, 2) == 0) {
      paging.cache = shared_;
    } else {
      paging.cache_bytes =
          frames * Axes(paging.page_shape).product() * sizeof(typename View::value_type);
    }
    Both both{draw(0, 5) == 0 ? std::apply([&](auto... each) { return View(name, each...); }, shape)
                              : View::create(store_, name, shape, paging),
              std::apply([&](auto... each) { return typename Both::Plain(name, each...); }, shape)};
    if (draw(0, 3) != 0) write(both, {0, both.paged.size()});
    return both;
  }

  template <class Both>
  void write(const Both& both, Range range) {
    auto values = both.expected();
    for (std::size_t i = range.begin; i < range.end; ++i)
      values[i] = static_cast<std::uint32_t>(random_());
    both.paged.write(range, values.data() + range.begin);
    both.expect(values);
  }

  template <class Both>
  void interfere(const Both& both) {
    const auto& view = both.paged;
    const int choice = draw(0, 5);
    if (choice == 0) {
      EXPECT_EQ(read_all(view), both.expected());
    } else if (choice == 1) {
      const int begin = draw(0, static_cast<int>(view.size()));
      write(both, {begin, draw(begin, static_cast<int>(view.size()))});
    } else if (choice == 2) {
      later_.emplace_back([copy = view.snapshot("copy" + std::to_string(later_.size())),
                           then = both.expected()] { EXPECT_EQ(read_all(copy), then); });
    } else if (choice == 3) {
      const std::string name = "saved" + std::to_string(later_.size());
      checkpoint(saved_, name, 1, {{"field", view}});
      later_.emplace_back([this, name, view, then = both.expected()] {
        restore(saved_, name, {{"field", view}});
        EXPECT_EQ(read_all(view), then);
      });
    } else {
      Kokkos::parallel_for("test::pager",
                           Kokkos::TeamPolicy<>(static_cast<int>(view.page_count()), 1),
                           AddByPager<typename Both::Paged>{view});
      auto values = both.expected();
      for (auto& value : values) ++value;
      both.expect(values);
    }
  }

  Point<rank> draw_order() {
    Point<rank> order;
    std::iota(order.data(), order.data() + rank, 0);
    if (draw(0, 2) == 0) std::shuffle(order.data(), order.data() + rank, random_);
    return order;
  }

  template <class In, class Out>
  Recipe<rank> draw_recipe(const In& in, const Out& out) {
    Recipe<rank> recipe{};
    recipe.reading = static_cast<Reading>(std::max(draw(-3, 3), 0));
    recipe.writing = static_cast<Writing>(draw(0, 3));
    recipe.along = draw_order();
    recipe.out_along = draw_order();
    const bool is_all_of_it = draw(0, 1) == 0;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const int size = recipe.out_shape[axis] = out.extent_int(axis);
      const int begin = recipe.begin[recipe.out_along[axis]] = is_all_of_it ? 0 : draw(0, size / 2);
      recipe.end[recipe.out_along[axis]] = is_all_of_it ? size : draw(begin + 1, size);
      recipe.shape[axis] = in.extent_int(axis);
      recipe.edges[axis] = static_cast<Edge>(draw(0, 2));
      recipe.last[axis] = recipe.reading == Reading::halo ? draw(0, 2) : draw(-1, 2);
      recipe.first[axis] =
          recipe.reading == Reading::halo ? -recipe.last[axis] : draw(-2, recipe.last[axis]);
      if (rank == 1 || draw(0, 7) != 0) continue;
      recipe.along[axis] = Recipe<rank>::every;
      recipe.first[axis] = recipe.last[axis] = 0;
    }
    return recipe;
  }

  static std::array<std::int64_t, rank> widened(const Point<rank>& point) {
    std::array<std::int64_t, rank> wide{};
    std::copy_n(point.data(), rank, wide.begin());
    return wide;
  }

  // `along` takes `all` as a type, which cannot be drawn.
  template <class Operand>
  static Operand turned(Operand operand, const Point<rank>& along) {
    operand.footprint.has_along = true;
    for (std::size_t axis = 0; axis < rank; ++axis)
      operand.footprint.along[axis] =
          along[axis] == Recipe<rank>::every ? detail::Footprint::all : along[axis];
    return operand;
  }

  static auto policy_of(const Recipe<rank>& recipe) {
    if constexpr (rank == 1) {
      return Kokkos::RangePolicy<>(recipe.begin[0], recipe.end[0]);
    } else {
      return Kokkos::MDRangePolicy<Kokkos::Rank<rank>>(recipe.begin, recipe.end);
    }
  }

  template <class From, class To>
  void mix(const From& from, const To& to) {
    const auto& in = from.paged;
    const Recipe<rank> recipe = draw_recipe(in, to.paged);
    const std::uint64_t evictions = to.paged.handle().array().stats().evictions;
    ++tally_.loops;
    try {
      if (recipe.reading == Reading::region) {
        mix_from(reads(in).region([&](const Box<rank>& iterations) {
          Box<rank> box;
          for (std::size_t axis = 0; axis < rank; ++axis) {
            box.begin[axis] = static_cast<std::uint64_t>(
                recipe.region_begin(axis, static_cast<int>(iterations.begin[axis])));
            box.end[axis] = static_cast<std::uint64_t>(
                                recipe.region_begin(axis, static_cast<int>(iterations.end[axis]))) +
                            1;
          }
          return box;
        }),
                 to.paged, recipe);
      } else {
        std::array<Edge, rank> edges{};
        std::copy_n(recipe.edges.data(), rank, edges.begin());
        mix_from(recipe.reading == Reading::whole ? reads(in).whole()
                 : recipe.reading == Reading::halo
                     ? turned(reads(in, {widened(recipe.last), edges, edge_value}), recipe.along)
                     : turned(reads(in).reach(widened(recipe.first), widened(recipe.last)),
                              recipe.along),
                 to.paged, recipe);
      }
    } catch (const PagingError& error) {
      EXPECT_THAT(error.what(), mentions("cannot be cut small enough"));
      ++tally_.refused;
      return;
    }
    tally_.streamed += to.paged.handle().array().stats().evictions > evictions ? 1 : 0;
    using Reference = Mixing<Edged<typename From::Plain, rank>, typename To::Plain, rank>;
    Kokkos::parallel_for("test::reference", policy_of(recipe),
                         Reference{{from.plain, recipe.edges}, to.plain, recipe});
  }

  template <class Input, class Out>
  void mix_from(const Input& input, const Out& out, const Recipe<rank>& recipe) {
    const Mixing<typename Input::view_type, Out, rank> body{input.view, out, recipe};
    std::array<std::int64_t, rank> before{};
    before[0] = recipe.writing == Writing::staggered ? -1 : 0;
    if (recipe.writing == Writing::update || recipe.writing == Writing::scatter) {
      const auto output =
          recipe.writing == Writing::update ? updates(out) : updates(out).reach({-1}, {2});
      launch(uses(input, turned(output, recipe.out_along)), body);
    } else {
      launch(uses(input, turned(overwrites(out).reach(before, {0}), recipe.out_along)), body);
    }
  }

  template <class Used, class Functor>
  void launch(const Used& used, const Functor& functor) {
    const auto policy = policy_of(functor.recipe);
    if (queues_.empty()) return larder::parallel_for("test::mix", policy, used, functor);
    // As in Kokkos, the user orders the work of different instances.
    if (draw(0, 3) == 0) {
      queues_[0]->fence();
      std::swap(queues_[0], queues_[1]);
    }
    const std::shared_ptr<DelayedQueue>& queue = queues_[0];
    const auto declarations = detail::declarations_of<rank>(used.operands);
    const detail::Loop loop{
        "test::mix", detail::Launcher<std::remove_const_t<decltype(policy)>>::range_of(policy),
        declarations, queue};
    detail::run_loop(loop, [&](const detail::Part& part) {
      queue->enqueue([range = part.range,
                      body = detail::Body<Functor, void, rank, false>::bind(functor, loop, part)] {
        detail::for_each_index(range, detail::c_order(rank), [&](const Axes& index) {
          std::array<std::size_t, rank> at{};
          std::ranges::copy(index, at.begin());
          std::apply(body, at);
        });
      });
    });
  }

  std::mt19937 random_;
  Tally& tally_;
  std::vector<std::shared_ptr<DelayedQueue>> queues_;
  TemporaryFolder folder_;
  // A store on a disk makes the host overlap its transfers too.
  Store store_ =
      Store::open(draw(0, 2) == 0 ? "ram:256, spill:" + folder_.path().native() : "ram:16MiB");
  Store saved_ = Store::open("dir:" + (folder_.path() / "saved").native());
  PageCache shared_{static_cast<std::size_t>(draw(2, 9)) * 512, 512};
  std::vector<std::function<void()>> later_;
};

void run_trials(unsigned count, bool simulates) {
  const ScopedSettings poisoning({.check = true});
  const char* const more = std::getenv("RANDOM_LOOP_TRIALS");
  Tally tally;
  for (unsigned seed = 0;
       seed < (more != nullptr ? std::stoul(more) : count) && !testing::Test::HasFailure();
       ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    if (seed % 3 == 0) Trial<1>(seed, simulates, tally).run();
    if (seed % 3 == 1) Trial<2>(seed, simulates, tally).run();
    if (seed % 3 == 2) Trial<3>(seed, simulates, tally).run();
  }
  EXPECT_LT(tally.refused, tally.loops / 4);
  EXPECT_GT(tally.streamed, tally.loops / 8);
}

TEST(RandomLoops, MatchKokkosOnOrdinaryViews) { run_trials(detail::has_device ? 24 : 45, false); }

TEST(RandomLoops, MatchOnASimulatedDeviceWithDelays) {
  if (detail::has_device) GTEST_SKIP() << "the device is real";
  const SimulatedBus bus;
  run_trials(30, true);
}

}  // namespace larder::test
