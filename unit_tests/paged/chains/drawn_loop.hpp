#pragma once

// Loops whose footprints are drawn at run time, and in which every element that may be read changes
// the result. The same body runs in a chain and, as the reference, in plain loops over vectors.

#include <random>

#include "paged/paged_fixture.hpp"

namespace larder::test {

using Triple = Kokkos::Array<int, 3>;
inline constexpr Number constant_edge = 77;

/// What an iteration touches of one View.
struct Pattern {
  enum Kind : std::uint8_t { reach, halo, whole, region };
  static constexpr int every = -1;

  Kind kind = reach;
  Triple shape{};
  Triple along{0, 1, 2};
  /// In a region, an axis that follows no index has these two as its bounds.
  Triple first{};
  Triple last{};
  Kokkos::Array<Edge, 3> edges{};
  /// Its region jumps aside at this index, where few would look.
  int kink = -100;

  /// Up to `high`, inclusive.
  KOKKOS_FUNCTION void bounds(const Triple& at, int axis, int& low, int& high) const {
    if (kind == whole) {
      low = high = (7 * at[axis] + 3 * at[0] + 700) % shape[axis];
      return;
    }
    const bool follows = along[axis] != every;
    const int index = follows ? at[along[axis]] + (at[along[axis]] == kink ? 5 : 0) : 0;
    low = index + first[axis];
    high = (follows || kind == region ? index : shape[axis] - 1) + last[axis];
    if (kind == halo && last[axis] != 0) return;
    low = Kokkos::max(low, 0);
    high = Kokkos::min(high, shape[axis] - 1);
  }

  LARDER_TAKES_HOST_TYPES
  template <class Visit>
  KOKKOS_FUNCTION void for_each(const Triple& at, const Visit& visit) const {
    Triple low;
    Triple high;
    for (int axis = 0; axis < 3; ++axis) bounds(at, axis, low[axis], high[axis]);
    for (int i = low[0]; i <= high[0]; ++i) {
      for (int j = low[1]; j <= high[1]; ++j) {
        for (int k = low[2]; k <= high[2]; ++k) visit(Triple{i, j, k});
      }
    }
  }

  template <std::size_t rank>
  Box<3> region_of(const Box<rank>& iterations) const {
    Box<3> box;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      int low = first[axis];
      int high = last[axis];
      if (along[axis] != every) {
        const auto index = static_cast<std::size_t>(along[axis]);
        const auto begin = static_cast<int>(iterations.begin[index]);
        const auto end = static_cast<int>(iterations.end[index]);
        low += begin;
        high += std::max(end - 1, kink >= begin && kink < end ? kink + 5 : 0);
      }
      box.begin[axis] = static_cast<std::size_t>(std::max(low, 0));
      box.end[axis] = static_cast<std::size_t>(std::max({high + 1, low, 0}));
    }
    return box;
  }
};

/// The reference's View.
struct Cells {
  Number* data;
  Triple shape;

  Number& operator()(int i, int j, int k) const { return data[(i * shape[1] + j) * shape[2] + k]; }
};

struct DrawnLoop {
  enum Writing : std::uint8_t { overwrite, update, scatter, sum };

  std::size_t rank = 3;
  Triple begin{};
  Triple end{1, 1, 1};
  Writing writing = overwrite;
  Pattern in{};
  Pattern out{};
  std::size_t in_view = 0;
  std::size_t out_view = 0;
};

/// `applies_edges` is for Views that have no margin.
template <class In, class Out, bool applies_edges>
struct DrawnBody {
  In in;
  Out out;
  DrawnLoop loop;

  KOKKOS_FUNCTION void operator()(int i, int j, int k) const { write({i, j, k}); }
  KOKKOS_FUNCTION void operator()(int i, int j) const { write({i, j, 0}); }
  KOKKOS_FUNCTION void operator()(int i, int j, int k, Number& sum) const {
    sum += gather({i, j, k}) * out(i, j, k);
  }

 private:
  KOKKOS_FUNCTION Number read(Triple at) const {
    for (int axis = 0; applies_edges && axis < 3; ++axis) {
      const int size = loop.in.shape[axis];
      if (at[axis] >= 0 && at[axis] < size) continue;
      if (loop.in.edges[axis] == Edge::constant) return constant_edge;
      at[axis] = loop.in.edges[axis] == Edge::periodic
                     ? (at[axis] % size + size) % size
                     : Kokkos::min(Kokkos::max(at[axis], 0), size - 1);
    }
    return in(at[0], at[1], at[2]);
  }

  KOKKOS_FUNCTION Number gather(const Triple& at) const {
    Number mixed = 1 + at[0] + 5 * at[1] + 11 * at[2];
    loop.in.for_each(at, [&](const Triple& from) { mixed = 33 * mixed + read(from); });
    return mixed;
  }

