#pragma once

// Turns each kind of Kokkos policy into a policy and a kernel for one part of its range.

#include <climits>

#include <larder/paged/detail/loops/body.hpp>
#include <larder/paged/detail/loops/line.hpp>
#include <larder/spaces/detail/kokkos_teams.hpp>

namespace larder::detail {

template <class T, std::size_t>
using ForAxis = T;

/// An MDRangePolicy on the host. Each chunk is a stretch of the iterations in the order of memory,
/// and goes line by line, so that the innermost loop is a plain one.
template <class Work, class Index, std::size_t rank, bool left>
struct Lines {
  Work work;
  /// The slowest axis first.
  std::int64_t begin[rank] = {};
  std::int64_t extent[rank] = {};
  std::size_t size = 1;
  std::size_t chunks = 1;
  bool fits_int = true;

  KOKKOS_FUNCTION void operator()([[maybe_unused]] std::size_t chunk) const {
    KOKKOS_IF_ON_HOST((run(chunk);))
  }

  template <class Value>
  KOKKOS_FUNCTION void operator()([[maybe_unused]] std::size_t chunk,
                                  [[maybe_unused]] Value&& value) const {
    KOKKOS_IF_ON_HOST((run(chunk, value);))
  }

 private:
  template <class... Value>
  void run(std::size_t chunk, Value&... value) const {
    const auto start = [&](std::size_t of) {
      return of * (size / chunks) + std::min(of, size % chunks);
    };
    std::int64_t at[rank];
    std::size_t rest = start(chunk);
    for (std::size_t place = rank; place-- > 0; rest /= static_cast<std::size_t>(extent[place]))
      at[place] =
          begin[place] + static_cast<std::int64_t>(rest % static_cast<std::size_t>(extent[place]));
    for (auto count = static_cast<std::int64_t>(start(chunk + 1) - start(chunk)); count > 0;) {
      const std::int64_t end = std::min(at[rank - 1] + count, begin[rank - 1] + extent[rank - 1]);
      fits_int ? line<int>(at, end, value...) : line<std::int64_t>(at, end, value...);
      count -= end - at[rank - 1];
      at[rank - 1] = begin[rank - 1];
      for (std::size_t place = rank - 1;
           place-- > 0 && ++at[place] == begin[place] + extent[place];)
        at[place] = begin[place];
    }
  }

  // A body usually takes `int`. If the counter were narrowed to that, g++ could not see that the
  // addresses of `i + 1` advance evenly.
  template <class Counter>
  LARDER_FLATTEN void line(const std::int64_t* at, std::int64_t end) const {
    const auto outer = outer_indices<Counter>(at);
    const auto last = static_cast<Counter>(end);
    if constexpr (std::is_same_v<Counter, int>) {
      LARDER_INDEPENDENT
      for (auto i = static_cast<Counter>(at[rank - 1]); i < last; ++i) call(axes(), outer, i);
    } else {
      for (auto i = static_cast<Counter>(at[rank - 1]); i < last; ++i) call(axes(), outer, i);
    }
  }

  template <class Counter, class Value>
  LARDER_FLATTEN void line(const std::int64_t* at, std::int64_t end, Value& value) const {
    const auto outer = outer_indices<Counter>(at);
    Value own = value;
    for (auto i = static_cast<Counter>(at[rank - 1]); i < static_cast<Counter>(end); ++i)
      call(axes(), outer, i, own);
    value = own;
  }

  template <class Counter>
  static std::array<Counter, rank> outer_indices(const std::int64_t* at) {
    std::array<Counter, rank> outer{};
    for (std::size_t place = 0; place < rank; ++place)
      outer[place] = static_cast<Counter>(at[place]);
    return outer;
  }

  using axes = std::make_index_sequence<rank>;

