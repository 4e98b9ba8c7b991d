#pragma once

// A kernel whose footprints are chosen at run time, and in which every element that it may read
// changes the result. The same body runs on paged and on ordinary Views.

#include "paged/paged_fixture.hpp"

namespace larder::test {

template <std::size_t rank>
using Point = Kokkos::Array<int, rank>;

template <class View, std::size_t rank>
KOKKOS_FUNCTION auto& element(const View& view, const Point<rank>& at) {
  if constexpr (rank == 1) {
    return view(at[0]);
  } else if constexpr (rank == 2) {
    return view(at[0], at[1]);
  } else {
    return view(at[0], at[1], at[2]);
  }
}

enum class Reading : std::uint8_t { halo, reach, whole, region };
enum class Writing : std::uint8_t { overwrite, update, scatter, staggered };

template <std::size_t rank>
struct Recipe {
  static constexpr int every = -1;

  Point<rank> begin, end;

  Reading reading;
  Point<rank> shape, along, first, last;
  Kokkos::Array<Edge, rank> edges;

  Writing writing;
  Point<rank> out_shape, out_along;

  /// A region grows with the square of the index, so that its parts are uneven.
  KOKKOS_FUNCTION int region_begin(std::size_t axis, int index) const {
    const int length = end[axis] - begin[axis];
    return (index - begin[axis]) * (index - begin[axis]) * shape[axis] / (length * length);
  }

  /// Up to `high`, inclusive.
  KOKKOS_FUNCTION void bounds(const Point<rank>& at, std::size_t axis, int& low, int& high) const {
    if (reading == Reading::whole) {
      low = high = (7 * at[axis] + 3 * at[0] + 700) % shape[axis];
    } else if (reading == Reading::region) {
      low = region_begin(axis, at[axis]);
      high = Kokkos::min(region_begin(axis, at[axis] + 1), shape[axis] - 1);
    } else {
      low = (along[axis] == every ? 0 : at[along[axis]]) + first[axis];
      high = (along[axis] == every ? shape[axis] - 1 : at[along[axis]]) + last[axis];
      if (reading == Reading::halo && last[axis] != 0) return;
      low = Kokkos::max(low, 0);
      high = Kokkos::min(high, shape[axis] - 1);
    }
  }
};

inline constexpr int edge_value = 77;

/// An ordinary View with the edge rules.
template <class View, std::size_t rank>
struct Edged {
  View view;
  Kokkos::Array<Edge, rank> edges;
};

template <class View, std::size_t rank>
KOKKOS_FUNCTION Number value_at(const Edged<View, rank>& in, Point<rank> at) {
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const int size = in.view.extent_int(axis);
    if (at[axis] >= 0 && at[axis] < size) continue;
    if (in.edges[axis] == Edge::constant) return edge_value;
    at[axis] = in.edges[axis] == Edge::periodic ? (at[axis] % size + size) % size
               : at[axis] < 0                   ? 0
                                                : size - 1;
  }
  return element(in.view, at);
}

template <class... Parameters, std::size_t rank>
KOKKOS_FUNCTION Number value_at(const PagedView<Parameters...>& in, const Point<rank>& at) {
  return element(in, at);
}

template <class In, class Out, std::size_t rank>
struct Mixing {
  In in;
  Out out;
  Recipe<rank> recipe;

  template <class... Indices>
  KOKKOS_FUNCTION void operator()(Indices... indices) const {
    using T = typename Out::value_type;
    const Point<rank> at{static_cast<int>(indices)...};
    const auto value = static_cast<T>(gather(at));
    Point<rank> to;
    for (std::size_t axis = 0; axis < rank; ++axis) to[axis] = at[recipe.out_along[axis]];
    if (recipe.writing != Writing::scatter) {
      T& own = element(out, to);
      own = recipe.writing == Writing::update ? 3 * own + value : value;
      // The first iteration along the first axis also has the face before it.
      if (recipe.writing == Writing::staggered && to[0]-- == recipe.begin[recipe.out_along[0]] &&
          to[0] >= 0)
        element(out, to) = value + 1;
      return;
    }
    for (std::size_t axis = 0; axis < rank; ++axis) {
      for (const int step : {-1, 2}) {
        Point<rank> beside = to;
        beside[axis] += step;
        if (beside[axis] >= 0 && beside[axis] < recipe.out_shape[axis])
          Kokkos::atomic_add(&element(out, beside), value);
      }
    }
  }

 private:
  KOKKOS_FUNCTION Number gather(const Point<rank>& at) const {
    Point<rank> low;
    Point<rank> high;
    int count = 1;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      recipe.bounds(at, axis, low[axis], high[axis]);
      count *= Kokkos::max(high[axis] + 1 - low[axis], 0);
    }
    Number mixed = 1;
    for (int number = 0; number < count; ++number) {
      Point<rank> from;
      int rest = number;
      for (std::size_t axis = 0; axis < rank; rest /= high[axis] + 1 - low[axis], ++axis)
        from[axis] = low[axis] + rest % (high[axis] + 1 - low[axis]);
      mixed = 33 * mixed + value_at(in, from);
    }
    return mixed;
  }
};

/// Adds one to each element, a page to a team.
template <class View>
struct AddByPager {
  View view;

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    Pager pager(team, view.pins(1));
    const auto box = view.page_box(static_cast<std::size_t>(team.league_rank()));
    if (!pager.fetch(view, box, update)) return;
    auto* const first = pager.hold(view, box).data();
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, box.size()),
                         [&](std::size_t i) { ++first[i]; });
  }
};

}  // namespace larder::test
