#pragma once

#include <Kokkos_Core.hpp>
#include <array>
#include <filesystem>
#include <string>
#include <type_traits>

#include <larder/paged/detail/array_handle.hpp>
#include <larder/paged/detail/view_types.hpp>
#include <larder/spaces/spaces.hpp>

namespace larder {

namespace detail {

/// One extent for each axis, written with integers of any type, in braces.
template <std::size_t rank>
struct Shape {
  template <std::integral... Extents>
    requires(sizeof...(Extents) == rank)
  Shape(Extents... each)  // NOLINT(google-explicit-constructor)
      : extents{static_cast<std::size_t>(each)...} {}
  Shape(const std::array<std::size_t, rank>& all)  // NOLINT(google-explicit-constructor)
      : extents(all) {}

  std::array<std::size_t, rank> extents;
};

/// A string, or what `Kokkos::view_alloc` makes of one.
template <class T>
concept is_label = std::is_convertible_v<const T&, std::string_view> || T::has_label;

/// Lets other parts make a paged View.
struct ViewAccess {
  template <class View>
  static ViewKind kind() {
    return View::kind();
  }
  template <class View>
  static View wrap(const ArrayHandle& handle) {
    return View(handle);
  }

  /// With the extents that the type fixes, unless they are given too.
  template <class View, class... Extents>
  static std::vector<std::size_t> shape(Extents... given) {
    std::vector<std::size_t> all{static_cast<std::size_t>(given)...};
    while (all.size() < View::rank()) all.push_back(View::static_extent(all.size()));
    return all;
  }

  /// Lets `action` give the View another array.
  template <class View, class Action>
  static void change(View& view, const Action& action) {
    action(view.handle_);
    view = View(view.handle_);
  }

  template <class Part, class View, std::size_t... axis, class... Cuts>
  KOKKOS_FUNCTION static Part part_of(const View& view, std::index_sequence<axis...> axes,
                                      const Cuts&... cuts);
};

}  // namespace detail

/// The most pages of one View that a Pager pins at once. It does not keep the View alive.
template <class Space>
struct Pins {
  const detail::ArrayHandle* view;
  std::uint64_t count;
};

/// An array that need not fit in memory. Its pages live in a store or a file, and kernels reach
/// them through `larder::parallel_for`, a tile loop or a `Pager`, in a cache in `Space`. A row is
/// all the elements that share an index on the slowest axis: the first in LayoutRight, and the last
/// in LayoutLeft.
///
/// Copies share one array, and a kernel captures it by value. When the last copy goes, written
/// pages go to the store. Members that are not `KOKKOS_FUNCTION`s are for host threads, outside
/// kernels. Those that fence wait for the kernels that use this View, and throw a kernel's failure
/// as `PagingError`, once; the View then works again. The host must not use a View while another
/// thread runs a kernel on it.
template <class DataType, class Layout = Kokkos::LayoutRight, class Space = DeviceSpace>
class PagedView : public detail::ViewTypes<DataType, Layout, Space> {
  using Types = detail::ViewTypes<DataType, Layout, Space>;
  static constexpr std::size_t axes = Types::rank();
  static constexpr std::size_t run_time_axes = Types::rank_dynamic();
  static constexpr std::size_t slowest = detail::is_left<Layout> ? axes - 1 : 0;
  using Data = detail::WithStars<typename Types::value_type, axes>;

 public:
  using typename Types::non_const_value_type;
  using typename Types::value_type;
  using const_type = PagedView<typename Types::const_data_type, Layout, Space>;
  using non_const_type = PagedView<typename Types::non_const_data_type, Layout, Space>;
  /// What `Pager::hold` and `HostPager::hold` return for a range.
  using held_type = Kokkos::View<Data, Layout, Space, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  using host_held_type =
      Kokkos::View<Data, Layout, Kokkos::HostSpace, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  /// What they return for a box, and what a tile loop's body gets.
  using tile_type = detail::BoxViewOf<Data, Layout, Space>;
  using const_tile_type = detail::BoxViewOf<typename held_type::const_data_type, Layout, Space>;
  using host_tile_type = detail::BoxViewOf<Data, Layout, Kokkos::HostSpace>;
  using box_type = Box<axes>;

