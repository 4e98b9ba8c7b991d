#pragma once

#include <larder/larder.hpp>

#include "progress.hpp"

namespace demo {

using Input = larder::PagedView<const double**>;
using Output = larder::PagedView<double**>;

/// Of some rows of a column.
struct Moments {
  double rows = 0;
  double mean = 0;
  double squares = 0;  ///< The sum of squared distances from the mean.
};

using ColumnMoments = Kokkos::View<Moments*, larder::DeviceSpace>;

/// Columns of many scales and offsets. The last one is constant.
void make_up(const Output& x, Progress& progress);

ColumnMoments measure_columns(const Input& x, Progress& progress);

/// `y` has the shape of `x`. A constant column becomes zeros.
void standardise(const Input& x, const ColumnMoments& columns, const Output& y, Progress& progress);

}  // namespace demo
