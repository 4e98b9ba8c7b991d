#pragma once

#include <larder/paged/detail/loops/assembly.hpp>
#include <larder/paged/detail/loops/tile_cuts.hpp>

namespace larder::detail {

/// One team's way through the tiles of a cell. It pins one page of each View at a time. Every
/// thread of the team calls each member.
template <class TeamMember, class Plan>
class TileWalk {
  static constexpr std::size_t rank = Plan::rank;
  static constexpr std::size_t views = Plan::views;
  using Operand = typename Plan::Operand;

 public:
  /// Where a tile's elements are, with its halo, in a block of memory that has no gaps.
  struct Place {
    std::byte* first = nullptr;
    Index<rank> extents;
    Index<rank> block;
  };

  KOKKOS_FUNCTION TileWalk(const TeamMember& team, const Plan& plan, std::uint64_t number,
                           Word member)
      : plan_(plan),
        access_(team, claims_of(plan),
                plan.schedule.crew > 1 ? &plan.schedule.words[1 + number] : nullptr),
        number_(number),
        member_(member),
        cell_(plan.cell(number)) {
    for (std::size_t view = 0; view < views; ++view) {
      if (!plan.operands[view].has_halo()) continue;
      buffers_[view] = static_cast<std::byte*>(team.team_scratch(1).get_shmem_aligned(
          plan.operands[view].buffer_bytes, buffer_alignment));
    }
    if (member == 0 && number + plan.schedule.ahead < plan.schedule.cells &&
        plan.schedule.ahead != 0) {
      read_ahead(plan.cell(number + plan.schedule.ahead));
    }
  }

  KOKKOS_FUNCTION const Box<rank>& tile() const { return tile_; }
  KOKKOS_FUNCTION const Place& place(std::size_t view) const { return places_[view]; }

  /// Ends the last tile and prepares the next. False at the end, or after a failure.
  LARDER_OUT_OF_LINE bool next() {
    if (begun_) {
      access_.team().team_barrier();
      for (std::size_t view = 0; view < views; ++view) {
        if (is_borrowed_[view])
          access_.give_back(plan_.operands[view].view, target_of(own(view, with_halo(view))));
      }
    }
    if (!advance()) return false;
    for (std::size_t axis = 0; axis < rank; ++axis)
      tile_.end[axis] = Kokkos::min(tile_.begin[axis] + extents_[axis], region_.end[axis]);
    // What is to be overwritten is held last, when nothing can fail any more.
    for (std::size_t view = 0; view < views; ++view) {
      if (plan_.operands[view].has_halo() && !place_with_halo(view)) return false;
    }
    for (std::size_t view = 0; view < views; ++view) {
      if (!plan_.operands[view].has_halo() && !place_in_page(view)) return false;
    }
    return true;
  }

 private:
  KOKKOS_FUNCTION static Kokkos::Array<Claim, views> claims_of(const Plan& plan) {
    Kokkos::Array<Claim, views> claims{};
    for (std::size_t view = 0; view < views; ++view)
      claims[view] = {plan.operands[view].view, 1, plan.operands[view].for_crew,
                      plan.operands[view].is_ordered};
    return claims;
  }

  KOKKOS_FUNCTION Box<rank> own(std::size_t view, const Box<rank>& box) const {
    return reversed_if(plan_.operands[view].flipped, box);
  }

  LARDER_OUT_OF_LINE bool run(Call::Verb verb, std::size_t view, const Box<rank>& box,
                              Access access = Access::read) {
    return access_.run({verb, plan_.operands[view].view, target_of(own(view, box)), access});
  }

  // The members of a crew hold all of a page, so that what they write is one extent.
  KOKKOS_FUNCTION Access access_to(std::size_t view) const {
    const Access asked = plan_.operands[view].access;
    return asked == Access::overwrite && plan_.schedule.crew > 1 ? Access::update : asked;
  }

  KOKKOS_FUNCTION Box<rank> with_halo(std::size_t view) const {
    Box<rank> wide = tile_;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      wide.begin[axis] -= plan_.operands[view].halo[axis];
      wide.end[axis] += plan_.operands[view].halo[axis];
    }
    return wide;
  }

  KOKKOS_FUNCTION bool advance() {
    if (begun_ && step_on(tile_, region_)) return true;
    do {
      if (!begun_ || ++region_number_ > (core_ == share_ ? 0 : 2 * rank)) {
        if (!next_piece()) return false;
        region_number_ = 0;
      }
      region_ = region_of(share_, core_, region_number_);
    } while (region_.size() == 0);
    extents_ = tile_extents(plan_, region_);
    tile_.begin = region_.begin;
    return true;
  }

  KOKKOS_FUNCTION bool next_piece() {
    for (std::size_t view = 0; begun_ && view < views; ++view) {
      if (!plan_.operands[view].has_halo()) run(Call::unpin, view, piece_);
    }
    if (begun_ && !step_on(piece_, cell_)) {
      if (plan_.schedule.retires && member_ == 0 && number_ >= plan_.schedule.lag)
        retire(plan_.cell(number_ - plan_.schedule.lag));
      return false;
    }
    if (!begun_) piece_.begin = cell_.begin;
    begun_ = true;
    end_piece(plan_, cell_, piece_);
    share_ = share_of(piece_, member_, plan_.schedule.crew);
    core_ = share_.size() != 0 ? core_of(plan_, share_) : share_;
    for (std::size_t view = 0; view < views && share_.size() != 0; ++view) {
      if (!plan_.operands[view].has_halo() && !run(Call::fetch, view, piece_, access_to(view)))
        return false;
    }
    return true;
  }

