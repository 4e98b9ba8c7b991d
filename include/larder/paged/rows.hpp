#pragma once

#include <larder/core/error.hpp>
#include <larder/paged/detail/row_plan.hpp>
#include <larder/paged/pager.hpp>

namespace larder {

namespace detail {

/// An item is one line of a row or, on a device, one element. `words` is the list for a gather, and
/// a `RowPlan` for a scatter.
template <class T, bool scatters, bool by_elements>
struct RowKernel {
  T* table;
  T* beside;
  Nest nest;
  std::ptrdiff_t table_step;
  std::ptrdiff_t beside_step;
  const std::int64_t* words;
  std::size_t runs;
  std::size_t items_in_a_row;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(std::size_t item) const {
    const std::size_t run = items_in_a_row == 1 ? item : item / items_in_a_row;
    std::size_t line = item - run * items_in_a_row;
    T* inside = table + words[run] * table_step;
    T* outside = beside;
    if constexpr (by_elements) {
      const auto place = static_cast<std::ptrdiff_t>(line % nest.count[0]);
      line /= nest.count[0];
      inside += place * nest.one[0];
      outside += place * nest.other[0];
    }
    nest.seek(line, inside, outside);
    if constexpr (scatters) {
      for (std::int64_t entry = words[runs + run]; entry < words[runs + run + 1]; ++entry)
        move(inside, outside + (words + 2 * runs + 1)[entry] * beside_step);
    } else {
      move(inside, outside + static_cast<std::ptrdiff_t>(run) * beside_step);
    }
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION void move(T* inside, T* outside) const {
    const auto count = static_cast<std::ptrdiff_t>(by_elements ? 1 : nest.count[0]);
    if (nest.one[0] == 1 && nest.other[0] == 1) {
      for (std::ptrdiff_t i = 0; i < count; ++i) move_one(inside[i], outside[i]);
    } else {
      for (std::ptrdiff_t i = 0; i < count; ++i)
        move_one(inside[i * nest.one[0]], outside[i * nest.other[0]]);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static void move_one(T& inside, T& outside) {
    if constexpr (scatters) {
      inside += outside;
    } else {
      outside = inside;
    }
  }
};

/// The list itself if it is in that form already, and otherwise a copy in `spare`.
template <class Rows>
std::span<const std::int64_t> rows_on_host(const Rows& rows, std::vector<std::int64_t>& spare) {
  if constexpr (Kokkos::is_view_v<Rows>) {
    static_assert(Rows::rank() == 1 && std::is_integral_v<typename Rows::value_type>,
                  "rows are a View of integers of rank 1");
    const HostCopy copy = host_copy_of(rows, true);
    const auto* const first = static_cast<const typename Rows::value_type*>(copy.data);
    if constexpr (std::is_same_v<typename Rows::non_const_value_type, std::int64_t>) {
      if (!copy.owner && copy.strides[0] == 1) return {first, rows.extent(0)};
    }
    spare.resize(rows.extent(0));
    for (std::size_t i = 0; i < spare.size(); ++i)
      spare[i] = static_cast<std::int64_t>(first[i * copy.strides[0]]);
  } else if constexpr (std::is_convertible_v<const Rows&, std::span<const std::int64_t>>) {
    return rows;
  } else {
    spare.assign(rows.begin(), rows.end());
  }
  return spare;
}

template <class T>
void add_line(std::byte* to, std::ptrdiff_t to_step, const std::byte* from,
              std::ptrdiff_t from_step, std::size_t count) {
  const auto add = [&](auto to_gap, auto from_gap) {
    for (std::size_t i = 0; i < count; ++i, to += to_gap, from += from_gap)
      *reinterpret_cast<T*>(to) += *reinterpret_cast<const T*>(from);
  };
  constexpr std::integral_constant<std::ptrdiff_t, sizeof(T)> dense;
  to_step == dense&& from_step == dense ? add(dense, dense) : add(to_step, from_step);
}

template <bool scatters, class T, class Exec>
void launch_rows(const Exec& exec, const RowList& list, const Window& window) {
  const RowPlan plan = scatters ? plan_rows(list) : RowPlan();
  const std::span<const std::int64_t> words = scatters ? plan.words : list.rows;
  const std::int64_t* at_hand = words.data();
  Kokkos::View<std::int64_t*, DeviceSpace> on_device;
  if constexpr (is_device<Exec>) {
    on_device = decltype(on_device)(
        Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, "larder/rows"), words.size());
    Kokkos::deep_copy(exec, on_device,
                      Kokkos::View<const std::int64_t*, Kokkos::HostSpace>(at_hand, words.size()));
    at_hand = on_device.data();
    exec.fence("larder::paged::rows");
  }
  Axes strides;
  for (std::size_t axis = 0; axis < list.beside.extents.size(); ++axis)
    strides.push_back(static_cast<std::size_t>(window.strides[axis]));
  const Nest nest = Nest::of(list.beside.extents, strides, list.beside.strides, list.axis);
  const std::size_t runs = scatters ? plan.runs : words.size();
  const std::size_t each = is_device<Exec> ? nest.size() : nest.size() / nest.count[0];
  Kokkos::parallel_for(
      scatters ? "larder::paged::scatter_add" : "larder::paged::gather",
      Kokkos::RangePolicy<Exec, Kokkos::IndexType<std::size_t>>(exec, 0, runs * each),
      RowKernel<T, scatters, is_device<Exec>>{
          static_cast<T*>(window.data) + window.bias,
          static_cast<T*>(const_cast<void*>(list.beside.data)), nest, window.strides[list.axis],
          static_cast<std::ptrdiff_t>(list.beside.strides[list.axis]), at_hand, runs, each});
}

template <bool scatters, class Exec, class Table, class Rows, class View>
void move_rows(const Exec& exec, const Table& table, const Rows& rows, const View& view,
               std::size_t axis) {
  using T = typename Table::non_const_value_type;
  static_assert(
      std::is_same_v<T, typename View::non_const_value_type> && Table::rank() == View::rank(),
      "a table and the View beside it have one element type and rank");
  static_assert(Kokkos::SpaceAccessibility<Exec, typename View::memory_space>::accessible,
                "this execution space cannot reach the View beside the table");
  std::vector<std::int64_t> spare;
  RowList list{table.handle(), axis, rows_on_host(rows, spare), ordinary_of(view)};
  check_rows(list);
  const auto launch = [&](const Window& window) { launch_rows<scatters, T>(exec, list, window); };
  if (view.size() == 0 ||
      with_whole_table(list, scatters ? Access::update : Access::read, queue_of(exec), launch))
    return;
  const HostCopy copy = host_copy_of(view, scatters);
  list.beside = {copy.data, list.beside.extents, copy.strides};
  if constexpr (scatters) {
    move_stored_rows(list, add_line<T>);
  } else {
    move_stored_rows(list, nullptr);
    if (copy.copy_back) copy.copy_back();
  }
}

}  // namespace detail

/// `out(i, ...) = table(rows(i), ...)`, or the same along another axis. `rows` is a View of
/// integers in any space, or a container of them. It fences to read them, and throws `UsageError`,
/// with nothing changed, if one is out of range. Any other failure is thrown by the table's next
/// `check`.
///
/// Of a table that is not resident it reads the rows alone, many at once. A page that is compressed
/// or has a checksum is read whole, once.
template <class Exec, class Out, class Rows, class... Parameters>
void gather(const Exec& exec, const Out& out, const PagedView<Parameters...>& table,
            const Rows& rows, std::size_t axis = 0) {
  static_assert(!std::is_const_v<typename Out::value_type>, "gather cannot write to a const View");
  detail::move_rows<false>(exec, table, rows, out, axis);
}

/// `table(rows(i), ...) += values(i, ...)`, in the same way. A row that is named several times is
/// added to in the order of the list, so the result is that of a serial loop. On each page, the
/// rows from the first that is named to the last count as written.
template <class Exec, class Rows, class Values, class... Parameters>
void scatter_add(const Exec& exec, const PagedView<Parameters...>& table, const Rows& rows,
                 const Values& values, std::size_t axis = 0) {
  static_assert(!std::is_const_v<typename PagedView<Parameters...>::value_type>,
                "a const PagedView can only be read");
  detail::move_rows<true>(exec, table, rows, values, axis);
}

}  // namespace larder