  template <std::size_t... axis, class Counter, class... Value>
  __attribute__((always_inline)) void call(std::index_sequence<axis...> /*axes*/,
                                           const std::array<Counter, rank>& outer, Counter i,
                                           Value&... value) const {
    constexpr std::size_t fastest = left ? 0 : rank - 1;
    work(static_cast<Index>(axis == fastest ? i : outer[left ? rank - 1 - axis : axis])...,
         value...);
  }
};

/// Kokkos loops over a grid that is too large to launch. nvcc would keep each neighbour's offset
/// along the outer axes in registers throughout, which costs more in occupancy than it saves.
template <class Index>
KOKKOS_FORCEINLINE_FUNCTION Index unhoisted(Index index) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Index) == 4) asm volatile("" : "+r"(index));
  if constexpr (sizeof(Index) == 8) asm volatile("" : "+l"(index));
#endif
  return index;
}

/// An MDRangePolicy on a device, whose neighbouring threads differ in the first index that it has.
template <class Work, class Index, bool flipped, class Axes>
struct Points;
template <class Work, class Index, bool flipped, std::size_t... axis>
struct Points<Work, Index, flipped, std::index_sequence<axis...>> {
  Work work;

  template <class... Value>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(ForAxis<Index, axis>... indices,
                                              Value&&... value) const {
    const Index at[] = {unhoisted(indices)...};
    work(at[flipped ? sizeof...(axis) - 1 - axis : axis]..., value...);
  }
};

/// Kokkos asks a kernel for the type of its reduction as it sizes the teams on a device.
template <class Work>
struct ValueTypeOf {};
template <class Work>
  requires requires { typename Work::value_type; }
struct ValueTypeOf<Work> {
  using value_type = typename Work::value_type;
};

/// A part of a league.
template <class Work, class Member>
struct Teams : ValueTypeOf<Work> {
  Work work;
  int first;
  int league;

  template <class... Value>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Member& team, Value&&... value) const {
    const Renumbered<Member> renumbered(team, first + team.league_rank(), league);
    work(renumbered.get(), value...);
  }

  std::size_t team_shmem_size([[maybe_unused]] int threads) const {
    if constexpr (requires { work.functor.team_shmem_size(threads); }) {
      return work.functor.team_shmem_size(threads);
    } else if constexpr (requires { work.functor.shmem_size(threads); }) {
      return work.functor.shmem_size(threads);
    } else {
      return 0;
    }
  }
};

/// Each has the loop's `rank`, the `Argument` that the body takes for an axis, `range_of` a policy,
/// the same `on` another instance, and `launch`, which calls `go(policy, kernel)` for a part. The
/// policies of parts have no work tag.
template <class Policy>
struct Launcher {
  static_assert(
      sizeof(Policy) == 0,
      "a loop over paged Views takes a RangePolicy, an MDRangePolicy, a TeamPolicy or a count");
};

template <class... Traits>
struct Launcher<Kokkos::RangePolicy<Traits...>> {
  using Policy = Kokkos::RangePolicy<Traits...>;
  using Argument = typename Policy::member_type;
  static constexpr std::size_t rank = 1;
  static constexpr bool is_left = false;

  static Section range_of(const Policy& policy) {
    return {{static_cast<std::size_t>(policy.begin())}, {static_cast<std::size_t>(policy.end())}};
  }

  static Policy on(const Policy& policy, const typename Policy::execution_space& exec) {
    return Policy(exec, policy.begin(), policy.end())
        .set_chunk_size(static_cast<int>(policy.chunk_size()));
  }

  template <bool left, class Work, class Go>
  static void launch(const Policy& policy, const Section& part, const Work& work, const Go& go) {
    Kokkos::RangePolicy<typename Policy::execution_space, Kokkos::IndexType<Argument>,
                        typename Policy::schedule_type, typename Policy::launch_bounds>
        own(policy.space(), static_cast<Argument>(part.begin[0]),
            static_cast<Argument>(part.end[0]));
    if (own.begin() == policy.begin() && own.end() == policy.end())
      own.set_chunk_size(static_cast<int>(policy.chunk_size()));
    go(own, work);
  }
};

