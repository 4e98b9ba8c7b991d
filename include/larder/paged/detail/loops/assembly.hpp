#pragma once

// Copies a tile and its halo into a buffer, from one page at a time.

#include <cstring>

#include <larder/paged/detail/loops/tile_plan.hpp>
#include <larder/paged/detail/protocol/team_access.hpp>

namespace larder::detail {

/// Nested loops that copy `run` bytes in each turn, with steps in bytes.
template <std::size_t rank>
struct BlockCopy {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  Kokkos::Array<Word, rank> count{};
  Kokkos::Array<Word, rank> to_step{};
  Kokkos::Array<Word, rank> from_step{};
  Word run = 0;

  template <class Team>
  KOKKOS_FUNCTION void perform(const Team& team, Word element) const {
    KOKKOS_IF_ON_HOST((if (team.team_size() == 1) {
      return run == 8 ? alone<8>(to, from) : run == 4 ? alone<4>(to, from) : alone<0>(to, from);
    }))
    element % 8 == 0   ? together<std::uint64_t>(team)
    : element % 4 == 0 ? together<std::uint32_t>(team)
                       : together<std::byte>(team);
  }

 private:
  template <std::size_t known_run, std::size_t axis = 0>
  void alone(std::byte* into, const std::byte* source) const {
    if constexpr (axis == rank) {
      std::memcpy(into, source, known_run != 0 ? known_run : run);
    } else {
      const std::size_t forward = to_step[axis];
      const std::size_t onward = from_step[axis];
      for (Word left = count[axis]; left > 0; --left, into += forward, source += onward)
        alone<known_run, axis + 1>(into, source);
    }
  }

  template <class Unit, class Team>
  KOKKOS_FUNCTION void together(const Team& team) const {
    const Word units = run / sizeof(Unit);
    Word total = units;
    for (std::size_t axis = 0; axis < rank; ++axis) total *= count[axis];
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, total), [&](Word rest) {
      Word into = rest % units * sizeof(Unit);
      Word source = into;
      rest /= units;
      for (std::size_t axis = rank; axis-- > 0; rest /= count[axis]) {
        into += rest % count[axis] * to_step[axis];
        source += rest % count[axis] * from_step[axis];
      }
      *reinterpret_cast<Unit*>(to + into) = *reinterpret_cast<const Unit*>(from + source);
    });
  }
};

/// A stretch of one axis of a buffer that comes from one page, or from the edge rule.
struct Segment {
  std::uint64_t source = 0;
  Word length = 0;
  bool repeats = false;  ///< One element, or the constant, fills it.
  bool is_constant = false;

  /// It starts at `index` of an axis of `size`, and is at most `rest` long.
  KOKKOS_FUNCTION static Segment at(std::int64_t index, Word rest, std::uint64_t size, Word page,
                                    Edge edge) {
    const auto extent = static_cast<std::int64_t>(size);
    if ((index < 0 || index >= extent) && edge != Edge::periodic) {
      const Word length = index < 0 ? Kokkos::min(rest, static_cast<Word>(-index)) : rest;
      return {index < 0 ? 0 : size - 1, length, true, edge == Edge::constant};
    }
    const auto source = static_cast<std::uint64_t>(
        index >= 0 && index < extent ? index : (index % extent + extent) % extent);
    return {source, static_cast<Word>(Kokkos::min<std::uint64_t>(
                        Kokkos::min<std::uint64_t>(rest, size - source), page - source % page))};
  }
};

/// The extents of the page in which an index lies.
template <std::size_t rank, class Operand>
KOKKOS_FUNCTION Index<rank> page_around(const Index<rank>& index, const Index<rank>& shape,
                                        const Operand& operand) {
  Index<rank> extents;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const Word page = operand.page[axis];
    extents[axis] = Kokkos::min<std::uint64_t>(page, shape[axis] - index[axis] / page * page);
  }
  return extents;
}

/// The whole team calls it, and it ends with a barrier. `block` is the tile's extents with its
/// halo.
template <class Access, class Operand, std::size_t rank>
LARDER_OUT_OF_LINE bool assemble(Access& access, const Operand& operand, const Index<rank>& shape,
                                 const Box<rank>& tile, const Index<rank>& block,
                                 std::byte* buffer) {
  Kokkos::Array<Word, rank> offset{};
  Kokkos::Array<Segment, rank> segments{};
  for (std::size_t changed = 0;;) {
    Box<rank> source;
    bool is_constant = false;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (axis >= changed) {
        const std::int64_t index =
            static_cast<std::int64_t>(tile.begin[axis] + offset[axis]) - operand.halo[axis];
        segments[axis] = Segment::at(index, static_cast<Word>(block[axis]) - offset[axis],
                                     shape[axis], operand.page[axis], operand.edge[axis]);
      }
      source.begin[axis] = segments[axis].source;
      source.end[axis] =
          segments[axis].source + (segments[axis].repeats ? 1 : segments[axis].length);
      is_constant = is_constant || segments[axis].is_constant;
    }
    const Box<rank> stored = reversed_if(operand.flipped, source);
    BlockCopy<rank> copy{buffer, reinterpret_cast<const std::byte*>(operand.value.data())};
    const bool is_ghost = !is_constant && operand.ghosts.has(stored.begin);
    const bool is_on_a_page = !is_constant && !is_ghost;
    if (is_on_a_page && (copy.from = access.borrow(operand.view, target_of(stored))) == nullptr)
      return false;
    Index<rank> page = page_around(source.begin, shape, operand);
    if (is_ghost) {
      copy.from = operand.ghosts.find(stored.begin, operand.element, page);
      page = reversed_if(operand.flipped, page);
    }

    Word to_step = operand.element;
    Word from_step = operand.element;
    for (std::size_t place = rank; place-- > 0;) {
      const std::size_t axis = operand.flipped ? rank - 1 - place : place;
      copy.to += std::size_t{offset[axis]} * to_step;
      copy.count[place] = segments[axis].length;
      copy.to_step[place] = to_step;
      copy.from_step[place] = is_constant || segments[axis].repeats ? 0 : from_step;
      to_step *= static_cast<Word>(block[axis]);
      from_step *= static_cast<Word>(page[axis]);
    }
    copy.run = operand.element;
    if (copy.from_step[rank - 1] != 0) {
      copy.run *= copy.count[rank - 1];
      copy.count[rank - 1] = 1;
    }
    copy.perform(access.team(), operand.element);
    access.team().team_barrier();
    if (is_on_a_page) access.give_back(operand.view, target_of(stored));

    for (changed = rank;
         changed > 0 && (offset[changed - 1] += segments[changed - 1].length) == block[changed - 1];
         --changed) {
      offset[changed - 1] = 0;
    }
    if (changed-- == 0) return true;
  }
}

}  // namespace larder::detail
