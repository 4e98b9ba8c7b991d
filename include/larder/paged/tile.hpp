#pragma once

#include <Kokkos_Core.hpp>
#include <utility>

#include <larder/paged/box.hpp>

namespace larder {

/// One call of a tile loop's body: a team, and the part of the loop's box that it works on.
template <std::size_t rank, class TeamMember = Kokkos::TeamPolicy<>::member_type>
class Tile {
 public:
  KOKKOS_FUNCTION Tile(const TeamMember& workers, const Box<rank>& part, bool left)
      : team(workers), box(part), left_(left) {}

  /// Its scratch memory is all free at the start of each tile.
  const TeamMember& team;
  /// In the indices of the whole View.
  const Box<rank> box;

  KOKKOS_FUNCTION int extent(std::size_t axis) const {
    return static_cast<int>(box.end[axis] - box.begin[axis]);
  }

  /// Calls `work(i, j, ...)` once for each element, counted from the tile's corner, across the
  /// team and in the order of memory. Every thread calls it, and it ends with a barrier.
  template <class Work>
  KOKKOS_FORCEINLINE_FUNCTION void for_each(const Work& work) const {
    bool alone = false;
    KOKKOS_IF_ON_HOST((alone = team.team_size() == 1;))
    if (!alone) {
      spread(work, std::make_index_sequence<rank>());
      team.team_barrier();
    } else if (left_) {
      nest<true>(work);
    } else {
      nest<false>(work);
    }
  }

 private:
  // The counters are of the type that `work` gets. After a narrowing, g++ cannot see that the
  // addresses of `i + 1` advance evenly, and does not vectorise.
  template <bool left, class Work, class... Outer>
  KOKKOS_FORCEINLINE_FUNCTION void nest(const Work& work, Outer... outer) const {
    const int count = extent(left ? rank - 1 - sizeof...(Outer) : sizeof...(Outer));
    if constexpr (sizeof...(Outer) + 1 == rank) {
      // With fewer turns, the processor foresees the end of each line. Other compilers unroll
      // unasked.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#pragma GCC unroll 4
#endif
      for (int i = 0; i < count; ++i) {
        if constexpr (left) work(i, outer...);
        if constexpr (!left) work(outer..., i);
      }
    } else {
      for (int i = 0; i < count; ++i) {
        if constexpr (left) nest<left>(work, i, outer...);
        if constexpr (!left) nest<left>(work, outer..., i);
      }
    }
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
};

}  // namespace larder
