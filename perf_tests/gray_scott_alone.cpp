// The Gray-Scott example's kernels and their launches, on paged Views if PAGED is defined and
// otherwise on pooled ones. The two are compared by their time to compile, and by their registers.

#include <larder/larder.hpp>

#include "../examples/paged/reaction.hpp"

namespace gray_scott {

#ifdef PAGED
using Field = larder::PagedView<Cell***>;
#else
using Field = Kokkos::View<Cell***, Kokkos::LayoutRight, larder::DeviceSpace>;
#endif

Field react_for(int side, int steps) {
  Field now("now", side, side, side);
  Field next("next", side, side, side);
  const Kokkos::MDRangePolicy<Kokkos::Rank<3>> interior({1, 1, 1}, {side - 1, side - 1, side - 1});
#ifdef PAGED
  larder::parallel_for("start", interior, larder::uses(larder::overwrites(now)),
                       Seed<Field>{now, side});
  for (int done = 0; done < steps; ++done, std::swap(now, next)) {
    larder::parallel_for("step", interior,
                         larder::uses(larder::reads(now, {1}), larder::overwrites(next)),
                         Step<Field>{now, next});
  }
#else
  Kokkos::parallel_for("start", interior, Seed<Field>{now, side});
  for (int done = 0; done < steps; ++done, std::swap(now, next))
    Kokkos::parallel_for("step", interior, Step<Field>{now, next});
#endif
  return now;
}

}  // namespace gray_scott
