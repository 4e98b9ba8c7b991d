#pragma once

#include <utility>

#include <larder/paged/paged_view.hpp>

namespace larder {

/// Part of a paged View, which `subview` makes. It shares the array, and is indexed from zero. It
/// works in `parallel_for` and its kin, `deep_copy` and the reductions along an axis.
///
/// `has_unit_stride` says that it keeps the array's fastest axis. One with that converts to one
/// without, and a `PagedView` to either.
template <class DataType, class Layout = Kokkos::LayoutRight, class Space = DeviceSpace,
          bool has_unit_stride = false>
class PagedSubview : public detail::ViewTypes<DataType, Layout, Space> {
  using Types = detail::ViewTypes<DataType, Layout, Space>;
  static constexpr std::size_t axes = Types::rank();

 public:
  using typename Types::non_const_value_type;
  using typename Types::value_type;
  using const_type = PagedSubview<typename Types::const_data_type, Layout, Space, has_unit_stride>;
  using non_const_type =
      PagedSubview<typename Types::non_const_data_type, Layout, Space, has_unit_stride>;
  using box_type = Box<axes == 0 ? 1 : axes>;

  static_assert(Types::rank_dynamic() == axes, "a subview's extents are given at run time");

  PagedSubview() = default;
  KOKKOS_FORCEINLINE_FUNCTION PagedSubview(const PagedSubview& other)
      : handle_(other.handle_), selection_(other.selection_), window_(other.window_) {
    KOKKOS_IF_ON_HOST((take_window(other.handle_);))
  }
  PagedSubview& operator=(const PagedSubview&) = default;
  ~PagedSubview() = default;

  template <class Other, bool other_has_unit_stride>
    requires(detail::can_stand_for<DataType, Other> && (other_has_unit_stride || !has_unit_stride))
  KOKKOS_FUNCTION PagedSubview(  // NOLINT(google-explicit-constructor)
      const PagedSubview<Other, Layout, Space, other_has_unit_stride>& other)
      : handle_(other.handle_),
        selection_(other.selection_),
        window_(Window::like(other.window_)) {}

  template <class Other>
    requires detail::can_stand_for<DataType, Other>
  KOKKOS_FUNCTION PagedSubview(const PagedView<Other, Layout, Space>& all)  // NOLINT
      : handle_(all.handle_), selection_(all.selection()), window_(Window::like(all.window_)) {}

  /// An element, in the body of a loop that declares this subview, or that took it of a View that
  /// it declares.
  template <class... Indices, bool checked = detail::checks_footprints>
    requires(sizeof...(Indices) == axes && (std::is_convertible_v<Indices, std::ptrdiff_t> && ...))
  KOKKOS_FORCEINLINE_FUNCTION value_type& operator()(Indices... indices) const {
    if constexpr (checked) {
      const std::int64_t own[] = {static_cast<std::int64_t>(indices)..., 0};
      return checked_at(own, window_.watch != nullptr ? &window_.at(indices...) : nullptr);
    } else {
      return window_.at(indices...);
    }
  }
  template <class Position, bool checked = detail::checks_footprints>
    requires(axes == 1)
  KOKKOS_FORCEINLINE_FUNCTION value_type& operator[](Position index) const {
    return (*this)(index);
  }

  KOKKOS_FUNCTION std::size_t extent(std::size_t axis) const {
    return axis + 1 <= axes ? selection_.extent(axis) : 1;
  }
  KOKKOS_FUNCTION int extent_int(std::size_t axis) const { return static_cast<int>(extent(axis)); }
  KOKKOS_FUNCTION std::size_t size() const { return box().size(); }
  KOKKOS_FUNCTION box_type box() const {
    box_type all;
    for (std::size_t axis = 0; axis < (axes == 0 ? 1 : axes); ++axis) all.end[axis] = extent(axis);
    return all;
  }

  std::string label() const { return handle_.label(); }
  KOKKOS_FUNCTION bool is_allocated() const { return handle_.state() != nullptr; }
  int use_count() const { return handle_.use_count(); }

  /// These do what a `PagedView`'s do, in the subview's own indices.
  void read(Range range, non_const_value_type* out) const { handle_.read(selection_, range, out); }
  template <std::size_t box_rank = axes <= 1 ? 0 : axes>
    requires(box_rank == axes && axes > 0)
  void read(const Box<box_rank>& part, non_const_value_type* out) const {
    handle_.read(handle_.narrowed(selection_, detail::section_of(part)), {0, part.size()}, out);
  }
  void write(Range range, const value_type* in) const {
    handle_.write(selection_, range, in, std::is_const_v<value_type>);
  }
  template <std::size_t box_rank = axes <= 1 ? 0 : axes>
    requires(box_rank == axes && axes > 0)
  void write(const Box<box_rank>& part, const value_type* in) const {
    handle_.write(handle_.narrowed(selection_, detail::section_of(part)), {0, part.size()}, in,
                  std::is_const_v<value_type>);
  }
  void save_file(const std::filesystem::path& path) const { handle_.save_file(path, &selection_); }

  /// These are for the whole array.
  void check() const { handle_.check_values(&selection_); }
  void sync() const { handle_.sync(); }
  PagingStats stats() const { return handle_.stats(); }
  DecodingStats decoding() const { return handle_.decoding(); }

  KOKKOS_FUNCTION const detail::ArrayHandle& handle() const { return handle_; }
  KOKKOS_FUNCTION const detail::Selection& selection() const { return selection_; }

 private:
  friend struct detail::ViewAccess;
  template <class, class, class, bool>
  friend class PagedSubview;
  static constexpr std::size_t fastest = !has_unit_stride          ? axes
                                         : detail::is_left<Layout> ? 0
                                                                   : axes - 1;
  using Window = detail::TypedWindow<non_const_value_type, axes, fastest>;

