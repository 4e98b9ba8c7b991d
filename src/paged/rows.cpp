#include <bit>
#include <numeric>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>
#include <larder/paged/detail/row_plan.hpp>

#include "core/text.hpp"
#include "paged/paged_array.hpp"

namespace larder::detail {
namespace {

using Entries = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

// A radix sort, which keeps equal rows in the order of the list.
void sort_by_row(Entries& entries, std::size_t rows) {
  constexpr std::size_t widest_digit = 11;
  if (entries.size() < std::size_t{1} << widest_digit) return (void)std::ranges::sort(entries);
  const auto bits = static_cast<std::size_t>(std::bit_width(rows));
  const std::size_t digit = divide_up(bits, divide_up(bits, widest_digit));
  const std::size_t mask = (std::size_t{1} << digit) - 1;
  Entries sorted(entries.size());
  for (std::size_t shift = 0; shift < bits; shift += digit, entries.swap(sorted)) {
    std::vector<std::size_t> starts(mask + 1);
    for (const auto& entry : entries) ++starts[entry.first >> shift & mask];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
    for (const auto& entry : entries) sorted[starts[entry.first >> shift & mask]++] = entry;
  }
}

}  // namespace

RowPlan plan_rows(const ArrayHandle& table, std::span<const std::int64_t> rows, const Axes& extents,
                  bool on_device) {
  Axes wanted = table.shape();
  wanted[0] = rows.size();
  if (extents != wanted) {
    throw UsageError(concat(rows.size(), " rows of ", quote(table.label()), " need a View of ",
                            format_extents(wanted), ", not ", format_extents(extents)));
  }
  Entries entries;
  entries.reserve(rows.size());
  for (const std::int64_t row : rows) {
    if (static_cast<std::uint64_t>(row) >= table.shape()[0]) {
      throw UsageError(concat("the row index ", row, ", at place ", entries.size(),
                              " of the list, is out of range: ", quote(table.label()), " has ",
                              table.shape()[0], " rows"));
    }
    entries.emplace_back(row, entries.size());
  }
  sort_by_row(entries, table.shape()[0]);

  // On a device, many rows of one page are work for several teams.
  const std::size_t band = table.page_shape()[0];
  const std::size_t most_runs =
      on_device ? divide_up(16 * KiB, table.page_shape().product() / band) : unlimited;
  RowPlan plan;
  std::vector<std::uint64_t> distinct;
  std::vector<std::uint64_t> first_entries;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::uint64_t row = entries[i].first;
    if (i != 0 && row == distinct.back()) continue;
    if (i == 0 || row / band != distinct.back() / band ||
        distinct.size() - plan.words.back() == most_runs) {
      plan.words.push_back(distinct.size());
    }
    distinct.push_back(row);
    first_entries.push_back(i);
  }
  plan.groups = plan.words.size();
  plan.runs = distinct.size();
  plan.words.push_back(plan.runs);
  plan.words.insert(plan.words.end(), distinct.begin(), distinct.end());
  plan.words.insert(plan.words.end(), first_entries.begin(), first_entries.end());
  plan.words.push_back(entries.size());
  for (const auto& entry : entries) plan.words.push_back(entry.second);
  return plan;
}

void read_rows_ahead(const ArrayHandle& table, std::span<const std::int64_t> rows) {
  PagedArray& array = table.array();
  const Grid& grid = array.traffic().grid();
  if (grid.page_count() <= table.frames() &&
      array.traffic().stats().bytes_read >= grid.whole().size() * grid.element())
    return;
  std::vector<std::size_t> bands;
  for (const std::int64_t row : rows)
    bands.push_back(static_cast<std::size_t>(row) / grid.page_shape()[0]);
  std::ranges::sort(bands);
  bands.erase(std::unique(bands.begin(), bands.end()), bands.end());
  for (const std::size_t band : bands) {
    Section section = grid.whole();
    section.begin[0] = band * grid.page_shape()[0];
    section.end[0] = std::min(section.end[0], section.begin[0] + grid.page_shape()[0]);
    array.traffic().read_ahead(section);
  }
}

}  // namespace larder::detail
