// One kernel with a Pager, whose registers and fences are read from its assembly.

#include <larder/larder.hpp>

namespace pager_alone {

struct Axpy {
  larder::PagedView<const double*> x;
  larder::PagedView<double*> y;

  KOKKOS_FUNCTION void operator()(const larder::Team& team) const {
    larder::Pager pager(team, x.pins(1), y.pins(1));
    const larder::Range page = y.page_range(static_cast<std::size_t>(team.league_rank()));
    if (!pager.fetch(x, page, larder::read) || !pager.fetch(y, page, larder::update)) return;
    const auto xs = pager.hold(x, page);
    const auto ys = pager.hold(y, page);
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, ys.extent(0)),
                         [&](std::size_t i) { ys(i) += 2 * xs(i); });
  }
};

void launch(const Axpy& axpy) {
  Kokkos::parallel_for("axpy", Kokkos::TeamPolicy<>(static_cast<int>(axpy.y.page_count()), 256),
                       axpy);
}

}  // namespace pager_alone