  KOKKOS_FUNCTION bool place_with_halo(std::size_t view) {
    const Operand& operand = plan_.operands[view];
    const Box<rank> wide = with_halo(view);
    Place& place = places_[view];
    for (std::size_t axis = 0; axis < rank; ++axis)
      place.extents[axis] = wide.end[axis] - wide.begin[axis];
    is_borrowed_[view] = core_for(operand, plan_.shape, tile_) == tile_;
    if (is_borrowed_[view]) {
      place.block = page_around(wide.begin, plan_.shape, operand);
      place.first = access_.borrow(operand.view, target_of(own(view, wide)));
      return place.first != nullptr;
    }
    place.block = place.extents;
    place.first = buffers_[view];
    return assemble(access_, operand, plan_.shape, tile_, place.block, place.first);
  }

  KOKKOS_FUNCTION bool place_in_page(std::size_t view) {
    const Operand& operand = plan_.operands[view];
    Place& place = places_[view];
    const Box<rank>& held = access_to(view) == Access::overwrite ? tile_ : piece_;
    place.block = page_around(tile_.begin, plan_.shape, operand);
    place.first = access_.hold(operand.view, target_of(own(view, held)));
    if (place.first == nullptr) return false;
    std::size_t step = operand.element;
    for (std::size_t order = rank; order-- > 0;) {
      const std::size_t axis = operand.flipped ? rank - 1 - order : order;
      place.extents[axis] = tile_.extent(axis);
      place.first += (tile_.begin[axis] - held.begin[axis]) * step;
      step *= place.block[axis];
    }
    return true;
  }

  // The pages that `cell` is the first to need.
  LARDER_OUT_OF_LINE void read_ahead(const Box<rank>& cell) {
    for (std::size_t view = 0; view < views; ++view) {
      const Operand& operand = plan_.operands[view];
      Box<rank> fresh = cell;
      for (std::size_t axis = 0; axis < rank; ++axis) {
        const Word page = operand.page[axis];
        fresh.end[axis] = Kokkos::min(cell.end[axis] + operand.halo[axis], plan_.shape[axis]);
        if (cell.begin[axis] == plan_.box.begin[axis]) continue;
        fresh.begin[axis] = Kokkos::min(
            (cell.begin[axis] + operand.halo[axis] + page - 1) / page * page, fresh.end[axis]);
      }
      if (const Ghost* const owned = operand.ghosts.table)
        fresh = fresh.within(own(view, owned->template box<rank>()));
      run(Call::begin_fetch, view, fresh, access_to(view));
    }
  }

  // The pages that `cell` was the last to need. The first pages along a periodic axis are needed
  // again at its end; along the slowest axis that is too far off to keep them for.
  LARDER_OUT_OF_LINE void retire(const Box<rank>& cell) {
    for (std::size_t view = 0; view < views; ++view) {
      const Operand& operand = plan_.operands[view];
      Box<rank> done;
      Index<rank> wrapped;
      Word ending = 0;
      for (std::size_t axis = 0; axis < rank; ++axis) {
        const std::uint64_t page = operand.page[axis];
        const std::uint64_t halo = operand.halo[axis];
        const bool wraps = axis != 0 && operand.edge[axis] == Edge::periodic &&
                           plan_.box.extent(axis) == plan_.shape[axis];
        const bool is_last = cell.end[axis] == plan_.box.end[axis];
        wrapped[axis] = wraps ? Kokkos::min((halo + page - 1) / page * page, plan_.shape[axis]) : 0;
        done.begin[axis] =
            Kokkos::max((Kokkos::max(cell.begin[axis], halo) - halo) / page * page, wrapped[axis]);
        done.end[axis] = is_last ? Kokkos::min(cell.end[axis] + halo, plan_.shape[axis])
                                 : (Kokkos::max(cell.end[axis], halo) - halo) / page * page;
        done.end[axis] = Kokkos::max(done.end[axis], done.begin[axis]);
        if (is_last && wrapped[axis] != 0) ending |= 1U << axis;
      }
      for (Word choice = ending;; choice = (choice - 1) & ending) {
        Box<rank> part = done;
        for (std::size_t axis = 0; axis < rank; ++axis) {
          if ((choice >> axis & 1) == 0) continue;
          part.begin[axis] = 0;
          part.end[axis] = wrapped[axis];
        }
        run(Call::retire, view, part);
        if (choice == 0) break;
      }
    }
  }

  const Plan& plan_;
  TeamAccess<TeamMember, views> access_;
  std::uint64_t number_;
  Word member_;
  Word region_number_ = 0;
  bool begun_ = false;
  Box<rank> cell_, piece_, share_, core_, region_, tile_;
  Index<rank> extents_;
  Kokkos::Array<Place, views> places_{};
  Kokkos::Array<std::byte*, views> buffers_{};
  Kokkos::Array<bool, views> is_borrowed_{};
};

}  // namespace larder::detail
