#pragma once

#include <Kokkos_Core.hpp>
#include <utility>

#include <larder/paged/box.hpp>
#include <larder/paged/detail/loops/line.hpp>

namespace larder {

/// One call of a tile loop's body: a team, and the part of the loop's box that it works on.
template <std::size_t rank, class TeamMember = Kokkos::TeamPolicy<>::member_type>
class Tile {
 public:
  KOKKOS_FUNCTION Tile(const TeamMember& workers, const Box<rank>& part, bool left,
                       bool is_independent = false)
      : team(workers), box(part), left_(left), is_independent_(is_independent) {}

  /// Its scratch memory is all free at the start of each tile.
  const TeamMember& team;
  /// In the indices of the whole View.
  const Box<rank> box;

  KOKKOS_FUNCTION int extent(std::size_t axis) const {
    return static_cast<int>(box.end[axis] - box.begin[axis]);
  }

  /// Calls `work(i, j, ...)` once for each element, counted from the tile's corner, across the
  /// team and in the order of memory. Every thread calls it, and it ends with a barrier. No call
  /// may depend on another, except through a thread's own results or scratch memory.
  template <class Work>
  KOKKOS_FORCEINLINE_FUNCTION void for_each(const Work& work) const {
    bool alone = false;
    KOKKOS_IF_ON_HOST((alone = team.team_size() == 1;))
    if (!alone) {
      spread(work, std::make_index_sequence<rank>());
      team.team_barrier();
    } else if (left_) {
      is_independent_ ? lines<true, true>(work) : lines<true, false>(work);
    } else {
      is_independent_ ? lines<false, true>(work) : lines<false, false>(work);
    }
  }

 private:
  template <bool left, bool is_independent, class Work>
  KOKKOS_FUNCTION LARDER_FLATTEN void lines(const Work& work) const {
    nest<left, is_independent>(work);
  }

  // The counters are of the type that `work` gets. After a narrowing, g++ cannot see that the
  // addresses of `i + 1` advance evenly, and does not vectorise.
  template <bool left, bool is_independent, class Work, class... Outer>
  KOKKOS_FORCEINLINE_FUNCTION void nest(const Work& work, Outer... outer) const {
    const int count = extent(left ? rank - 1 - sizeof...(Outer) : sizeof...(Outer));
    if constexpr (sizeof...(Outer) + 1 < rank) {
      for (int i = 0; i < count; ++i) {
        if constexpr (left) nest<left, is_independent>(work, i, outer...);
        if constexpr (!left) nest<left, is_independent>(work, outer..., i);
      }
    } else if constexpr (is_independent) {
      LARDER_INDEPENDENT
      for (int i = 0; i < count; ++i) call<left>(work, i, outer...);
    } else {
      for (int i = 0; i < count; ++i) call<left>(work, i, outer...);
    }
  }

  template <bool left, class Work, class... Outer>
  KOKKOS_FORCEINLINE_FUNCTION static void call(const Work& work, int i, Outer... outer) {
    if constexpr (left) work(i, outer...);
    if constexpr (!left) work(outer..., i);
  }

  template <class Work, std::size_t... axis>
  KOKKOS_FORCEINLINE_FUNCTION void spread(const Work& work,
                                          std::index_sequence<axis...> /*axes*/) const {
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, static_cast<std::uint32_t>(box.size())),
                         [&](std::uint32_t rest) {
                           Kokkos::Array<int, rank> index{};
                           for (std::size_t place = 0; place < rank; ++place) {
                             const std::size_t along = left_ ? place : rank - 1 - place;
                             const auto count = static_cast<std::uint32_t>(extent(along));
                             index[along] =
                                 static_cast<int>(place + 1 == rank ? rest : rest % count);
                             rest /= count;
                           }
                           work(index[axis]...);
                         });
  }

  bool left_;
  bool is_independent_;
};

}  // namespace larder
