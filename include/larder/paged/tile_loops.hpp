#pragma once

#include <string>

#include <larder/paged/detail/loops/tile_reduction.hpp>

namespace larder {

/// Calls `body(tile, views...)` for tiles that cover the policy's box once, with a View of each
/// operand, indexed from the corner of its halo. Ordinary Views are captured, and indexed with
/// `tile.box`.
///
/// Like a `parallel_for`, it may return before it is done, and a failure is thrown by the next
/// `check` of any of its Views. With generations it waits for those that it reads, and fences
/// before it stamps what it wrote. Throws `UsageError` for shapes that differ, a box that is out of
/// bounds, or a halo on a View that it writes, and `PagingError` if a cache has too few frames.
template <class Policy, class Body, bool checked = detail::checks_footprints>
void for_each_tile(const std::string& label, const Policy& policy, const Body& body) {
  detail::TileLaunch<Policy, checked> launch(label, policy, false);
  const auto kernel_of = []<class Tiles>(const Tiles& tiles) {
    return detail::TileKernel<Tiles, typename Policy::member_type>{tiles};
  };
  launch.fit_to(body, kernel_of);
  launch.run(body, [&](const auto& tiles) {
    Kokkos::parallel_for(label, launch.teams(static_cast<std::size_t>(tiles.count)),
                         kernel_of(tiles));
  });
}

/// The same, with results after the Views: `body(tile, views..., values...)`. Each value is the
/// calling thread's own, so `tile.for_each` may update it.
///
/// A result is a Kokkos reducer, or a variable or View of rank 0 to sum into. Or there is one View
/// of sums, of any rank, and the body gets a pointer to as many to add to. Fences, and throws a
/// failure before it returns.
template <class Policy, class Body, class... Results, bool checked = detail::checks_footprints>
  requires(sizeof...(Results) > 0)
void reduce_tiles(const std::string& label, const Policy& policy, const Body& body,
                  Results&&... results) {
  detail::TileLaunch<Policy, checked> launch(label, policy, true);
  if constexpr ((detail::is_array_of_results<std::remove_cvref_t<Results>> || ...)) {
    static_assert(sizeof...(Results) == 1, "a View of sums is the only result of its loop");
    detail::sum_into(label, launch, body, results...);
  } else {
    detail::reduce_with(label, launch, body, results...);
  }
}

}  // namespace larder
