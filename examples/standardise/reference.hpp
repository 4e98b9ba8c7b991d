#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>

#include "progress.hpp"

namespace demo {

struct Table {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::function<void(std::size_t first_row, std::size_t end_row, double* out)> read;
};

/// Standardises `input` by a plain two-pass computation in long double, with no kernel and no
/// cache, and compares that with the bytes of the file `result`. Returns the largest difference.
/// Throws `std::exception` if one is more than rounding explains.
double compare_with_reference(const Table& input, const std::filesystem::path& result,
                              Progress& progress);

}  // namespace demo
