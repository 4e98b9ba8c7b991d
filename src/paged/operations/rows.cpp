#include <bit>
#include <numeric>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>
#include <larder/paged/detail/row_plan.hpp>

#include "core/text.hpp"
#include "paged/loops/planner.hpp"
#include "paged/registry.hpp"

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

// A table that fits is loaded once the rows that were read have cost about as much. All of it
// counts as written by a scatter, so that is only for one that nobody else can see.
bool should_be_resident(const RowList& list, Access access) {
  PagedArray& array = list.table.array();
  Residence& residence = array.residence();
  const Grid& grid = array.traffic().grid();
  if (array.share() != nullptr || (access != Access::read && array.array().home() != nullptr))
    return false;
  const Residence::Lock lock(residence);
  if (residence.window() != nullptr && contains(residence.window()->section, grid.whole()) &&
      residence.missing(grid.whole()).empty())
    return true;
  const std::size_t bytes = bytes_in(grid.shape(), grid.element());
  const Traffic& traffic = array.traffic();
  const std::size_t cost = std::max(traffic.stats().bytes_read, traffic.decoding().bytes_decoded) +
                           list.beside.extents.product() * grid.element();
  return cost >= bytes / 8 && bytes <= residence.room().capacity(residence.request(0));
}

bool lend_file(const RowList& list, const std::function<void(const Window&)>& launch) {
  constexpr std::size_t most_sampled = 16;
  Traffic& traffic = list.table.array().traffic();
  if (traffic.array().sole_source() == nullptr) return false;
  std::vector<Axes> sample(std::min(most_sampled, list.rows.size()),
                           Axes::all(list.beside.extents.size(), 0));
  for (std::size_t i = 0; i < sample.size(); ++i)
    sample[i][list.axis] =
        static_cast<std::size_t>(list.rows[i * list.rows.size() / sample.size()]);
  return traffic.lender().lend_all(traffic.grain(), sample, [&](const StridedSpan& all) {
    Kokkos::fence("larder::paged::gather");
    launch(window_over(all));
    Kokkos::fence("larder::paged::gather");
    traffic.count(list.beside.extents.product() * all.element, 0);
  });
}

}  // namespace

void check_rows(const RowList& list) {
  const std::string name = quote(list.table.label());
  Axes wanted = list.table.shape();
  if (list.axis >= wanted.size())
    throw UsageError(concat(name, " has ", wanted.size(), " axes, and no axis ", list.axis));
  const std::size_t rows = std::exchange(wanted[list.axis], list.rows.size());
  if (list.beside.extents != wanted) {
    throw UsageError(concat(list.rows.size(), " rows of ", name, " need a View of ",
                            format_extents(wanted), ", not ", format_extents(list.beside.extents)));
  }
  const auto stray = std::ranges::find_if(
      list.rows, [&](std::int64_t row) { return static_cast<std::uint64_t>(row) >= rows; });
  if (stray == list.rows.end()) return;
  throw UsageError(concat("the row index ", *stray, ", at place ", stray - list.rows.begin(),
                          " of the list, is out of range: ", name, " has ", rows, " rows"));
}

RowPlan plan_rows(const RowList& list) {
  Entries entries(list.rows.size());
  for (std::size_t i = 0; i < entries.size(); ++i) entries[i] = {list.rows[i], i};
  sort_by_row(entries, list.table.shape()[list.axis]);
  const auto begins_run = [&](std::size_t i) {
    return i == 0 || entries[i].first != entries[i - 1].first;
  };
  RowPlan plan;
  for (std::size_t i = 0; i < entries.size(); ++i) plan.runs += begins_run(i) ? 1 : 0;
  plan.words.resize(2 * plan.runs + 1 + entries.size());
  for (std::size_t i = 0, run = 0; i < entries.size(); ++i) {
    plan.words[2 * plan.runs + 1 + i] = static_cast<std::int64_t>(entries[i].second);
    if (!begins_run(i)) continue;
    plan.words[run] = static_cast<std::int64_t>(entries[i].first);
    plan.words[plan.runs + run++] = static_cast<std::int64_t>(i);
  }
  plan.words[2 * plan.runs] = std::ssize(entries);
  return plan;
}

bool with_whole_table(const RowList& list, Access access, const std::shared_ptr<const Queue>& queue,
                      const std::function<void(const Window&)>& launch) {
  PagedArray& array = list.table.array();
  try {
    const bool is_resident = should_be_resident(list, access);
    if (!is_resident && access == Access::read && !queue->is_device())
      return lend_file(list, launch);
    if (!is_resident) return false;
    const Declaration all{.view = &list.table, .access = access, .footprint = {.is_whole = true}};
    run_loop({"larder::rows", Section::whole({1}), {&all, 1}, queue},
             [&](const Part& part) { launch(part.windows[0]); });
  } catch (const NoRoom&) {
    return false;
  } catch (const PagingError& error) {
    registry().add_host_failure(array, error.what());
  }
  return true;
}

bool is_worth_caching(const ArrayHandle& table) {
  PagedArray& array = table.array();
  return !array.array().reads_parts_of_pages() &&
         array.traffic().grid().page_count() > table.frames();
}

void read_rows_ahead(const ArrayHandle& table, std::span<const std::int64_t> rows) {
  PagedArray& array = table.array();
  const Grid& grid = array.traffic().grid();
  const std::size_t band = array.array().reads_parts_of_pages() ? 1 : grid.page_shape()[0];
  if (grid.page_count() <= table.frames() &&
      array.traffic().stats().bytes_read >= grid.whole().size() * grid.element())
    return;
  std::vector<std::size_t> bands;
  for (const std::int64_t row : rows) bands.push_back(static_cast<std::size_t>(row) / band);
  std::ranges::sort(bands);
  bands.erase(std::unique(bands.begin(), bands.end()), bands.end());
  for (const std::size_t each : bands) {
    Section section = grid.whole();
    section.begin[0] = each * band;
    section.end[0] = std::min(section.end[0], section.begin[0] + band);
    array.traffic().read_ahead(section);
  }
}

}  // namespace larder::detail
