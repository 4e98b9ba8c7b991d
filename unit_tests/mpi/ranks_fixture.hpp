#pragma once

#include <larder/mpi.hpp>

#include "support/support.hpp"

namespace larder::test {

using Cube = PagedView<std::uint64_t***>;

/// Gives each test a communicator of its own, and a folder that all ranks see.
class OnRanks : public testing::Test {
 protected:
  OnRanks() {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    std::array<char, 4096> name{};
    own_folder.path().native().copy(name.data(), name.size() - 1);
    MPI_Bcast(name.data(), name.size(), MPI_CHAR, 0, comm);
    folder = name.data();
  }
  ~OnRanks() override {
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_free(&comm);
  }

  Store with_home(const std::string& tiers = "ram:64MiB") const {
    return Store::open(tiers + ", dir:" + folder.native());
  }
  bool is_last() const { return rank == ranks - 1; }
  std::string last_rank() const { return ranks == 1 ? "" : "rank " + std::to_string(ranks - 1); }

  std::uint64_t total(std::uint64_t own) const {
    MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_UINT64_T, MPI_SUM, comm);
    return own;
  }

  MPI_Comm comm = MPI_COMM_NULL;
  int rank = 0;
  int ranks = 1;
  TemporaryFolder own_folder;
  std::filesystem::path folder;

 private:
  ScopedSettings patience_{{.check = true, .generation_timeout = 120}};
};

}  // namespace larder::test

#define SKIP_ON_ONE_RANK() \
  if (ranks == 1) GTEST_SKIP() << "it takes two ranks"
