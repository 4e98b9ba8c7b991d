// Gray-Scott on resident data, against a hand-written halo exchange. Run it under mpirun.
//
// usage: larder_rank_benchmarks [--short] [Google Benchmark's options]

#include <larder/mpi.hpp>

#include "../examples/paged/gray_scott.hpp"
#include "comparison.hpp"

namespace bench {

using gray_scott::Cell;
using gray_scott::Field;

/// A slab of planes between two of ghosts. The interior is computed while those travel.
class SlabByHand {
 public:
  SlabByHand(const Field& start, const Field::box_type& box)
      : side_(static_cast<int>(start.extent(1))), planes_(static_cast<int>(box.extent(0))) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    std::vector<Cell> values(box.size());
    start.read(box, values.data());
    Kokkos::deep_copy(run_of(1, planes_),
                      Kokkos::View<Cell*, Kokkos::HostSpace>(values.data(), values.size()));
  }

  void step() {
    constexpr bool stages = larder::detail::has_device;
    const int bytes = static_cast<int>(plane() * sizeof(Cell));
    const std::array places{1, planes_, 0, planes_ + 1};
    const std::array neighbours{(rank_ + ranks_ - 1) % ranks_, (rank_ + 1) % ranks_};
    std::array<MPI_Request, 4> requests{};
    const auto on_host = [&](int face) {
      return stages ? faces_[face].data() : run_of(places[face], 1).data();
    };
    for (int way = 0; way < 2; ++way) {
      if (stages) Kokkos::deep_copy(faces_[way], run_of(places[way], 1));
      MPI_Irecv(on_host(2 + way), bytes, MPI_BYTE, neighbours[way], 1 - way, MPI_COMM_WORLD,
                &requests[2 + way]);
      MPI_Isend(on_host(way), bytes, MPI_BYTE, neighbours[way], way, MPI_COMM_WORLD,
                &requests[way]);
    }
    react(2, planes_ - 2);
    MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE);
    for (int face = 2; stages && face < 4; ++face)
      Kokkos::deep_copy(run_of(places[face], 1), faces_[face]);
    react(1, 1);
    react(planes_, 1);
    Kokkos::fence();
    std::swap(now_, next_);
  }

  bool equals(const Field& field, const Field::box_type& box) const {
    std::vector<Cell> theirs(box.size());
    field.read(box, theirs.data());
    const auto own = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), run_of(1, planes_));
    return std::ranges::equal(theirs, std::span(own.data(), own.size()), [](Cell a, Cell b) {
      return std::abs(a.u - b.u) + std::abs(a.v - b.v) < 1e-4F;
    });
  }

  // Rows go in blocks, so that the three planes of a block stay in a core's cache.
  void react(int first, int count) const {
    using Policy = Kokkos::TeamPolicy<>;
    constexpr int block = larder::detail::has_device ? 1 : 32;
    const int side = side_;
    const auto step = static_cast<std::ptrdiff_t>(plane());
    const Cell* const in = now_.data();
    Cell* const out = next_.data();
    Kokkos::parallel_for(
        "bench::react", Policy(side / block * count, larder::detail::has_device ? 128 : 1),
        KOKKOS_LAMBDA(const Policy::member_type& team) {
          for (int j = team.league_rank() / count * block, last = j + block; j < last; ++j) {
            const std::ptrdiff_t row =
                (first + team.league_rank() % count) * step + std::ptrdiff_t{j} * side;
            const Cell* __restrict own = in + row;
            const Cell* __restrict front = j == 0 ? own + step - side : own - side;
            const Cell* __restrict back = j == side - 1 ? own + side - step : own + side;
            Cell* __restrict to = out + row;
            const auto react_at = [&](std::ptrdiff_t k, std::ptrdiff_t left, std::ptrdiff_t right) {
              to[k] = gray_scott::react([&](int a, int b, int c) {
                return b != 0 ? (b < 0 ? front : back)[k]
                              : own[a * step + (c == 0  ? k
                                                : c < 0 ? left
                                                        : right)];
              });
            };
            Kokkos::parallel_for(
                Kokkos::TeamThreadRange(team, std::ptrdiff_t{1}, std::ptrdiff_t{side - 1}),
                [&](std::ptrdiff_t k) { react_at(k, k - 1, k + 1); });
            Kokkos::single(Kokkos::PerTeam(team),
                           [&] { react_at(0, side - 1, 1), react_at(side - 1, side - 2, 0); });
          }
        });
  }

 private:
  using Cells = Kokkos::View<Cell*, larder::DeviceSpace>;
  using Face = Kokkos::View<Cell*, larder::PinnedSpace>;

  std::size_t plane() const { return static_cast<std::size_t>(side_) * side_; }
  Cells run_of(int first, int count) const {
    return Cells(now_.data() + first * plane(), count * plane());
  }

  int side_;
  int planes_;
  int rank_ = 0;
  int ranks_ = 1;
  Cells now_{"now", (planes_ + 2) * plane()};
  Cells next_{"next", (planes_ + 2) * plane()};
  std::array<Face, 4> faces_{Face("face", plane()), Face("face", plane()), Face("face", plane()),
                             Face("face", plane())};
};

