// The 3-D Gray-Scott reaction, paged through a cache of a quarter of its size. It checkpoints as it
// goes, carries on from the last checkpoint when it is run again, and writes its middle plane as a
// picture.
//
// usage: larder_gray_scott FOLDER [STEPS [SIDE]]

#include <fstream>
#include <iostream>

#include <larder/larder.hpp>

#include "run.hpp"

namespace gray_scott {

struct Cell {
  float u;
  float v;
};
using Field = larder::PagedView<Cell***>;
using InCore = Kokkos::View<Cell***, Kokkos::LayoutRight>;

KOKKOS_INLINE_FUNCTION Cell seed(std::size_t i, std::size_t j, std::size_t k, std::size_t side) {
  const auto near = [&](std::size_t at, std::size_t eighths) { return at * 8 / side == eighths; };
  const bool spot =
      (near(i, 3) || near(i, 4)) && (near(j, 2) || near(j, 5)) && (near(k, 2) || near(k, 4));
  return spot ? Cell{0.25F, 0.5F} : Cell{1, 0};
}

/// `at(i, j, k)` is a neighbour, counted from -1 to 1.
template <class At>
KOKKOS_FUNCTION Cell react(const At& at) {
  const Cell own = at(0, 0, 0);
  const float u = at(-1, 0, 0).u + at(1, 0, 0).u + at(0, -1, 0).u + at(0, 1, 0).u + at(0, 0, -1).u +
                  at(0, 0, 1).u;
  const float v = at(-1, 0, 0).v + at(1, 0, 0).v + at(0, -1, 0).v + at(0, 1, 0).v + at(0, 0, -1).v +
                  at(0, 0, 1).v;
  const float eaten = own.u * own.v * own.v;
  return {own.u + 0.12F * (u - 6 * own.u) - eaten + 0.035F * (1 - own.u),
          own.v + 0.06F * (v - 6 * own.v) + eaten - 0.095F * own.v};
}

void start(const Field& field) {
  const std::size_t side = field.extent(0);
  larder::for_each_tile(
      "start", larder::TilePolicy(field.box(), larder::overwrites(field)),
      KOKKOS_LAMBDA(const larder::Tile<3>& tile, Field::tile_type out) {
        const auto corner = tile.box.begin;
        tile.for_each([&](int i, int j, int k) {
          out(i, j, k) = seed(corner[0] + i, corner[1] + j, corner[2] + k, side);
        });
      });
}

void step(const Field& now, const Field& next) {
  larder::for_each_tile(
      "step",
      larder::TilePolicy(now.box(), larder::reads(now, {1, larder::periodic}),
                         larder::overwrites(next)),
      KOKKOS_LAMBDA(const larder::Tile<3>& tile, Field::const_tile_type in, Field::tile_type out) {
        tile.for_each([&](int i, int j, int k) {
          out(i, j, k) =
              react([&](int a, int b, int c) { return in(i + 1 + a, j + 1 + b, k + 1 + c); });
        });
      });
}

InCore in_core(int side, std::int64_t steps) {
  InCore now("now", side, side, side);
  InCore next("next", side, side, side);
  const Kokkos::MDRangePolicy<Kokkos::Rank<3>> all({0, 0, 0}, {side, side, side});
  for (std::int64_t done = -1; done < steps; ++done, std::swap(now, next)) {
    Kokkos::parallel_for(
        "in core", all, KOKKOS_LAMBDA(int i, int j, int k) {
          const auto at = [&](int a, int b, int c) {
            return now((i + a + side) % side, (j + b + side) % side, (k + c + side) % side);
          };
          next(i, j, k) = done < 0 ? seed(i, j, k, side) : react(at);
        });
  }
  return now;
}

void write_picture(const Field& field, const std::string& path) {
  const std::size_t side = field.extent(0);
  std::vector<Cell> plane(side * side);
  field.read({{side / 2, 0, 0}, {side / 2 + 1, side, side}}, plane.data());
  std::ofstream picture(path, std::ios::binary);
  picture << "P5 " << side << ' ' << side << " 255\n";
  for (const Cell cell : plane)
    picture.put(static_cast<char>(static_cast<int>(std::clamp(cell.v * 600, 0.0F, 255.0F))));
  if (!picture.flush()) throw std::runtime_error("cannot write " + path);
}

bool run(const example::Arguments& arguments) {
  const std::string folder = arguments.text(0);
  const auto steps = static_cast<std::int64_t>(arguments.number(1, 400));
  const std::size_t side = arguments.number(2, 64);
  const std::size_t tile = (side + 3) / 4;
  const std::size_t page_bytes = tile * tile * side * sizeof(Cell);
  const larder::Paging paging{.page_shape = {tile, tile, side},
                              .cache = larder::PageCache(8 * page_bytes, page_bytes)};
  const auto scratch = larder::Store::temporary();
  auto now = Field::create(scratch, "a", {side, side, side}, paging);
  auto next = Field::create(scratch, "b", {side, side, side}, paging);

  const auto saved = larder::Store::open("dir:" + folder);
  const auto restored = larder::restore(saved, "gray-scott", {{"cells", now}});
  if (!restored) start(now);
  std::int64_t done = restored.value_or(0);
  std::cout << "starting at step " << done << '\n';
  while (done < steps) {
    step(now, next);
    std::swap(now, next);
    if (++done % 100 == 0 || done == steps)
      larder::checkpoint(saved, "gray-scott", done, {{"cells", now}});
  }
  write_picture(now, folder + "/plane.pgm");
  std::cout << "wrote " << folder << "/plane.pgm after " << now.stats().evictions << " evictions\n";

  const auto expected = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(),
                                                            in_core(static_cast<int>(side), done));
  std::vector<Cell> found(now.size());
  now.read(now.box(), found.data());
  // A compiler may fuse the two kernels' multiplications differently.
  return std::ranges::equal(found, std::span(expected.data(), expected.size()), [](Cell a, Cell b) {
    return std::abs(a.u - b.u) + std::abs(a.v - b.v) < 1e-3F;
  });
}

}  // namespace gray_scott

int main(int argc, char** argv) {
  return example::run(argc, argv, "FOLDER [STEPS [SIDE]]", gray_scott::run);
}
