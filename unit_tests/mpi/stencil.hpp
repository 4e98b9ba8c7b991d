#pragma once

#include "mpi/ranks_fixture.hpp"

// A stencil in which every element of the halo, corners too, changes the result.
namespace larder::test {

using CubeHalo = Halo<std::uint64_t, 3>;

/// A whole array on the host, stepped by plain loops.
struct Model {
  explicit Model(const std::array<std::size_t, 3>& extents);
  void step(const CubeHalo& halo);
  std::vector<std::uint64_t> part(const Box<3>& box) const;
  /// Writes a box of it to a View.
  void write(const Cube& cube, const Box<3>& box) const { cube.write(box, part(box).data()); }

  std::array<std::size_t, 3> shape;
  std::vector<std::uint64_t> values;
};

/// Makes generation `read` + 1 of `next` from `now`, or uses no generations if that is zero.
void step(const Cube& now, const Cube& next, const Box<3>& box, const CubeHalo& halo,
          std::uint64_t read);

/// A plain loop: each plane of one colour becomes the sum of its two neighbours, or is added to the
/// next.
void sweep_planes(const Cube& cube, const Box<3>& box, int colour, bool scatters);

inline std::vector<std::uint64_t> values_in(const Cube& cube, const Box<3>& box) {
  std::vector<std::uint64_t> values(box.size());
  cube.read(box, values.data());
  return values;
}

}  // namespace larder::test
