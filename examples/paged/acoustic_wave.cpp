// Sound in a cube of two layers, with absorbing walls, a source, and a line of receivers. The
// solver is written once. It runs as chains on paged Views in an eighth of the memory that it
// needs, and loop by loop on ordinary Views.
//
// usage: larder_acoustic_wave [SIDE [STEPS [STEPS_IN_A_CHAIN]]]

#include <numbers>

#include <larder/larder.hpp>

#include "run.hpp"

namespace acoustics {

using larder::overwrites;
using larder::reads;
using larder::updates;
using Cells = Kokkos::MDRangePolicy<Kokkos::Rank<3>>;
/// By step, and by a receiver's place along the last axis.
using Traces = Kokkos::View<float**, Kokkos::LayoutRight>;

// Each kernel says what it touches in `uses`, which only the chained version calls.
template <class Field>
struct Kernels {
  /// The distance that sound goes in a step, in cells.
  struct Layers {
    Field speed;
    int side;

    KOKKOS_FUNCTION void operator()(int i, int j, int k) const {
      speed(i, j, k) = 4 * i < 3 * side ? 0.35F : 0.5F;
    }
    auto uses() const { return larder::uses(overwrites(speed)); }
  };

  /// `other` goes from the step before `now` to the step after it.
  struct Advance {
    Field now, other, speed;

    KOKKOS_FUNCTION void operator()(int i, int j, int k) const {
      const float curvature = now(i - 1, j, k) + now(i + 1, j, k) + now(i, j - 1, k) +
                              now(i, j + 1, k) + now(i, j, k - 1) + now(i, j, k + 1) -
                              6 * now(i, j, k);
      other(i, j, k) =
          2 * now(i, j, k) - other(i, j, k) + speed(i, j, k) * speed(i, j, k) * curvature;
    }
    auto uses() const { return larder::uses(reads(now, {1}), updates(other), reads(speed)); }
  };

  /// Mur's first-order condition. The offsets point into the cube.
  struct Absorb {
    Field now, next, speed;
    int di, dj, dk;

    KOKKOS_FUNCTION void operator()(int i, int j, int k) const {
      const float share = (speed(i, j, k) - 1) / (speed(i, j, k) + 1);
      next(i, j, k) =
          now(i + di, j + dj, k + dk) + share * (next(i + di, j + dj, k + dk) - now(i, j, k));
    }
    auto uses() const {
      const auto inwards = [&](auto view) {
        return view.reach({std::min(di, 0), std::min(dj, 0), std::min(dk, 0)},
                          {std::max(di, 0), std::max(dj, 0), std::max(dk, 0)});
      };
      return larder::uses(inwards(reads(now)), inwards(updates(next)), reads(speed));
    }
  };

  struct Emit {
    Field next;
    float strength;

    KOKKOS_FUNCTION void operator()(int i, int j, int k) const { next(i, j, k) += strength; }
    auto uses() const { return larder::uses(updates(next)); }
  };

  struct Listen {
    Field next;
    Traces traces;
    int step;

