#include "paged/protocol/script.hpp"

namespace larder::test {

void run(const Kokkos::TeamPolicy<>& teams, const Script& script) {
  const Kokkos::View<Line*> lines("lines", script.lines.size());
  Kokkos::deep_copy(
      lines, Kokkos::View<const Line*, Kokkos::HostSpace>(script.lines.data(), lines.size()));
  const Numbers view = script.view;
  const Numbers other = script.other;
  const PagedView<const Number*> read_only = view;
  const std::size_t pins = script.pins;
  const std::size_t stride = script.stride;
  Kokkos::parallel_for(
      "test::script", teams, KOKKOS_LAMBDA(const Team& team) {
        Pager pager(team, view.pins(pins));
        Numbers::held_type held;
        for (std::size_t at = 0; at < lines.size(); ++at) {
          const Line line = lines(at);
          const std::size_t shift = stride * team.league_rank();
          const Range range{line.range.begin + shift, line.range.end + shift};
          if (line.verb <= Line::overwrite || line.verb == Line::read_other) {
            const bool own = line.verb != Line::read_other;
            if (!pager.fetch(own ? view : other, range, own ? Access{line.verb} : read, line.value))
              return;
          } else if (line.verb == Line::update_const) {
            if (!pager.fetch(read_only, range, update)) return;
          } else if (line.verb == Line::begin_fetch) {
            pager.begin_fetch(view, range);
          } else if (line.verb == Line::flush) {
            pager.flush(view, range, line.value);
          } else if (line.verb == Line::begin_flush) {
            pager.begin_flush(view, range);
          } else if (line.verb == Line::unpin) {
            pager.unpin(view, range);
          } else if (line.verb == Line::second_pager) {
            const Pager second(team, view.pins(pins));
          } else {
            if (line.verb != Line::add_again) held = pager.hold(view, range);
            Kokkos::parallel_for(Kokkos::TeamVectorRange(team, held.size()), [&](std::size_t i) {
              if (line.verb == Line::set) {
                held(i) = line.value;
              } else {
                Kokkos::atomic_add(&held(i), line.value);
              }
            });
            team.team_barrier();
          }
        }
      });
}

}  // namespace larder::test