  static_assert(axes >= 1, "a PagedView has one to eight axes");
  static_assert(held_type::rank() == 1 || detail::is_left<Layout> ||
                    std::is_same_v<Layout, Kokkos::LayoutRight>,
                "a PagedView has LayoutRight or LayoutLeft");
  static_assert(std::is_trivially_copyable_v<value_type> ||
                    detail::is_complex<non_const_value_type>,
                "pages are copied as bytes, so the element type must be trivially copyable");
  static_assert(alignof(value_type) <= 256, "frames are aligned to 256 bytes");
  static_assert(spaces::is_pooled<Space>, "a PagedView's cache is in one of Larder's spaces");

  /// No array. Using it is an error.
  PagedView() = default;

  /// Zeros, on the shelf of the label. It stays in `Space` while there is room, pages to a
  /// temporary store when there is not, and goes from both with its last copy. With
  /// `WithoutInitializing` it is still zeros, but takes no memory before its first use. Throws
  /// `UsageError` if the size overflows.
  template <class Label, std::integral... Extents>
    requires((sizeof...(Extents) == axes || sizeof...(Extents) == run_time_axes) &&
             !std::is_const_v<value_type> && detail::is_label<Label>)
  explicit PagedView(const Label& label, Extents... extents)
      : PagedView(detail::ArrayHandle::create_anonymous(
            kind(), detail::label_in(label), detail::ViewAccess::shape<PagedView>(extents...),
            !detail::is_without_initializing<Label>)) {}

  KOKKOS_FORCEINLINE_FUNCTION PagedView(const PagedView& other)
      : handle_(other.handle_),
        extents_(other.extents_),
        page_(other.page_),
        window_(other.window_) {
    KOKKOS_IF_ON_HOST((take_window(other.handle_);))
  }
  PagedView& operator=(const PagedView&) = default;
  ~PagedView() = default;

  /// The same array with `const` elements, or with other extents fixed. Throws `UsageError` if they
  /// are not its own.
  template <class Other>
    requires(!std::is_same_v<Other, DataType> && detail::can_stand_for<DataType, Other>)
  KOKKOS_FORCEINLINE_FUNCTION PagedView(const PagedView<Other, Layout, Space>& other)  // NOLINT
      : handle_(other.handle_),
        extents_(other.extents_),
        page_(other.page_),
        window_(other.window_) {
    KOKKOS_IF_ON_HOST((take_window(other.handle_); require_fixed_extents();))
  }

  /// A new array, whose elements read as `fill` until they are written. Throws `UsageError` if the
  /// name exists in the store, the size overflows, or `paging` cannot work.
  static PagedView create(const Store& store, const std::string& name,
                          const detail::Shape<axes>& shape, const Paging& paging = {},
                          const non_const_value_type& fill = {}) {
    return PagedView(detail::ArrayHandle::create(kind(), store, name,
                                                 {shape.extents.begin(), shape.extents.end()},
                                                 paging, std::as_bytes(std::span(&fill, 1))));
  }

  /// The same with the run-time extents alone.
  static PagedView create(const Store& store, const std::string& name,
                          const detail::Shape<run_time_axes>& shape, const Paging& paging = {},
                          const non_const_value_type& fill = {})
    requires(run_time_axes != axes)
  {
    std::array<std::size_t, axes> all{};
    for (std::size_t axis = 0; axis < axes; ++axis)
      all[axis] = axis + 1 <= run_time_axes ? shape.extents[axis] : Types::static_extent(axis);
    return create(store, name, detail::Shape<axes>(all), paging, fill);
  }

  /// An array that is in the store, in any paging and layout. Throws `UsageError` if there is none,
  /// and `FormatError` if it has another type or rank.
  static PagedView open(const Store& store, const std::string& name, const Paging& paging = {}) {
    return PagedView(detail::ArrayHandle::open(kind(), store, name, paging));
  }

