#pragma once

#include <climits>

#include <larder/paged/rows.hpp>

namespace larder::detail {

/// A team copies what one page has of one row, to each place of the list that names it.
template <class Exec, class Table, class View>
struct CachedRowKernel {
  static constexpr std::size_t rank = Table::rank();

  Table table;
  View out;
  const std::int64_t* words;  ///< Of a `RowPlan`.
  std::size_t runs;

  KOKKOS_FUNCTION void operator()(
      const typename Kokkos::TeamPolicy<Exec>::member_type& team) const {
    // The rows of a page follow each other, so that it is loaded once however small the cache.
    const std::size_t run = static_cast<std::size_t>(team.league_rank()) % runs;
    const Box<rank> box = piece_of(words[run], static_cast<std::size_t>(team.league_rank()) / runs);
    Pager pager(team, table.pins(1));
    if (!pager.fetch(table, box, read)) return;
    const auto held = pager.hold(table, box);
    const auto line =
        static_cast<Word>(rank > 1 && team.team_size() == 1 ? box.extent(rank - 1) : 1);
    const auto lines = static_cast<Word>(box.size() / line);
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, lines), [&](Word item) {
      const auto* from = held.data();
      auto* to = out.data();
      for (Word axis = rank, rest = item * line; axis-- > 1;
           rest /= static_cast<Word>(box.extent(axis))) {
        from += rest % box.extent(axis) * held.stride(axis);
        to += (box.begin[axis] + rest % box.extent(axis)) * out.stride(axis);
      }
      for (std::int64_t entry = words[runs + run]; entry < words[runs + run + 1]; ++entry) {
        auto* const place = to + (words + 2 * runs + 1)[entry] * out.stride(0);
        for (std::size_t i = 0; i < line; ++i)
          place[i * out.stride(rank - 1)] = from[i * held.stride(rank - 1)];
      }
    });
  }

 private:
  KOKKOS_FUNCTION Box<rank> piece_of(std::uint64_t row, std::uint64_t piece) const {
    Box<rank> box = table.box();
    box.begin[0] = row;
    box.end[0] = row + 1;
    for (std::size_t axis = rank; axis-- > 1;) {
      const std::uint64_t page = table.page_extent(axis);
      const std::uint64_t along = (table.extent(axis) - 1) / page + 1;
      box.begin[axis] = piece % along * page;
      box.end[axis] = Kokkos::min<std::uint64_t>(box.end[axis], box.begin[axis] + page);
      piece /= along;
    }
    return box;
  }
};

/// `gather` along the first axis, for a caller that will come back to the same pages. Those that
/// can only be read whole stay in the table's cache.
template <class Exec, class View, class Table>
void gather_keeping_pages(const Exec& exec, const View& out, const Table& table,
                          const std::vector<std::int64_t>& rows) {
  if (out.size() == 0 || !is_worth_caching(table.handle())) return gather(exec, out, table, rows);
  const RowList list{table.handle(), 0, rows, ordinary_of(out)};
  check_rows(list);
  const RowPlan plan = plan_rows(list);
  const std::size_t pieces = table.page_count() / divide_up(table.extent(0), table.page_extent(0));
  if (plan.runs > INT_MAX / pieces) return gather(exec, out, table, rows);
  const Kokkos::View<std::int64_t*, std::conditional_t<is_device<Exec>, DeviceSpace, HostSpace>>
      words(Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, "larder/rows"),
            plan.words.size());
  Kokkos::deep_copy(
      exec, words,
      Kokkos::View<const std::int64_t*, Kokkos::HostSpace>(plan.words.data(), plan.words.size()));
  exec.fence("larder::paged::rows");
  Kokkos::parallel_for("larder::paged::gather",
                       Kokkos::TeamPolicy<Exec>(exec, static_cast<int>(plan.runs * pieces),
                                                is_device<Exec> ? 32 : 1),
                       CachedRowKernel<Exec, Table, View>{table, out, words.data(), plan.runs});
}

}  // namespace larder::detail