// The example starts at rest nearly everywhere, where a tile that was skipped would look right.
// Here each cube of 32 cells a side has a spot, which is still spreading at the last step.
void start_with_spots(const Field& field, const Field::box_type& box, larder::Generation first) {
  larder::for_each_tile(
      "bench::start", larder::TilePolicy(box, larder::overwrites(field).at(first)),
      KOKKOS_LAMBDA(const larder::Tile<3>& tile, Field::tile_type out) {
        const auto corner = tile.box.begin;
        tile.for_each([&](int i, int j, int k) {
          const bool is_spot =
              (corner[0] + i) % 32 < 12 && (corner[1] + j) % 32 < 9 && (corner[2] + k) % 32 < 7;
          out(i, j, k) = is_spot ? Cell{0.25F, 0.5F} : Cell{1, 0};
        });
      });
}

void gray_scott_on_ranks(benchmark::State& state, std::size_t side, std::vector<std::size_t> page) {
  const larder::Store store = larder::Store::temporary();
  const larder::Paging paging{.cache_bytes = 2 * side * side * side * sizeof(Cell),
                              .page_shape = std::move(page)};
  auto now = larder::mpi::create<Field>(MPI_COMM_WORLD, store, "a", {side, side, side}, paging);
  auto next = larder::mpi::create<Field>(MPI_COMM_WORLD, store, "b", {side, side, side}, paging);
  const auto box = larder::mpi::owned(now);
  if (box.extent(1) * box.extent(2) != side * side)
    return state.SkipWithError("the ranks' boxes are not slabs");
  std::uint64_t generation = 1;
  start_with_spots(now, box, {generation});
  SlabByHand by_hand(now, box);
  const int steps = side > 128 ? 4 : 40;
  const auto timed = [&](auto step) {
    return [=] {
      MPI_Barrier(MPI_COMM_WORLD);
      return seconds_of([&] {
        for (int turn = 0; turn < steps; ++turn) step();
        MPI_Barrier(MPI_COMM_WORLD);
      });
    };
  };
  const auto by_tiles = [&] {
    gray_scott::step(now, next, box, {generation}, {generation + 1});
    ++generation;
    std::swap(now, next);
  };
  compare_timed(state, steps,
                {{"", timed(by_tiles)}, {"MPI by hand", timed([&] { by_hand.step(); })}});
  int agrees = by_hand.equals(now, box) ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &agrees, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  require(state, agrees != 0, "MPI by hand");
}

/// Keeps the ranks after the first quiet.
class Silence final : public benchmark::BenchmarkReporter {
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

}  // namespace bench

int main(int argc, char** argv) {
  int provided = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  {
    const Kokkos::ScopeGuard kokkos(argc, argv);
    bench::is_short = argc > 1 && std::string_view(argv[1]) == "--short";
    benchmark::Initialize(&argc, argv);
    for (const std::size_t side : {128, 384}) {
      if (bench::is_short && side > 128) continue;
      const std::string name = "ranks/gray_scott/" + std::to_string(side);
      bench::add(
          name,
          [=](benchmark::State& state) { bench::gray_scott_on_ranks(state, side, {64, 64, side}); },
          21);
    }
    bench::Silence silence;
    benchmark::RunSpecifiedBenchmarks(rank == 0 ? nullptr : &silence);
  }
  MPI_Finalize();
  return 0;
}
