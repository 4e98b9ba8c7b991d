#pragma once

#include <span>
#include <vector>

#include <larder/paged/detail/array_handle.hpp>

namespace larder::detail {

/// A list of rows, sorted so that each page is fetched once, as one array of words for a kernel.
struct RowPlan {
  /// In this order:
  /// - for each group, and one more, its first run. A group is runs on one band of pages;
  /// - for each run, its row. A run is all the entries that name one row;
  /// - for each run, and one more, its first entry;
  /// - for each entry, its place in the list. Those of a run ascend.
  std::vector<std::uint64_t> words;
  std::size_t groups = 0;
  std::size_t runs = 0;
};

/// `extents` are those of the View beside the table. Throws `UsageError` if they do not suit it, or
/// a row is out of range.
RowPlan plan_rows(const ArrayHandle& table, std::span<const std::int64_t> rows, const Axes& extents,
                  bool on_device);

/// Has the host start reading the pages of some rows.
void read_rows_ahead(const ArrayHandle& table, std::span<const std::int64_t> rows);

}  // namespace larder::detail