  /// A View of a file, read a page at a time and never changed. What a writable View writes goes
  /// to a temporary store. Throws `FormatError` or `StoreError`, naming the file.
  static PagedView open_file(const std::filesystem::path& path, const Paging& paging = {},
                             const FileOptions& options = {}) {
    return PagedView(detail::ArrayHandle::open_file(kind(), nullptr, path, path, options, paging));
  }

  /// The same, with what is written going to `store` under `name`.
  static PagedView open_file(const Store& store, const std::string& name,
                             const std::filesystem::path& path, const FileOptions& options = {},
                             const Paging& paging = {}) {
    return PagedView(detail::ArrayHandle::open_file(kind(), &store, name, path, options, paging));
  }

  /// A View of whatever `reader` reads, in the same way.
  static PagedView open_reader(std::shared_ptr<const ArrayReader> reader, const std::string& name,
                               const Paging& paging = {}) {
    return PagedView(
        detail::ArrayHandle::open_reader(kind(), nullptr, name, std::move(reader), paging));
  }
  static PagedView open_reader(const Store& store, const std::string& name,
                               std::shared_ptr<const ArrayReader> reader,
                               const Paging& paging = {}) {
    return PagedView(
        detail::ArrayHandle::open_reader(kind(), &store, name, std::move(reader), paging));
  }

  /// An element, by its indices in the whole array. It is for the body of a `larder::parallel_for`,
  /// `parallel_reduce` or `parallel_scan` that declares this View, within the declared footprint.
  template <class... Indices, bool checked = detail::checks_footprints>
    requires(sizeof...(Indices) == axes && (std::is_convertible_v<Indices, std::ptrdiff_t> && ...))
  KOKKOS_FORCEINLINE_FUNCTION value_type& operator()(Indices... indices) const {
    if constexpr (checked) {
      const std::int64_t index[] = {static_cast<std::int64_t>(indices)...};
      if (window_.watch != nullptr) return window_.checked(index, window_.at(indices...));
      return *static_cast<value_type*>(handle_.outside_a_loop(index, axes));
    } else {
      return window_.at(indices...);
    }
  }
  template <class Position, bool checked = detail::checks_footprints>
    requires(axes == 1)
  KOKKOS_FORCEINLINE_FUNCTION value_type& operator[](Position index) const {
    return (*this)(index);
  }

  KOKKOS_FUNCTION int extent_int(std::size_t axis) const { return static_cast<int>(extent(axis)); }
  KOKKOS_FUNCTION std::size_t extent(std::size_t axis) const {
    return axis + 1 <= run_time_axes ? extents_[axis] : Types::static_extent(axis);
  }
  KOKKOS_FUNCTION std::size_t size() const { return box().size(); }
  KOKKOS_FUNCTION box_type box() const { return {{}, extents_}; }

  /// Of every page that is not cut short by an edge.
  KOKKOS_FUNCTION std::size_t page_extent(std::size_t axis) const {
    return axis < axes ? page_[axis] : 1;
  }
  KOKKOS_FUNCTION std::size_t page_rows() const { return page_[slowest]; }
  KOKKOS_FUNCTION std::size_t page_count() const {
    std::size_t pages = 1;
    for (std::size_t axis = 0; axis < axes; ++axis) pages *= pages_along(axis);
    return pages;
  }

  /// Pages are numbered in the View's layout. The box is out of bounds if the page is.
  KOKKOS_FUNCTION box_type page_box(std::size_t page) const {
    box_type cell = box();
    if (page >= page_count()) {
      cell.begin[slowest] = cell.end[slowest]++;
      return cell;
    }
    for (std::size_t place = 0; place < axes; ++place) {
      const std::size_t axis = slowest == 0 ? axes - 1 - place : place;
      cell.begin[axis] = page % pages_along(axis) * page_[axis];
      cell.end[axis] = Kokkos::min(cell.begin[axis] + page_[axis], extents_[axis]);
      page /= pages_along(axis);
    }
    return cell;
  }

