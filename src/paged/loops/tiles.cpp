#include <larder/paged/detail/loops/tile_launch.hpp>

#include "paged/paged_array.hpp"
#include "spaces/pools.hpp"

namespace larder::detail {

std::size_t teams_on_device(int device, int team_size, std::size_t scratch_bytes,
                            int largest_allowed) {
  return pools().devices().runtime()->multiprocessors(device).teams_at_once(
      static_cast<std::size_t>(team_size), scratch_bytes,
      static_cast<std::size_t>(largest_allowed));
}

// Rows stay whole, since a body may rely on that where its pages have them.
Axes tile_extents(const ArrayHandle& lead, const Section& part, std::size_t teams, int team_size) {
  constexpr std::size_t fewest_elements_a_thread = 64;
  const Grid& grid = lead.array().traffic().grid();
  Axes tile = grid.page_shape();
  const auto count = [&] {
    std::size_t tiles = 1;
    for (std::size_t axis = 0; axis < tile.size(); ++axis) {
      const Cuts cuts{static_cast<std::int64_t>(grid.page_shape()[axis]),
                      static_cast<std::int64_t>(tile[axis])};
      tiles *= static_cast<std::size_t>(cuts.pieces_in(lower(part, axis), upper(part, axis)));
    }
    return tiles;
  };
  const std::size_t wanted = teams == 1 ? 1 : team_size == 1 ? 8 * teams : teams;
  const std::size_t smallest = 2 * fewest_elements_a_thread * static_cast<std::size_t>(team_size);
  const bool has_rows = grid.has_whole_rows();
  for (std::size_t place = 0; place < (has_rows ? 1 : tile.size()); ++place) {
    std::size_t& extent = tile[grid.order()[place]];
    while (extent > 1 && tile.product() >= smallest && count() < wanted)
      extent = divide_up(extent, 2);
  }
  return tile;
}

}  // namespace larder::detail