template <class... Traits>
struct Launcher<Kokkos::MDRangePolicy<Traits...>> {
  using Policy = Kokkos::MDRangePolicy<Traits...>;
  using Exec = typename Policy::execution_space;
  using Argument = typename Policy::index_type;
  static constexpr std::size_t rank = Policy::rank;
  static constexpr bool is_left = Policy::inner_direction == Kokkos::Iterate::Left;

  static Section range_of(const Policy& policy) {
    Section range;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      range.begin.push_back(static_cast<std::size_t>(policy.m_lower[axis]));
      range.end.push_back(static_cast<std::size_t>(policy.m_upper[axis]));
    }
    return range;
  }

  static Policy on(const Policy& policy, const Exec& exec) {
    return Policy(exec, policy.m_lower, policy.m_upper, policy.m_tile);
  }

  template <bool left, class Work, class Go>
    requires is_device<Exec>
  static void launch(const Policy& policy, const Section& part, const Work& work, const Go& go) {
    using Pattern = typename Policy::iteration_pattern;
    // A device's default order suits its default layout, which is not that of a paged View.
    constexpr bool flipped =
        Pattern::inner_direction == Kokkos::Iterate::Default && left != is_left;
    using Own = Kokkos::MDRangePolicy<Exec, Pattern, Kokkos::IndexType<Argument>,
                                      typename Policy::launch_bounds>;
    typename Own::point_type lower;
    typename Own::point_type upper;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      lower[axis] = static_cast<std::int64_t>(part.begin[flipped ? rank - 1 - axis : axis]);
      upper[axis] = static_cast<std::int64_t>(part.end[flipped ? rank - 1 - axis : axis]);
    }
    go(Own(policy.space(), lower, upper, policy.m_tile),
       Points<Work, Argument, flipped, std::make_index_sequence<rank>>{work});
  }

  template <bool left, class Work, class Go>
    requires(!is_device<Exec>)
  static void launch(const Policy& policy, const Section& part, const Work& work, const Go& go) {
    using Schedule = typename Policy::schedule_type;
    Lines<Work, Argument, rank, left> lines{work};
    for (std::size_t place = 0; place < rank; ++place) {
      const std::size_t axis = left ? rank - 1 - place : place;
      lines.begin[place] = static_cast<std::int64_t>(part.begin[axis]);
      lines.extent[place] = static_cast<std::int64_t>(part.extent(axis));
      lines.size *= part.extent(axis);
      lines.fits_int = lines.fits_int && lines.begin[place] >= INT_MIN &&
                       lines.begin[place] + lines.extent[place] <= INT_MAX;
    }
    lines.chunks = static_cast<std::size_t>(policy.space().concurrency()) *
                   (std::is_same_v<typename Schedule::type, Kokkos::Dynamic> ? 16 : 1);
    go(Kokkos::RangePolicy<Exec, Schedule, Kokkos::IndexType<std::size_t>>(
           policy.space(), 0, lines.chunks, Kokkos::ChunkSize(1)),
       lines);
  }
};

template <class... Traits>
struct Launcher<Kokkos::TeamPolicy<Traits...>> {
  using Policy = Kokkos::TeamPolicy<Traits...>;
  using Argument = const typename Policy::member_type&;
  static constexpr std::size_t rank = 1;
  static constexpr bool is_left = false;

  static Section range_of(const Policy& policy) {
    return {{0}, {static_cast<std::size_t>(policy.league_size())}};
  }

  static Policy on(const Policy& policy, const typename Policy::execution_space& exec) {
    return with_league<Policy>(policy, policy.league_size(), exec);
  }

  template <bool left, class Work, class Go>
  static void launch(const Policy& policy, const Section& part, const Work& work, const Go& go) {
    using Own = Kokkos::TeamPolicy<typename Policy::execution_space, typename Policy::schedule_type,
                                   typename Policy::launch_bounds>;
    go(with_league<Own>(policy, static_cast<int>(part.extent(0)), policy.space()),
       Teams<Work, typename Policy::member_type>{
           {}, work, static_cast<int>(part.begin[0]), policy.league_size()});
  }
};

}  // namespace larder::detail
