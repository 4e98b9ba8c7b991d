#include "reference.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace demo {
namespace {

// Calls `visit(column, value)` for every element in order, as one of three passes.
template <class Visit>
void pass_over(const Table& table, int pass, Progress& progress, const Visit& visit) {
  const std::size_t step = std::max<std::size_t>(1, (std::size_t{1} << 16) / table.columns);
  std::vector<double> values(step * table.columns);
  for (std::size_t first = 0; first < table.rows; first += step) {
    const std::size_t rows = std::min(step, table.rows - first);
    table.read(first, first + rows, values.data());
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < table.columns; ++j) visit(j, values[i * table.columns + j]);
    }
    progress.show((pass + static_cast<double>(first) / static_cast<double>(table.rows)) / 3);
  }
}

struct Column {
  long double mean = 0;
  long double deviation = 0;
  double least = INFINITY;
  double most = -INFINITY;
};

}  // namespace

double compare_with_reference(const Table& input, const std::filesystem::path& result,
                              Progress& progress) {
  if (input.rows == 0 || input.columns == 0) return 0;
  std::vector<Column> columns(input.columns);
  pass_over(input, 0, progress, [&](std::size_t j, double x) {
    columns[j].mean += x;
    columns[j].least = std::min(columns[j].least, x);
    columns[j].most = std::max(columns[j].most, x);
  });
  for (Column& column : columns) column.mean /= input.rows;
  pass_over(input, 1, progress, [&](std::size_t j, double x) {
    columns[j].deviation += (x - columns[j].mean) * (x - columns[j].mean);
  });
  for (Column& column : columns) {
    const bool constant = column.least == column.most && std::isfinite(column.mean);
    column.deviation = constant ? INFINITY : std::sqrt(column.deviation / input.rows);
  }

  std::ifstream file(result, std::ios::binary);
  file.seekg(-static_cast<std::streamoff>(input.rows * input.columns * sizeof(double)),
             std::ios::end);
  std::vector<double> row(input.columns);
  double largest = 0;
  pass_over(input, 2, progress, [&](std::size_t j, double x) {
    const auto bytes = static_cast<std::streamsize>(row.size() * sizeof(double));
    if (j == 0 && !file.read(reinterpret_cast<char*>(row.data()), bytes)) {
      throw std::runtime_error("cannot read " + result.string() + " back");
    }
    const Column& column = columns[j];
    const auto expected = static_cast<double>((x - column.mean) / column.deviation);
    const double difference = std::abs(row[j] - expected);
    largest = std::max(largest, difference);
    if (difference <= 1e-10 || (std::isnan(expected) && std::isnan(row[j]))) return;
    // A mean far larger than the deviation cannot be rounded to a double without showing.
    if (difference <= 1e-10 * std::abs(expected) + 1e-14 * std::abs(column.mean) / column.deviation)
      return;
    throw std::runtime_error("the result differs from the reference in column " +
                             std::to_string(j) + ": " + std::to_string(row[j]) + ", not " +
                             std::to_string(expected));
  });
  return largest;
}

}  // namespace demo
