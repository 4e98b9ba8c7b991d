#pragma once

#include <span>
#include <vector>

#include <larder/paged/detail/moving.hpp>

namespace larder::detail {

/// A list of indices along one axis of a table, and the View that has a row for each.
struct RowList {
  const ArrayHandle& table;
  std::size_t axis;
  std::span<const std::int64_t> rows;
  Ordinary beside;
};

/// Throws `UsageError` if the extents do not suit, or a row is out of range.
void check_rows(const RowList& list);

/// A list sorted by its rows, as one array of words for a kernel. A run is all the entries that
/// name one row. In this order it has: each run's row; each run's first entry, and one more; each
/// entry's place in the list, which ascend within a run.
struct RowPlan {
  std::vector<std::int64_t> words;
  std::size_t runs = 0;
};
RowPlan plan_rows(const RowList& list);

/// Calls `launch` with all of the table, if that is in its space or, for reading on the host, in a
/// file that the system has cached. Otherwise it returns false.
bool with_whole_table(const RowList& list, Access access, const std::shared_ptr<const Queue>& queue,
                      const std::function<void(const Window&)>& launch);

/// Adds `count` elements, whose steps are in bytes.
using AddLine = void (*)(std::byte* to, std::ptrdiff_t to_step, const std::byte* from,
                         std::ptrdiff_t from_step, std::size_t count);
/// Gathers, or with `add` scatters, straight from the store. The View beside is in the host's
/// memory. A failure sticks to the table.
void move_stored_rows(const RowList& list, AddLine add);

/// Whether a table outgrows its cache, and any row of it costs a whole page.
bool is_worth_caching(const ArrayHandle& table);

/// Has the host start reading some rows of the first axis.
void read_rows_ahead(const ArrayHandle& table, std::span<const std::int64_t> rows);

}  // namespace larder::detail
