#pragma once

#include <string>

#include <larder/paged/detail/loops/tile_reduction.hpp>

namespace larder {

/// Calls `body(tile, views...)` for tiles that cover the policy's box once, with a View of each
/// operand, indexed from the corner of its halo. Ordinary Views are captured, and indexed with
/// `tile.box`.
///
/// Like a `parallel_for`, it may return before it is done, and a failure is thrown by the next
/// `check` of any of its Views. With generations it waits for those that it reads, running the
/// tiles that need no halo from outside its box first, and fences before it stamps what it wrote.
/// Throws `UsageError` for shapes that differ, a box that is out of bounds, or a halo on a View
/// that it writes, and `PagingError` if a cache has too few frames.
template <class Policy, class Body>
void for_each_tile(const std::string& label, const Policy& policy, const Body& body) {
  using Launch = detail::TileLaunch<Policy>;
  using Kernel = detail::TileKernel<typename Launch::template Tiles<Body>, typename Launch::Member>;
  using detail::TileSchedule;
  Launch launch(label, policy);
  const bool at_once = launch.loop().await_box();
  for (const TileSchedule::Pass pass :
       {TileSchedule::all, TileSchedule::interior, TileSchedule::border}) {
    if ((pass == TileSchedule::all) != at_once) continue;
    if (pass == TileSchedule::border) launch.loop().await_halo();
    Kokkos::parallel_for(label, launch.teams(), Kernel{launch.tiles(body, pass)});
  }
  launch.loop().publish();
}

/// The same, with results after the Views: `body(tile, views..., values...)`. Each value is the
/// calling thread's own, so `tile.for_each` may update it.
///
/// A result is a Kokkos reducer, or a variable or View of rank 0 to sum into. Or there is one View
/// of sums, of any rank, and the body gets a pointer to as many zeros. Fences, and throws a failure
/// before it returns.
template <class Policy, class Body, class... Results>
  requires(sizeof...(Results) > 0)
void reduce_tiles(const std::string& label, const Policy& policy, const Body& body,
                  Results&&... results) {
  detail::TileLaunch<Policy> launch(label, policy);
  if (!launch.loop().await_box()) launch.loop().await_halo();
  if constexpr ((detail::is_array_of_results<std::remove_cvref_t<Results>> || ...)) {
    static_assert(sizeof...(Results) == 1, "a View of sums is the only result of its loop");
    detail::sum_into(label, launch, body, results...);
  } else {
    detail::reduce_with(label, launch, body, std::index_sequence_for<Results...>(),
                        detail::reducer_for(results)...);
  }
  launch.loop().publish();
}

}  // namespace larder