  /// The elements of some whole rows. A range must be such to be fetched and held.
  KOKKOS_FUNCTION Range row_range(std::size_t first, std::size_t end) const {
    std::size_t row = 1;
    for (std::size_t axis = 0; axis < axes; ++axis) row *= axis == slowest ? 1 : extents_[axis];
    const std::size_t rows = extents_[slowest];
    if (first > rows || end > rows) return {Kokkos::min(first, rows) * row, size() + row};
    return {first * row, end * row};
  }

  /// The elements of a page of whole rows. For a tile, or a page that is out of bounds, so is the
  /// range.
  KOKKOS_FUNCTION Range page_range(std::size_t page) const {
    bool is_rows =
        detail::high_product(page, page_rows()) == 0 && page * page_rows() < extents_[slowest];
    for (std::size_t axis = 0; axis < axes; ++axis)
      is_rows =
          is_rows && extents_[axis] != 0 && (axis == slowest || extents_[axis] <= page_[axis]);
    if (!is_rows) return {size(), size() + page_rows()};
    return row_range(page * page_rows(),
                     Kokkos::min<std::size_t>((page + 1) * page_rows(), extents_[slowest]));
  }

  KOKKOS_FUNCTION Pins<Space> pins(std::size_t count) const { return {&handle_, count}; }

  std::string label() const { return handle_.label(); }
  KOKKOS_FUNCTION bool is_allocated() const { return handle_.state() != nullptr; }
  /// The copies and subviews that keep its array alive.
  int use_count() const { return handle_.use_count(); }
  template <class Other>
  KOKKOS_FUNCTION bool operator==(const PagedView<Other, Layout, Space>& other) const {
    return handle_.state() == other.handle_.state();
  }
  /// The frames of its cache, which is the most that a Pager can pin.
  std::size_t capacity_pages() const { return handle_.frames(); }

  /// What the array says of itself. They come from its file or home, and go with it into files,
  /// snapshots and checkpoints. In a home a change is durable at once; a file is never changed.
  Attributes attributes() const { return handle_.attributes(); }
  void set_attribute(const std::string& name, const Attribute& value) const {
    handle_.set_attribute(name, value);
  }
  void erase_attribute(const std::string& name) const { handle_.set_attribute(name, std::nullopt); }
  /// An axis that has no name is called by its number and extent, as in `dim0_37`.
  std::vector<std::string> dimension_names() const { return handle_.dimension_names(); }
  void set_dimension_names(const std::vector<std::string>& names) const {
    handle_.set_dimension_names(names);
  }

  /// Copies any range to host memory, or a box, densely and in the View's layout. Fences.
  void read(Range range, non_const_value_type* out) const { handle_.read(range, out); }
  template <std::size_t box_rank = axes == 1 ? 0 : axes>
    requires(box_rank == axes)
  void read(const Box<box_rank>& part, non_const_value_type* out) const {
    handle_.read(detail::section_of(part), out);
  }

  /// Copies the other way. Fences. If the store fails, part of it may be written.
  void write(Range range, const value_type* in) const {
    handle_.write(range, in, std::is_const_v<value_type>);
  }
  template <std::size_t box_rank = axes == 1 ? 0 : axes>
    requires(box_rank == axes)
  void write(const Box<box_rank>& part, const value_type* in) const {
    handle_.write(detail::section_of(part), in, std::is_const_v<value_type>);
  }

  /// Fences, and throws what went wrong in a kernel or a chain.
  void check() const { handle_.check_values(); }

  /// `check`, then sends every written byte to the store and, if that has a home, makes it
  /// durable. If that fails, the bytes are kept and it can be called again.
  void sync() const { handle_.sync(); }

  /// Fences, and streams the array to `NAME.npy`, `NAME.zarr` or `GROUP.zarr/NAME`, which appears
  /// whole or not at all.
  void save_file(const std::filesystem::path& path) const { handle_.save_file(path); }

