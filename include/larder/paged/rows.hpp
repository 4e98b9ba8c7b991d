#pragma once

#include <climits>

#include <larder/core/error.hpp>
#include <larder/paged/detail/host_copy.hpp>
#include <larder/paged/detail/row_plan.hpp>
#include <larder/paged/pager.hpp>

namespace larder {

namespace detail {

/// A team takes one group of rows, on one page of their band.
template <class Exec, class Table, class View, bool scatters>
struct RowKernel {
  static constexpr std::size_t rank = Table::rank();

  Table table;
  View view;
  const std::uint64_t* first_runs;
  const std::uint64_t* rows;
  const std::uint64_t* first_entries;
  const std::uint64_t* places;
  std::uint64_t across;  ///< The pages of a band.

  KOKKOS_FUNCTION void operator()(
      const typename Kokkos::TeamPolicy<Exec>::member_type& team) const {
    const std::uint64_t group = static_cast<std::uint64_t>(team.league_rank()) / across;
    const std::uint64_t first = first_runs[group];
    const std::uint64_t runs = first_runs[group + 1] - first;
    Box<rank> box = table.box();
    box.begin[0] = rows[first];
    box.end[0] = rows[first + runs - 1] + 1;
    for (std::uint64_t axis = rank, rest = static_cast<std::uint64_t>(team.league_rank()) % across;
         axis-- > 1;) {
      const std::uint64_t along = (table.extent(axis) - 1) / table.page_extent(axis) + 1;
      box.begin[axis] = rest % along * table.page_extent(axis);
      box.end[axis] =
          Kokkos::min<std::uint64_t>(box.end[axis], box.begin[axis] + table.page_extent(axis));
      rest /= along;
    }
    Pager pager(team, table.pins(1));
    if (!pager.fetch(table, box, scatters ? update : read)) return;
    const auto held = pager.hold(table, box);
    // A team of one takes a whole line of the last axis at a time.
    const auto line =
        static_cast<Word>(rank > 1 && team.team_size() == 1 ? box.extent(rank - 1) : 1);
    const auto lines = static_cast<Word>(box.size() / box.extent(0) / line);
    Kokkos::parallel_for(
        Kokkos::TeamThreadRange(team, static_cast<Word>(runs) * lines), [&](Word item) {
          const std::uint64_t run = first + item / lines;
          auto* inside = held.data() + (rows[run] - box.begin[0]) * held.stride(0);
          auto* outside = view.data();
          for (Word axis = rank, rest = item % lines * line; axis-- > 1;
               rest /= static_cast<Word>(box.extent(axis))) {
            inside += rest % box.extent(axis) * held.stride(axis);
            outside += (box.begin[axis] + rest % box.extent(axis)) * view.stride(axis);
          }
          for (std::uint64_t entry = first_entries[run]; entry < first_entries[run + 1]; ++entry) {
            auto* const other = outside + places[entry] * view.stride(0);
            for (std::size_t i = 0; i < line; ++i) {
              if constexpr (scatters) {
                inside[i * held.stride(rank - 1)] += other[i * view.stride(rank - 1)];
              } else {
                other[i * view.stride(rank - 1)] = inside[i * held.stride(rank - 1)];
              }
            }
          }
        });
  }
};

template <class Rows>
std::vector<std::int64_t> rows_on_host(const Rows& rows) {
  if constexpr (Kokkos::is_view_v<Rows>) {
    static_assert(Rows::rank() == 1 && std::is_integral_v<typename Rows::value_type>,
                  "rows are a View of integers of rank 1");
    const HostCopy copy = host_copy_of(rows, true);
    std::vector<std::int64_t> all(rows.extent(0));
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i] = static_cast<std::int64_t>(
          static_cast<const typename Rows::value_type*>(copy.data)[i * copy.strides[0]]);
    }
    return all;
  } else {
    return {rows.begin(), rows.end()};
  }
}

template <bool scatters, class Exec, class Table, class Rows, class View>
void move_rows(const Exec& exec, const Table& table, const Rows& rows, const View& view) {
  static_assert(
      std::is_same_v<typename Table::non_const_value_type, typename View::non_const_value_type> &&
          Table::rank() == View::rank(),
      "a table and the View beside it have one element type and rank");
  static_assert(Kokkos::SpaceAccessibility<Exec, typename View::memory_space>::accessible,
                "this execution space cannot reach the View beside the table");
  constexpr bool on_device = !Kokkos::SpaceAccessibility<Exec, Kokkos::HostSpace>::accessible;
  const RowPlan plan = plan_rows(table.handle(), rows_on_host(rows), extents_of(view), on_device);
  if (view.size() == 0) return;
  const std::size_t across =
      table.page_count() / ((table.extent(0) - 1) / table.page_extent(0) + 1);
  if (plan.groups > INT_MAX / across)
    throw UsageError("the rows of '" + table.label() + "' lie on too many pages for one call");
  const Kokkos::View<std::uint64_t*, std::conditional_t<on_device, DeviceSpace, HostSpace>> words(
      Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, "larder/rows"), plan.words.size());
  Kokkos::deep_copy(
      exec, words,
      Kokkos::View<const std::uint64_t*, Kokkos::HostSpace>(plan.words.data(), plan.words.size()));
  exec.fence("larder::paged::rows");
  const std::uint64_t* const runs = words.data() + plan.groups + 1;
  Kokkos::parallel_for(
      scatters ? "larder::paged::scatter_add" : "larder::paged::gather",
      Kokkos::TeamPolicy<Exec>(exec, static_cast<int>(plan.groups * across), on_device ? 128 : 1),
      RowKernel<Exec, Table, View, scatters>{table, view, words.data(), runs, runs + plan.runs,
                                             runs + 2 * plan.runs + 1, across});
}

}  // namespace detail

/// `out(i, ...) = table(rows(i), ...)`, fetching each page once. `rows` is a View of integers in
/// any space, or a container of them. It fences to read them, and throws `UsageError`, with nothing
/// changed, if one is out of range. A failure of the kernel is thrown by the table's next `check`.
template <class Exec, class Out, class Rows, class... Parameters>
void gather(const Exec& exec, const Out& out, const PagedView<Parameters...>& table,
            const Rows& rows) {
  detail::move_rows<false>(exec, table, rows, out);
}

/// `table(rows(i), ...) += values(i, ...)`, in the same way. A row that is named several times is
/// added to in the order of the list, so the result is that of a serial loop. On each page, the
/// rows from the first that is named to the last count as written.
template <class Exec, class Rows, class Values, class... Parameters>
void scatter_add(const Exec& exec, const PagedView<Parameters...>& table, const Rows& rows,
                 const Values& values) {
  static_assert(!std::is_const_v<typename PagedView<Parameters...>::value_type>,
                "a const PagedView can only be read");
  detail::move_rows<true>(exec, table, rows, values);
}

}  // namespace larder
