#pragma once

// The 3-D Gray-Scott reaction in a periodic cube, on paged Views and on ordinary ones.

#include <Kokkos_OffsetView.hpp>

#include <larder/larder.hpp>

#include "reaction.hpp"

namespace gray_scott {

using Field = larder::PagedView<Cell***>;
using Cube = Kokkos::MDRangePolicy<Kokkos::Rank<3>>;

/// These two work on a box. One process that has all of a field needs no generations.
inline void start(const Field& field, const Field::box_type& box, larder::Generation first = {}) {
  larder::parallel_for("start", larder::policy_over(box),
                       larder::uses(larder::overwrites(field).at(first)),
                       Seed<Field>{field, field.extent_int(0)});
}

inline void step(const Field& now, const Field& next, const Field::box_type& box,
                 larder::Generation read = {}, larder::Generation made = {}) {
  larder::parallel_for("step", larder::policy_over(box),
                       larder::uses(larder::reads(now, {1, larder::periodic}).at(read),
                                    larder::overwrites(next).at(made)),
                       Step<Field>{now, next});
}

/// An ordinary View has no edge rule, so it needs a layer of ghosts, and a kernel that fills them.
template <class View>
struct Wrap {
  View field;
  int side;

  KOKKOS_FUNCTION void operator()(int a, int b) const {
    for (const int ghost : {-1, side}) {
      const int source = (ghost + side) % side;
      field(ghost, a, b) = field(source, a, b);
      field(a, ghost, b) = field(a, source, b);
      field(a, b, ghost) = field(a, b, source);
    }
  }
};

inline auto in_core(int side, std::int64_t steps) {
  using Ghosted = Kokkos::Experimental::OffsetView<Cell***, Kokkos::LayoutRight>;
  Ghosted now("now", {-1, side}, {-1, side}, {-1, side});
  Ghosted next("next", {-1, side}, {-1, side}, {-1, side});
  const Cube all({0, 0, 0}, {side, side, side});
  Kokkos::parallel_for("start", all, Seed<Ghosted>{now, side});
  for (std::int64_t done = 0; done < steps; ++done, std::swap(now, next)) {
    Kokkos::parallel_for("ghosts", Kokkos::MDRangePolicy<Kokkos::Rank<2>>({0, 0}, {side, side}),
                         Wrap<Ghosted>{now, side});
    Kokkos::parallel_for("step", all, Step<Ghosted>{now, next});
  }
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), now.view());
}

/// A compiler may fuse the two kernels' multiplications differently.
inline bool matches_in_core(const Field& field, const Field::box_type& box, std::int64_t steps) {
  const auto expected = in_core(field.extent_int(0), steps);
  std::vector<Cell> found(box.size());
  field.read(box, found.data());
  for (std::size_t at = 0; at < found.size(); ++at) {
    const Cell right = expected(1 + box.begin[0] + at / box.extent(2) / box.extent(1),
                                1 + box.begin[1] + at / box.extent(2) % box.extent(1),
                                1 + box.begin[2] + at % box.extent(2));
    if (!(std::abs(found[at].u - right.u) + std::abs(found[at].v - right.v) < 1e-3F)) return false;
  }
  return true;
}

}  // namespace gray_scott
