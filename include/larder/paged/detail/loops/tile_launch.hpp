#pragma once

// Turns a TilePolicy into kernels. They are functors, as nvcc refuses lambdas in variadic
// templates.

#include <larder/paged/detail/loops/body.hpp>
#include <larder/paged/detail/loops/cuts.hpp>
#include <larder/paged/tile.hpp>
#include <larder/paged/tile_policy.hpp>

namespace larder::detail {

/// Extents of tiles that divide the leading View's pages: smaller where `teams` of `team_size`
/// would otherwise have too few in `part`.
Axes tile_extents(const ArrayHandle& lead, const Section& part, std::size_t teams, int team_size);

/// How many teams run at once on a device that allows their kernel `largest_allowed` threads. Zero
/// if its runtime does not say.
std::size_t teams_on_device(int device, int team_size, std::size_t scratch_bytes,
                            int largest_allowed);

template <class Policy, bool checked>
class TileLaunch;

template <class Exec, class... Operands, bool checked>
class TileLaunch<TilePolicy<Exec, Operands...>, checked> {
  using Policy = TilePolicy<Exec, Operands...>;
  static constexpr std::size_t rank = Policy::rank;
  static constexpr std::size_t views = sizeof...(Operands);
  static constexpr bool left = is_left_loop<rank, Operands...>(false);

  static_assert((is_paged<typename Operands::view_type> && ...),
                "a tile loop takes whole Views and a box; for subviews, use larder::parallel_for");

 public:
  using Member = typename Policy::member_type;
  using Memory = std::conditional_t<Policy::on_device, DeviceSpace, HostSpace>;

  /// The tiles of one part, numbered in the order of memory.
  template <class Work>
  struct Tiles {
    struct Source {
      Window window;
      Kokkos::Array<std::int64_t, rank> halo;
    };

    Work work;
    bool is_independent;
    Box<rank> part{};
    Kokkos::Array<Cuts, rank> cuts{};
    Kokkos::Array<Source, views> sources{};
    std::int64_t count = 1;

    /// Calls the body with a tile, its Views, and then `extra`. The team is a copy, so that each
    /// tile starts with the same scratch memory.
    template <class... Extra>
    KOKKOS_FORCEINLINE_FUNCTION void run(Member team, std::int64_t number, Extra&... extra) const {
      Box<rank> box;
      for (std::size_t place = 0; place < rank; ++place) {
        const std::size_t axis = left ? place : rank - 1 - place;
        auto begin = static_cast<std::int64_t>(part.begin[axis]);
        auto end = static_cast<std::int64_t>(part.end[axis]);
        const std::int64_t pieces = cuts[axis].pieces_in(begin, end);
        cuts[axis].narrow(begin, end, number % pieces);
        number /= pieces;
        box.begin[axis] = static_cast<std::uint64_t>(begin);
        box.end[axis] = static_cast<std::uint64_t>(end);
      }
      call(Tile<rank, Member>(team, box, left, is_independent),
           std::index_sequence_for<Operands...>(), extra...);
    }

   private:
    template <std::size_t... view, class... Extra>
    KOKKOS_FORCEINLINE_FUNCTION void call(const Tile<rank, Member>& tile,
                                          std::index_sequence<view...> /*views*/,
                                          Extra&... extra) const {
      work(tile, view_of<Operands>(sources[view], tile.box)..., extra...);
    }

    template <class Operand>
    KOKKOS_FORCEINLINE_FUNCTION static auto view_of(const Source& source, const Box<rank>& box) {
      using View = typename Operand::view_type;
      constexpr bool is_own_left = is_left<typename View::array_layout>;
      Kokkos::Array<std::int64_t, rank> corner;
      Index<rank> extents;
      Index<rank> block;
      std::ptrdiff_t offset = source.window.bias;
      for (std::size_t axis = 0; axis < rank; ++axis) {
        corner[axis] = static_cast<std::int64_t>(box.begin[axis]) - source.halo[axis];
        extents[axis] = box.extent(axis) + 2 * static_cast<std::uint64_t>(source.halo[axis]);
        offset += corner[axis] * source.window.strides[axis];
        const std::size_t slower = is_own_left ? axis + 1 : axis - 1;
        block[axis] = slower >= rank ? extents[axis]
                                     : static_cast<std::uint64_t>(source.window.strides[slower] /
                                                                  source.window.strides[axis]);
      }
      auto view = box_view<typename Operand::tile_type>(
          static_cast<std::byte*>(source.window.data) +
              offset * static_cast<std::ptrdiff_t>(sizeof(typename View::value_type)),
          extents, block);
      if constexpr (checked) {
        view.watch = source.window.watch;
        view.corner = corner;
      }
      return view;
    }
  };

