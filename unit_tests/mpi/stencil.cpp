#include "mpi/stencil.hpp"

#include <numeric>

namespace larder::test {

Model::Model(const std::array<std::size_t, 3>& extents)
    : shape(extents), values(shape[0] * shape[1] * shape[2]) {
  std::iota(values.begin(), values.end(), 1);
}

void Model::step(const CubeHalo& halo) {
  const auto& width = halo.width.values;
  const auto value_at = [&](std::array<long, 3> index) {
    std::size_t place = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const auto size = static_cast<long>(shape[axis]);
      const long inside = halo.edge.values[axis] == periodic
                              ? (index[axis] % size + size) % size
                              : std::clamp(index[axis], 0L, size - 1);
      if (inside != index[axis] && halo.edge.values[axis] == constant) return halo.value;
      place = place * shape[axis] + static_cast<std::size_t>(inside);
    }
    return values[place];
  };
  std::vector<std::uint64_t> next(values.size());
  for (std::size_t at = 0; at < next.size(); ++at) {
    const auto i = static_cast<long>(at / shape[2] / shape[1]);
    const auto j = static_cast<long>(at / shape[2] % shape[1]);
    const auto k = static_cast<long>(at % shape[2]);
    for (long a = -width[0]; a <= width[0]; ++a) {
      for (long b = -width[1]; b <= width[1]; ++b) {
        for (long c = -width[2]; c <= width[2]; ++c)
          next[at] = 33 * next[at] + value_at({i + a, j + b, k + c});
      }
    }
  }
  values = next;
}

std::vector<std::uint64_t> Model::part(const Box<3>& box) const {
  std::vector<std::uint64_t> found;
  for (std::size_t i = box.begin[0]; i < box.end[0]; ++i) {
    for (std::size_t j = box.begin[1]; j < box.end[1]; ++j) {
      for (std::size_t k = box.begin[2]; k < box.end[2]; ++k)
        found.push_back(values[(i * shape[1] + j) * shape[2] + k]);
    }
  }
  return found;
}

void step(const Cube& now, const Cube& next, const Box<3>& box, const CubeHalo& halo,
          std::uint64_t read) {
  const Index<3> width(halo.width.values);
  for_each_tile(
      "step",
      TilePolicy(box, reads(now, halo).at({read}), overwrites(next).at({read != 0 ? read + 1 : 0}))
          .set_team_size(detail::has_device ? 4 : 1),
      KOKKOS_LAMBDA(const Tile<3>& tile, Cube::const_tile_type in, Cube::tile_type out) {
        tile.for_each([&](int i, int j, int k) {
          std::uint64_t mixed = 0;
          for (std::size_t a = 0; a <= 2 * width[0]; ++a) {
            for (std::size_t b = 0; b <= 2 * width[1]; ++b) {
              for (std::size_t c = 0; c <= 2 * width[2]; ++c)
                mixed = 33 * mixed + in(i + a, j + b, k + c);
            }
          }
          out(i, j, k) = mixed;
        });
      });
}

void sweep_planes(const Cube& cube, const Box<3>& box, int colour, bool scatters) {
  const int last = cube.extent_int(0) - 1;
  larder::parallel_for(
      "sweep", policy_over(box), uses(updates(cube, {1, 0, 0})),
      KOKKOS_LAMBDA(int i, int j, int k) {
        if (i % 2 != colour || i == 0 || i == last) return;
        if (scatters) cube(i + 1, j, k) += cube(i, j, k);
        if (!scatters) cube(i, j, k) = cube(i - 1, j, k) + cube(i + 1, j, k);
      });
}

}  // namespace larder::test
