#pragma once

// What the manual's fragments take as given. They are never run.

#include <fstream>
#include <iostream>

#include <larder/larder.hpp>
#if LARDER_HAS_MPI
#include <larder/mpi.hpp>
#endif

namespace manual {

using Field = larder::PagedView<double***>;

inline std::size_t n, m, nx, ny, nz, own_rows, bytes, number, steps;
inline std::int64_t step;
inline std::uint64_t g;
inline double time;
inline void* pointer;
inline std::vector<double> values;
inline larder::Paging paging;
inline larder::Store store(nullptr);
inline larder::PagedView<const double**> features;
inline larder::PagedView<const double*> labels;
inline larder::PagedView<double*> y;
inline Kokkos::View<double*> plain_view;
#if LARDER_HAS_MPI
inline MPI_Comm comm;
#endif

inline bool drop_a_cache() { return false; }
void train(const auto&... /*batch*/) {}

}  // namespace manual