  KOKKOS_FUNCTION void write(const Triple& at) const {
    Number value = gather(at);
    loop.out.for_each(at, [&](const Triple& to) {
      Number& own = out(to[0], to[1], to[2]);
      if (loop.writing == DrawnLoop::scatter) {
        Kokkos::atomic_add(&own, value);
      } else {
        own = loop.writing == DrawnLoop::update ? 3 * own + ++value : ++value;
      }
    });
  }
};

template <class Body, class... Sum>
void run_by_hand(const Body& body, const Triple& begin, const Triple& end, Sum&... sum) {
  for (int i = begin[0]; i < end[0]; ++i) {
    for (int j = begin[1]; j < end[1]; ++j) {
      for (int k = begin[2]; k < end[2]; ++k) body(i, j, k, sum...);
    }
  }
}

/// The Views as the loops in order leave them.
struct Reference {
  void add(const Triple& shape) {
    shapes.push_back(shape);
    std::vector<Number>& own =
        values.emplace_back(static_cast<std::size_t>(shape[0] * shape[1] * shape[2]));
    for (std::size_t i = 0; i < own.size(); ++i) own[i] = i * 1000003 + values.size();
  }
  Cells cells(std::size_t view) { return {values[view].data(), shapes[view]}; }

  /// Returns its sum, if it has one.
  Number run(const DrawnLoop& loop) {
    const DrawnBody<Cells, Cells, true> body{cells(loop.in_view), cells(loop.out_view), loop};
    Number sum = 0;
    loop.writing == DrawnLoop::sum ? run_by_hand(body, loop.begin, loop.end, sum)
                                   : run_by_hand(body, loop.begin, loop.end);
    return sum;
  }

  std::vector<Triple> shapes;
  std::vector<std::vector<Number>> values;
};

template <class Operand>
Operand with_pattern(Operand operand, const Pattern& pattern) {
  if (pattern.kind == Pattern::whole) return operand.whole();
  operand.footprint.has_along = true;
  operand.footprint.has_reach = pattern.kind == Pattern::reach;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    operand.footprint.along[axis] =
        pattern.along[axis] == Pattern::every ? detail::Footprint::all : pattern.along[axis];
    if (pattern.kind == Pattern::reach) {
      operand.footprint.first[axis] = pattern.first[axis];
      operand.footprint.last[axis] = pattern.last[axis];
    } else {
      operand.halo.width.values[axis] = pattern.last[axis];
      operand.halo.edge.values[axis] = pattern.edges[axis];
    }
  }
  operand.halo.value = constant_edge;
  return operand;
}

/// Calls `record(policy, uses, body, sum...)`. To spare the compiler, a loop of rank 2 always
/// updates a region, and only one of rank 3 that updates may read one.
template <class In, class Out, class Record>
void record_drawn(const DrawnLoop& loop, const In& in, const Out& out, Number& sum,
                  const Record& record) {
  using Cuboid = Kokkos::MDRangePolicy<Kokkos::Rank<3>>;
  const DrawnBody<In, Out, Kokkos::is_view_v<In>> body{in, out, loop};
  const auto region = [](const Pattern& pattern) {
    return [pattern](const auto& iterations) { return pattern.region_of(iterations); };
  };
  const Cuboid cuboid({loop.begin[0], loop.begin[1], loop.begin[2]},
                      {loop.end[0], loop.end[1], loop.end[2]});
  if (loop.rank == 2) {
    record(Kokkos::MDRangePolicy<Kokkos::Rank<2>>({loop.begin[0], loop.begin[1]},
                                                  {loop.end[0], loop.end[1]}),
           uses(with_pattern(reads(in), loop.in), updates(out).region(region(loop.out))), body);
  } else if (loop.in.kind == Pattern::region) {
    record(cuboid, uses(reads(in).region(region(loop.in)), with_pattern(updates(out), loop.out)),
           body);
  } else if (loop.writing == DrawnLoop::sum) {
    record(cuboid, uses(with_pattern(reads(in), loop.in), reads(out)), body, sum);
  } else if (loop.writing == DrawnLoop::overwrite) {
    record(cuboid, uses(with_pattern(reads(in), loop.in), with_pattern(overwrites(out), loop.out)),
           body);
  } else {
    record(cuboid, uses(with_pattern(reads(in), loop.in), with_pattern(updates(out), loop.out)),
           body);
  }
}

struct RecordIn {
  Chain& chain;

  template <class Policy, class Used, class Body, class... Sum>
  void operator()(const Policy& policy, const Used& used, const Body& body, Sum&... sum) const {
    if constexpr (sizeof...(Sum) == 0) {
      chain.parallel_for("drawn", policy, used, body);
    } else {
      chain.parallel_reduce("drawn", policy, used, body, sum...);
    }
  }
};

