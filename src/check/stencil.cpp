// The trials of loops, chains and checkpoints, on a heat equation.

#include "check/trials.hpp"

namespace larder::check {

using Field = PagedView<double***>;
using InCore = Kokkos::View<double***, Kokkos::LayoutRight>;
using Interior =
    Kokkos::MDRangePolicy<Kokkos::Rank<3, Kokkos::Iterate::Right, Kokkos::Iterate::Right>>;

/// Its only products are exact, so fused multiplications change no bit.
template <class View>
struct HeatStep {
  View u;
  View next;

  KOKKOS_FUNCTION void operator()(int i, int j, int k) const {
    next(i, j, k) = (u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) +
                     u(i, j, k - 1) + u(i, j, k + 1) + 2 * u(i, j, k)) /
                    8;
  }
};

namespace {

using Cube = std::vector<double>;

Cube rough_cube(std::size_t side) {
  Cube values(side * side * side);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i * i % 1009);
  return values;
}

// The reference, without Kokkos.
Cube after_steps(std::size_t side, int steps) {
  Cube u = rough_cube(side);
  Cube next = u;
  const std::size_t plane = side * side;
  for (int step = 0; step < steps; ++step, u.swap(next)) {
    for (std::size_t at = plane; at < u.size() - plane; ++at) {
      if ((at + 1) % side < 2 || (at / side + 1) % side < 2) continue;
      next[at] = (u[at - plane] + u[at + plane] + u[at - side] + u[at + side] + u[at - 1] +
                  u[at + 1] + 2 * u[at]) /
                 8;
    }
  }
  return u;
}

Interior interior_of(std::size_t side) {
  const auto end = static_cast<int>(side) - 1;
  return {{1, 1, 1}, {end, end, end}};
}

/// Two paged fields in one cache, which holds `share` of them.
struct Heat {
  Heat(const Store& store, std::size_t side, double share) : interior(interior_of(side)) {
    const std::size_t plane_bytes = side * side * sizeof(double);
    const auto planes = static_cast<std::size_t>(share * 2 * static_cast<double>(side));
    const Paging paging{.cache = PageCache(planes * plane_bytes, plane_bytes, "check/cache")};
    const Cube start = rough_cube(side);
    u = Field::create(store, "u", {side, side, side}, paging);
    next = Field::create(store, "next", {side, side, side}, paging);
    for (const Field& each : {u, next}) each.write({0, start.size()}, start.data());
  }

  void run_loops(int steps) {
    for (; steps > 0; --steps, std::swap(u, next)) {
      larder::parallel_for("larder::check::heat", interior, uses(reads(u, {1}), overwrites(next)),
                           HeatStep<Field>{u, next});
    }
    u.check();
  }

  void run_chain(int steps) {
    for (; steps > 0; --steps, std::swap(u, next)) {
      chain.parallel_for("larder::check::heat", interior, uses(reads(u, {1}), overwrites(next)),
                         HeatStep<Field>{u, next});
    }
    chain.run();
  }

  void expect_to_be(const Cube& reference) const {
    expect_each("the field", values_of(u), [&](std::size_t i) { return reference[i]; });
  }

  Interior interior;
  Field u;
  Field next;
  Chain chain;
};

struct HeatInCore {
  using OnHost = Kokkos::View<double***, Kokkos::LayoutRight, Kokkos::HostSpace>;

  explicit HeatInCore(std::size_t side) : u("u", side, side, side), next("next", side, side, side) {
    Cube start = rough_cube(side);
    for (const InCore& each : {u, next})
      Kokkos::deep_copy(each, OnHost(start.data(), side, side, side));
  }

  void run(int steps) {
    for (; steps > 0; --steps, std::swap(u, next))
      Kokkos::parallel_for("larder::check::heat", interior_of(u.extent(0)),
                           HeatStep<InCore>{u, next});
  }

  Cube values() const {
    Cube copy(u.size());
    Kokkos::deep_copy(OnHost(copy.data(), u.extent(0), u.extent(1), u.extent(2)), u);
    return copy;
  }

  InCore u;
  InCore next;
};

std::size_t side_for(Length length) { return length == Length::brief ? 67 : 131; }

/// Takes `steps` steps by `run`, on fields that are `times` the cache.
std::string try_steps(void (Heat::*run)(int), const char* spec, Length length, int steps,
                      int times) {
  Heat heat(Store::open(spec), side_for(length), 1.0 / times);
  (heat.*run)(steps);
  heat.expect_to_be(after_steps(side_for(length), steps));
  return concat(steps, " stencil steps on ", times, " times the cache, with ",
                expect_evictions(heat.u), " evictions");
}

}  // namespace

std::string try_loops(Length length) {
  return try_steps(&Heat::run_loops, "ram:1MiB, spill:./loops", length, 4, 8);
}

std::string try_chain(Length length) {
  return try_steps(&Heat::run_chain, "ram:1MiB, spill:./chain", length, 12, 3);
}

std::string try_checkpoint(Length length) {
  const std::size_t side = side_for(length);
  {
    Heat heat(Store::open("ram:1MiB, spill:./checkpoint"), side, 1.0 / 4);
    HeatInCore in_core(side);
    heat.run_loops(2);
    in_core.run(1);
    checkpoint(Store::open("dir:./home"), "run", 2, {{"paged", heat.u}, {"ordinary", in_core.u}});
  }
  Heat heat(Store::open("ram:1MiB, spill:./checkpoint"), side, 1.0 / 4);
  const HeatInCore in_core(side);
  // Each comes back as the other kind.
  expect(
      restore(Store::open("dir:./home"), "run", {{"paged", in_core.u}, {"ordinary", heat.u}}) == 2,
      "the checkpoint of step 2 was not found");
  heat.expect_to_be(after_steps(side, 1));
  const Cube reference = after_steps(side, 2);
  expect_each("the ordinary View", in_core.values(), [&](std::size_t i) { return reference[i]; });
  return "a paged and an ordinary View came back bit for bit";
}

std::string time_stencil(Length length) {
  constexpr std::size_t bytes_an_element = 8 * sizeof(double);  // Fields, their pages and copies.
  std::size_t side = as_suits_the_device(64, 128, 256) * (length == Length::brief ? 1 : 2);
  while (side > 64 && side * side * side * bytes_an_element >
                          std::min(available(Where::host), available(Where::device)))
    side /= 2;
  const auto time = [&](std::string_view name, double share, const auto& run, int steps) {
    Heat heat(Store::open("ram"), side, share);
    HeatInCore in_core(side);
    compare(
        concat(name, ", ", side, "^3"), [&] { (heat.*run)(steps); }, "in core",
        [&] { in_core.run(steps); }, length);
    heat.expect_to_be(in_core.values());
    if (share < 1) expect_evictions(heat.u);
  };
  time("8 resident steps", 1.25, &Heat::run_loops, 8);
  time("a chain of 64 steps on 3 times the cache", 1.0 / 3, &Heat::run_chain, 64);
  return "both gave the bits of the in-core loop";
}

}  // namespace larder::check