  TileLaunch(const std::string& label, const Policy& policy, bool reduces)
      : policy_(policy),
        declarations_(declarations_of<rank>(policy.operands())),
        loop_{label,
              section_of(policy.box()),
              declarations_,
              queue_of(policy.space()),
              Loop::Kind::tiles,
              reduces,
              checked} {}

  const Exec& space() const { return policy_.space(); }
  int team_size() const { return policy_.team_size(); }
  /// As many as can run at once.
  std::size_t team_count() const {
    return teams_at_once_ != 0
               ? teams_at_once_
               : static_cast<std::size_t>(std::max(space().concurrency() / team_size(), 1));
  }

  /// Asks a device how many teams it runs of the kernel that `make` gives for some `Tiles`.
  template <class Work, class Make>
  void fit_to(const Work& work, const Make& make) {
    if constexpr (Policy::on_device) {
      const Kokkos::TeamPolicy<Exec> one = teams(1);
      teams_at_once_ =
          teams_on_device(stream_of(space()).device, team_size(), one.scratch_size(0, team_size()),
                          one.team_size_max(make(Tiles<Work>{unbound_copy(work), false}),
                                            Kokkos::ParallelForTag()));
    }
  }

  Kokkos::TeamPolicy<Exec> teams(std::size_t league) const {
    Kokkos::TeamPolicy<Exec> made(space(), static_cast<int>(league), team_size());
    for (const int level : {0, 1}) {
      made.set_scratch_size(level, Kokkos::PerTeam(policy_.team_scratch_size(level)),
                            Kokkos::PerThread(policy_.thread_scratch_size(level)));
    }
    return made.set_chunk_size(1);
  }

  /// Calls `go` with the `Tiles` of each part.
  template <class Work, class Go>
  void run(const Work& work, const Go& go) const {
    const auto launch = [&](const Part& part) { go(tiles_of(work, part)); };
    run_loop(loop_, std::ref(launch));
  }

  /// Fences, and throws the loop's failure.
  void check() const { check_all(declarations_); }

 private:
  // A body that has values or scratch memory of its own may add to one place in several calls.
  bool is_independent() const {
    return !loop_.is_ordered && policy_.team_scratch_size(0) + policy_.team_scratch_size(1) +
                                        policy_.thread_scratch_size(0) +
                                        policy_.thread_scratch_size(1) ==
                                    0;
  }

  template <class Work>
  Tiles<Work> tiles_of(const Work& work, const Part& part) const {
    const ArrayHandle& lead = *declarations_[leading_operand<rank, Operands...>()].view;
    const Axes extents = tile_extents(lead, part.range, team_count(), team_size());
    Tiles<Work> tiles{unbound_copy(work), is_independent(), box_of<rank>(part.range)};
    for (std::size_t axis = 0; axis < rank; ++axis) {
      tiles.cuts[axis] = {static_cast<std::int64_t>(lead.page_shape()[axis]),
                          static_cast<std::int64_t>(extents[axis])};
      tiles.count *= tiles.cuts[axis].pieces_in(static_cast<std::int64_t>(part.range.begin[axis]),
                                                static_cast<std::int64_t>(part.range.end[axis]));
    }
    for (std::size_t view = 0; view < views; ++view) {
      tiles.sources[view].window = part.windows[view];
      for (std::size_t axis = 0; axis < rank; ++axis)
        tiles.sources[view].halo[axis] = declarations_[view].footprint.last[axis];
    }
    return tiles;
  }

  const Policy& policy_;
  std::array<Declaration, views> declarations_;
  Loop loop_;
  std::size_t teams_at_once_ = 0;
};

template <class Tiles, class Member>
struct TileKernel {
  Tiles tiles;
  KOKKOS_FUNCTION void operator()(const Member& team) const { tiles.run(team, team.league_rank()); }
};

}  // namespace larder::detail