    KOKKOS_FUNCTION void operator()(int i, int j, int k) const { traces(step, k) = next(i, j, k); }
    // A chain must be told of the ordinary Views that it writes.
    auto uses() const { return larder::uses(reads(next), updates(traces).along(larder::all, 2)); }
  };
};

/// A Ricker wavelet with a period of 30 steps.
float pulse(int step) {
  const float phase = std::numbers::pi_v<float> * static_cast<float>(step - 30) / 30;
  return (1 - 2 * phase * phase) * std::exp(-phase * phase);
}

struct Problem {
  int side, steps, steps_in_a_chain;
};

template <class Loops>
Traces solve(const std::string& shelf, const Problem& problem, Loops& loops) {
  using Field = typename Loops::Field;
  using Its = Kernels<Field>;
  const int n = problem.side;
  const int middle = n / 2;
  Field now(shelf + "/pressure", n, n, n);
  Field next(shelf + "/pressure", n, n, n);
  const Field speed(shelf + "/speed", n, n, n);
  Traces traces("traces", problem.steps, n);

  loops.add("layers", Cells({0, 0, 0}, {n, n, n}), typename Its::Layers{speed, n});
  for (int step = 0; step < problem.steps; ++step, std::swap(now, next)) {
    loops.add("advance", Cells({1, 1, 1}, {n - 1, n - 1, n - 1}),
              typename Its::Advance{now, next, speed});
    loops.add("emit", Cells({middle, middle, middle}, {middle + 1, middle + 1, middle + 1}),
              typename Its::Emit{next, pulse(step)});
    // One loop for each wall: a loop over two opposite ones could not be skewed between them.
    for (std::size_t wall = 0; wall < 6; ++wall) {
      const bool is_first = wall % 2 == 0;
      Cells::point_type begin{1, 1, 1};
      Cells::point_type end{n - 1, n - 1, n - 1};
      std::array<int, 3> in{};
      begin[wall / 2] = is_first ? 0 : n - 1;
      end[wall / 2] = begin[wall / 2] + 1;
      in[wall / 2] = is_first ? 1 : -1;
      loops.add("absorb", Cells(begin, end),
                typename Its::Absorb{now, next, speed, in[0], in[1], in[2]});
    }
    loops.add("listen", Cells({n / 4, middle, 0}, {n / 4 + 1, middle + 1, n}),
              typename Its::Listen{next, traces, step});
    if ((step + 1) % problem.steps_in_a_chain == 0 || step + 1 == problem.steps) loops.finish(now);
  }
  return traces;
}

struct InCore {
  using Field = Kokkos::View<float***, Kokkos::LayoutRight>;

  template <class Body>
  static void add(const char* label, const Cells& cells, const Body& body) {
    Kokkos::parallel_for(label, cells, body);
  }
  static void finish(const Field& /*pressure*/) { Kokkos::fence(); }
};

struct Chained {
  using Field = larder::PagedView<float***>;

  template <class Body>
  void add(const char* label, const Cells& cells, const Body& body) {
    chain.parallel_for(label, cells, body.uses(), body);
  }
  void finish(const Field& pressure) {
    if (std::exchange(is_first, false)) std::cout << chain.plan();
    chain.run();
    evictions = pressure.stats().evictions;
  }

  larder::Chain chain;
  bool is_first = true;
  std::uint64_t evictions = 0;
};

bool run(const example::Arguments& arguments) {
  const auto number = [&](std::size_t place, std::size_t otherwise, std::size_t most) {
    const std::size_t given = arguments.number(place, otherwise);
    if (given > most)
      throw std::invalid_argument("at most " + std::to_string(most) + "; " + arguments.usage);
    return static_cast<int>(given);
  };
  const Problem problem{number(0, 192, 10'000), number(1, 240, 1'000'000), number(2, 8, 1'000'000)};
  if (problem.side < 8) throw std::invalid_argument("SIDE is at least 8");
  const auto side = static_cast<std::size_t>(problem.side);
  const std::size_t eighth = 3 * side * side * side * sizeof(float) / 8;
  larder::shelf("chained").set_budget(larder::Where::device,
                                      std::max<std::size_t>(eighth, 64 << 10));

  Chained chained;
  InCore in_core;
  const Kokkos::HostSpace host;
  const auto found = Kokkos::create_mirror_view_and_copy(host, solve("chained", problem, chained));
  const auto expected =
      Kokkos::create_mirror_view_and_copy(host, solve("in core", problem, in_core));

  int loudest = 0;
  for (int step = 0; step < problem.steps; ++step) {
    if (found(step, side / 2) > found(loudest, side / 2)) loudest = step;
  }
  const float peak = found(loudest, side / 2);
  std::cout << "the middle receiver peaks at step " << loudest << " with " << peak
            << " and ends with " << found(problem.steps - 1, side / 2) << ", after "
            << chained.evictions << " evictions\n";
  // A compiler may fuse the two versions' multiplications differently.
  return std::equal(found.data(), found.data() + found.size(), expected.data(),
                    [&](float a, float b) { return std::abs(a - b) <= 1e-4F * peak; });
}

}  // namespace acoustics

int main(int argc, char** argv) {
  return example::run(argc, argv, "[SIDE [STEPS [STEPS_IN_A_CHAIN]]]", acoustics::run);
}
