#include <larder/paged/dataset.hpp>

#include <bit>

#include "core/text.hpp"

namespace larder::detail {
namespace {

// A Feistel network permutes a power of two, and is applied until it lands below `size`. Adding
// rather than xoring lets it reach odd permutations too.
std::uint64_t permute(std::uint64_t index, std::uint64_t size, std::uint64_t key) {
  const auto half = static_cast<int>(std::max<std::uint64_t>(std::bit_width(size - 1), 4) + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  do {
    for (std::uint64_t round = 1; round <= 8; ++round) {
      const std::uint64_t low = index & mask;
      index = low << half | (((index >> half) + mix(mix(key + round) ^ low)) & mask);
    }
  } while (index >= size);
  return index;
}

}  // namespace

RowOrder::RowOrder(const ArrayHandle& features, const ArrayHandle& labels, const Batching& batching)
    : batching_(batching), rows_(features.shape()[0]), page_rows_(features.page_shape()[0]) {
  if (labels.shape()[0] != rows_) {
    throw UsageError(concat("a Dataset needs a label for each row, but ", quote(features.label()),
                            " has ", rows_, " rows and ", quote(labels.label()), " has ",
                            labels.shape()[0]));
  }
  if (batching.batch_rows == 0) throw UsageError("a Dataset's batch_rows must be at least 1");
}

std::vector<std::int64_t> RowOrder::batch(std::uint64_t epoch, std::size_t number) const {
  if (number >= batches())
    throw UsageError(concat("there is no batch ", number, " in an epoch of ", batches()));
  const std::uint64_t key = mix(mix(batching_.seed + 1) + epoch);
  const std::uint64_t whole_pages = rows_ / page_rows_;
  const bool windowed = batching_.window_pages != 0 && batching_.window_pages <= whole_pages;
  const std::uint64_t window = windowed ? batching_.window_pages * page_rows_ : rows_;
  std::vector<std::int64_t> rows;
  for (std::uint64_t place = number * batching_.batch_rows;
       place < rows_ && rows.size() < batching_.batch_rows; ++place) {
    const std::uint64_t start = place / window * window;
    std::uint64_t row =
        start + permute(place - start, std::min(window, rows_ - start), mix(key + start + 1));
    if (windowed && row / page_rows_ < whole_pages)
      row = permute(row / page_rows_, whole_pages, key) * page_rows_ + row % page_rows_;
    rows.push_back(static_cast<std::int64_t>(batching_.shuffle ? row : place));
  }
  return rows;
}

}  // namespace larder::detail
