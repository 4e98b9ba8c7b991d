// The 3-D Gray-Scott reaction on any number of ranks. It checkpoints in HOME, a folder or an s3://
// address, and carries on from there when it is run again, on these ranks or on others.
//
// usage: mpirun larder_gray_scott_mpi HOME [STEPS [SIDE]]

#include <larder/mpi.hpp>

#include "../paged/gray_scott.hpp"
#include "../paged/run.hpp"

namespace gray_scott {

bool run(const example::Arguments& arguments) {
  const std::string& home = arguments.text(0);
  const auto steps = static_cast<std::int64_t>(arguments.number(1, 400));
  const std::size_t side = arguments.number(2, 64);
  const std::size_t tile = (side + 3) / 4;
  const larder::Paging paging{.page_shape = {tile, tile, side}};

  // A step touches no disk, so the fields need no home.
  const auto scratch = larder::Store::temporary();
  auto now = larder::mpi::create<Field>(MPI_COMM_WORLD, scratch, "a", {side, side, side}, paging);
  auto next = larder::mpi::create<Field>(MPI_COMM_WORLD, scratch, "b", {side, side, side}, paging);
  const auto owned = larder::mpi::owned(now);

  const auto saved = larder::Store::open(home.starts_with("s3://") ? home : "dir:" + home);
  const auto restored = larder::mpi::restore(MPI_COMM_WORLD, saved, "gray-scott", {{"cells", now}});
  // A field that has had n steps has generation n + 1.
  if (!restored) start(now, owned, {1});
  if (restored) now.publish(owned, {static_cast<std::uint64_t>(*restored) + 1});
  std::int64_t done = restored.value_or(0);
  std::cout << "starting at step " << done << std::endl;
  while (done < steps) {
    const auto generation = static_cast<std::uint64_t>(done) + 1;
    step(now, next, owned, {generation}, {generation + 1});
    std::swap(now, next);
    if (++done % 100 == 0 || done == steps)
      larder::mpi::checkpoint(MPI_COMM_WORLD, saved, "gray-scott", done, {{"cells", now}});
  }
  larder::mpi::report(MPI_COMM_WORLD, std::cout);

  int matches = matches_in_core(now, owned, done) ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &matches, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  return matches != 0;
}

}  // namespace gray_scott

int main(int argc, char** argv) {
  int provided = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank != 0) std::cout.setstate(std::ios::failbit);
  const int status = example::run(argc, argv, "HOME [STEPS [SIDE]]", gray_scott::run);
  // After an error the others may be waiting for this rank, or dead.
  if (status == 2) MPI_Abort(MPI_COMM_WORLD, status);
  MPI_Finalize();
  return status;
}