  __attribute__((always_inline)) void take_window(const detail::ArrayHandle& source) {
    if (handle_.is_bound_copy_of(source))
      window_ = Window::of(handle_.bind(&window_.iteration, &selection_));
  }

  // Only a halo may leave a subview, and only where that is leaving the array.
  KOKKOS_FUNCTION value_type& checked_at(const std::int64_t* own,
                                         non_const_value_type* element) const {
    std::int64_t index[most_axes] = {};
    bool is_inside = true;
    for (std::size_t axis = 0; axis < selection_.array_rank; ++axis)
      index[axis] = static_cast<std::int64_t>(selection_.begin[axis]);
    for (std::size_t place = 0; place != axes; ++place) {
      const auto length = static_cast<std::int64_t>(extent(place));
      index[selection_.axes[place]] += own[place];
      is_inside = is_inside && ((own[place] >= 0 && own[place] < length) || element == nullptr ||
                                window_.watch->shape[selection_.axes[place]] == length);
    }
    if (element != nullptr) return window_.checked(index, *element, is_inside);
    return *static_cast<value_type*>(handle_.outside_a_loop(index, selection_.array_rank));
  }

  detail::ArrayHandle handle_;
  detail::Selection selection_;
  Window window_;
};

namespace detail {

template <class DataType, class Layout, class Space, bool has_unit_stride>
inline constexpr bool is_subview<PagedSubview<DataType, Layout, Space, has_unit_stride>> = true;

template <class View>
inline constexpr bool keeps_fastest_axis = true;
template <class DataType, class Layout, class Space>
inline constexpr bool keeps_fastest_axis<PagedSubview<DataType, Layout, Space, false>> = false;

template <class Cut>
concept is_index = std::is_integral_v<Cut> || std::is_enum_v<Cut>;

template <class Cut>
concept is_cut = is_index<Cut> || std::is_same_v<Cut, Kokkos::ALL_t> ||
                 requires(Cut cut) { cut.first < cut.second; };

template <class Cut>
KOKKOS_FORCEINLINE_FUNCTION Kokkos::pair<std::int64_t, std::int64_t> run_of(
    [[maybe_unused]] const Cut& cut, [[maybe_unused]] std::size_t extent) {
  if constexpr (is_index<Cut>) {
    const auto index = static_cast<std::uint64_t>(cut);
    return {static_cast<std::int64_t>(index), static_cast<std::int64_t>(index + 1)};
  } else if constexpr (std::is_same_v<Cut, Kokkos::ALL_t>) {
    return {0, static_cast<std::int64_t>(extent)};
  } else {
    return {static_cast<std::int64_t>(cut.first), static_cast<std::int64_t>(cut.second)};
  }
}

template <class Part, class View, std::size_t... axis, class... Cuts>
KOKKOS_FORCEINLINE_FUNCTION Part ViewAccess::part_of(const View& view,
                                                     std::index_sequence<axis...> /*axes*/,
                                                     const Cuts&... cuts) {
  constexpr bool is_kept[] = {!is_index<Cuts>...};
  const Kokkos::pair<std::int64_t, std::int64_t> runs[] = {run_of(cuts, view.extent(axis))...};
  const Selection outer = view.selection();
  Part part;
  part.handle_ = view.handle_;
  part.selection_ = outer;
  part.selection_.rank = 0;
  std::ptrdiff_t offset = 0;
  for (std::size_t own = 0; own < sizeof...(Cuts); ++own) {
    const auto [first, end] = runs[own];
    KOKKOS_IF_ON_HOST(
        (view.handle_.require_within(own, first, end, view.extent(own), is_kept[own]);))
    const std::uint8_t of_array = outer.axes[own];
    part.selection_.begin[of_array] += static_cast<std::uint64_t>(first);
    part.selection_.end[of_array] = outer.begin[of_array] + static_cast<std::uint64_t>(end);
    part.selection_.axes[own] = 0;
    offset += first * view.window_.strides[own];
    if (!is_kept[own]) continue;
    part.window_.strides[part.selection_.rank] = view.window_.strides[own];
    part.selection_.axes[part.selection_.rank++] = of_array;
  }
  part.window_.origin = view.window_.origin + offset;
  part.window_.watch = view.window_.watch;
  part.window_.iteration = view.window_.iteration;
  return part;
}

}  // namespace detail

/// `Kokkos::subview` of a paged View or a subview: for each axis an index, a pair or `Kokkos::ALL`.
/// Outside a kernel it throws `UsageError` for one that is out of bounds. Inside one, the result
/// may be indexed wherever its View may.
/// The cuts are copies, since device code cannot refer to `Kokkos::ALL`.
template <class View, detail::is_cut... Cuts>
  requires(detail::is_paged_or_part<View> && sizeof...(Cuts) == View::rank() && View::rank() > 0)
KOKKOS_FORCEINLINE_FUNCTION auto subview(const View& view, Cuts... cuts) {
  using Layout = typename View::array_layout;
  constexpr bool is_kept[] = {!detail::is_index<Cuts>...};
  constexpr std::size_t rank = (std::size_t{0} + ... + (detail::is_index<Cuts> ? 0 : 1));
  constexpr bool has_unit_stride = detail::keeps_fastest_axis<View> &&
                                   is_kept[detail::is_left<Layout> ? 0 : sizeof...(Cuts) - 1];
  using Part = PagedSubview<detail::WithStars<typename View::value_type, rank>, Layout,
                            typename View::memory_space, has_unit_stride>;
  return detail::ViewAccess::part_of<Part>(view, std::index_sequence_for<Cuts...>(), cuts...);
}

}  // namespace larder