  /// `sync`, then a new array in the same store with the bytes of this moment. It copies no page
  /// until one of the two writes it, and shares this View's cache.
  PagedView snapshot(const std::string& name) const { return PagedView(handle_.snapshot(name)); }

  /// Gives the array pages of its own for those that it shares with a snapshot, or reads from a
  /// file. Fences.
  void materialize() const { handle_.materialize(); }

  /// These move pages between the store's tiers, in the background; see `Store`.
  void prefetch() const { prefetch(box()); }
  void prefetch(const box_type& part) const { handle_.prefetch(detail::section_of(part)); }
  void rescore(double score) const { rescore(box(), score); }
  void rescore(const box_type& part, double score) const {
    handle_.rescore(detail::section_of(part), score);
  }

  /// Fences, sends what is written in a box to the store and its home, and stamps it.
  void publish(const box_type& part, Generation made) const {
    handle_.publish(detail::section_of(part), made, std::is_const_v<value_type>);
  }
  /// Waits until all of a box has that generation or a later one; kernels launched and reads made
  /// after that see it. Throws `PagingError` after `LARDER_GENERATION_TIMEOUT`.
  void await(const box_type& part, Generation wanted) const {
    handle_.await(detail::section_of(part), wanted);
  }
  /// The lowest generation in a box, which is zero where nothing was stamped.
  std::uint64_t generation(const box_type& part) const {
    return handle_.generation(detail::section_of(part));
  }

  /// Fences, but throws no failure.
  PagingStats stats() const { return handle_.stats(); }
  DecodingStats decoding() const { return handle_.decoding(); }

  KOKKOS_FUNCTION const detail::ArrayHandle& handle() const { return handle_; }
  KOKKOS_FUNCTION detail::Selection selection() const {
    detail::Selection all;
    all.rank = all.array_rank = axes;
    for (std::uint8_t axis = 0; axis < axes; ++axis) {
      all.end[axis] = extents_[axis];
      all.axes[axis] = axis;
    }
    return all;
  }

 private:
  friend struct detail::ViewAccess;
  template <class, class, class>
  friend class PagedView;
  template <class, class, class, bool>
  friend class PagedSubview;
  using Window = detail::TypedWindow<non_const_value_type, axes, axes - 1 - slowest>;

  __attribute__((always_inline)) void take_window(const detail::ArrayHandle& source) {
    if (handle_.is_bound_copy_of(source)) window_ = Window::of(handle_.bind(&window_.iteration));
  }

  void require_fixed_extents() const {
    if (run_time_axes != axes && is_allocated())
      detail::require_shape(label(), kind(), handle_.shape());
  }

  static detail::ViewKind kind() {
    detail::ViewKind own{element_type_of<value_type>(),
                         axes,
                         Space::where,
                         std::is_const_v<value_type>,
                         detail::is_left<Layout>,
                         element_name<non_const_value_type>};
    for (std::size_t axis = 0; axis < axes; ++axis)
      own.fixed_extents[axis] = Types::static_extent(axis);
    return own;
  }

  explicit PagedView(const detail::ArrayHandle& handle) : handle_(handle) {
    for (std::size_t axis = 0; axis < axes; ++axis) {
      extents_[axis] = handle.shape()[axis];
      page_[axis] = handle.page_shape()[axis];
    }
  }

  KOKKOS_FUNCTION std::size_t pages_along(std::size_t axis) const {
    return extents_[axis] == 0 ? 0 : (extents_[axis] - 1) / page_[axis] + 1;
  }

  detail::ArrayHandle handle_;
  Index<axes> extents_;
  Index<axes> page_;
  Window window_;
};

namespace detail {

template <class T>
inline constexpr bool is_paged = false;
template <class... Parameters>
inline constexpr bool is_paged<PagedView<Parameters...>> = true;
template <class T>
inline constexpr bool is_subview = false;
template <class T>
concept is_paged_or_part = is_paged<T> || is_subview<T>;

}  // namespace detail
}  // namespace larder