/// Draws the loops of one program, which has its own habits.
class LoopDrawer {
 public:
  /// `is_tame` keeps to what Views that ranks share allow.
  LoopDrawer(std::mt19937& random, std::vector<Triple> shapes, bool is_tame)
      : random_(random), shapes_(std::move(shapes)), is_tame_(is_tame) {
    for (std::size_t axis = 0; axis < 3; ++axis) edges_[axis] = static_cast<Edge>(below(3));
  }

  DrawnLoop next() {
    DrawnLoop loop;
    loop.in_view = below(2) == 0 ? last_written_ : static_cast<std::size_t>(below(views()));
    loop.out_view =
        (loop.in_view + 1 + static_cast<std::size_t>(below(views() - 1))) % shapes_.size();
    last_written_ = loop.out_view;
    loop.in.shape = shapes_[loop.in_view];
    loop.out.shape = shapes_[loop.out_view];
    loop.writing = below(2) == 0 ? DrawnLoop::overwrite : static_cast<DrawnLoop::Writing>(below(4));
    draw_range(loop);
    draw_reading(loop.in);
    if (loop.writing == DrawnLoop::scatter && is_tame_) loop.writing = DrawnLoop::update;
    for (std::size_t axis = 0; axis < 3 && loop.writing == DrawnLoop::scatter; ++axis) {
      loop.out.first[axis] = -below(2);
      loop.out.last[axis] = below(2);
    }
    if (!is_tame_ && below(8) == 0) make_a_wall(loop);
    if (!is_tame_ && loop.rank == 3 && below(oddity_) == 0) make_odd(loop);
    return loop;
  }

 private:
  int below(int count) { return static_cast<int>(random_() % static_cast<unsigned>(count)); }
  int views() const { return static_cast<int>(shapes_.size()); }

  void draw_range(DrawnLoop& loop) {
    const int kind = below(6);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const int size = std::min(loop.in.shape[axis], loop.out.shape[axis]);
      loop.begin[axis] = kind == 0 ? below(size) : kind == 1 && size > 2 ? 1 : 0;
      loop.end[axis] = kind == 0 ? loop.begin[axis] + below(size + 1 - loop.begin[axis])
                                 : size - loop.begin[axis];
    }
    if (kind != 2) return;
    const auto axis = static_cast<std::size_t>(below(3));
    loop.begin[axis] = below(2) * (loop.end[axis] - 1);
    loop.end[axis] = loop.begin[axis] + 1;
  }

  void draw_reading(Pattern& in) {
    in.kind = below(2) == 0 ? Pattern::halo : Pattern::reach;
    in.edges = edges_;
    if (below(oddity_) == 0)
      in.edges[static_cast<std::size_t>(below(3))] = static_cast<Edge>(below(3));
    for (std::size_t axis = 0; axis < 3; ++axis) {
      in.last[axis] = below(8) == 0 ? 2 : below(2);
      in.first[axis] = in.kind == Pattern::halo ? -in.last[axis] : -below(2);
    }
  }

  // A loop of rank 2 over one or two layers at a face.
  void make_a_wall(DrawnLoop& loop) {
    const int across = below(3);
    loop.rank = 2;
    loop.writing = DrawnLoop::update;
    loop.out = {Pattern::region, loop.out.shape};
    for (int axis = 0, index = 0; axis < 3; ++axis) {
      loop.in.along[axis] = loop.out.along[axis] = axis == across ? Pattern::every : index;
      if (axis == across) continue;
      loop.begin[index] = loop.begin[axis];
      loop.end[index++] = loop.end[axis];
    }
    loop.begin[2] = 0;
    loop.end[2] = 1;
    loop.out.first[across] = below(2) * std::max(loop.out.shape[across] - 2, 0);
    loop.out.last[across] = loop.out.first[across] + below(2);
  }

  void make_odd(DrawnLoop& loop) {
    const int kind = below(4);
    if (kind == 0) {
      loop.in = {Pattern::whole, loop.in.shape};
    } else if (kind == 1) {
      std::swap(loop.in.along[below(3)], loop.in.along[below(3)]);
    } else if (loop.writing == DrawnLoop::update || loop.writing == DrawnLoop::scatter) {
      loop.in.kind = Pattern::region;
      if (kind == 2) loop.in.kink = below(loop.in.shape[0]);
    }
  }

  std::mt19937& random_;
  std::vector<Triple> shapes_;
  bool is_tame_;
  Kokkos::Array<Edge, 3> edges_{};
  int oddity_ = below(2) == 0 ? 4 : 40;
  std::size_t last_written_ = 0;
};

}  // namespace larder::test
