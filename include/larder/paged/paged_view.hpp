#pragma once

#include <Kokkos_Core.hpp>
#include <array>
#include <filesystem>
#include <string>
#include <type_traits>

#include <larder/paged/detail/array_handle.hpp>
#include <larder/spaces/spaces.hpp>

namespace larder {

namespace detail {

template <class T>
inline constexpr bool is_complex<Kokkos::complex<T>> = true;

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

}  // namespace detail

/// The most pages of one View that a Pager pins at once. It does not keep the View alive.
template <class Space>
struct Pins {
  const detail::ArrayHandle* view;
  std::uint64_t count;
};

/// An array that need not fit in memory. Its pages live in a store or a file, and kernels reach
/// them through a `Pager`, in a cache in `Space`. A page holds whole rows.
///
/// Copies share one array, and a kernel captures it by value. When the last copy goes, written
/// pages go to the store. Members that are not `KOKKOS_FUNCTION`s are for host threads, outside
/// kernels. Those that fence throw a kernel's failure as `PagingError`, once; the View then works
/// again. The host must not use a View while another thread runs a kernel on it.
template <class DataType, class Layout = Kokkos::LayoutRight, class Space = DeviceSpace>
class PagedView {
 public:
  /// What `Pager::hold` and `HostPager::hold` return.
  using held_type = Kokkos::View<DataType, Layout, Space, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  using host_held_type =
      Kokkos::View<DataType, Layout, Kokkos::HostSpace, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  using value_type = typename held_type::value_type;
  using non_const_value_type = typename held_type::non_const_value_type;
  using array_layout = Layout;
  using memory_space = Space;

  static constexpr auto rank = held_type::rank;

  static_assert((rank == 1 || rank == 2) && held_type::rank_dynamic == rank,
                "a PagedView has one or two run-time extents");
  static_assert(rank == 1 || std::is_same_v<Layout, Kokkos::LayoutRight>,
                "a PagedView of rank 2 holds whole rows, so it needs LayoutRight");
  static_assert(std::is_trivially_copyable_v<value_type> ||
                    detail::is_complex<non_const_value_type>,
                "pages are copied as bytes, so the element type must be trivially copyable");
  static_assert(alignof(value_type) <= 256, "frames are aligned to 256 bytes");
  static_assert(spaces::is_pooled<Space>, "a PagedView's cache is in one of Larder's spaces");

  /// No array. Using it is an error.
  PagedView() = default;

  /// A View of `const` elements over a writable one.
  template <class Writable>
    requires(!std::is_same_v<Writable, DataType> &&
             std::is_same_v<Writable, typename held_type::non_const_data_type>)
  KOKKOS_FUNCTION PagedView(const PagedView<Writable, Layout, Space>& other)  // NOLINT
      : handle_(other.handle()),
        rows_(other.extent(0)),
        columns_(other.extent(1)),
        page_rows_(other.page_rows()) {}

  /// A new array, whose elements read as `fill` until they are written. Throws `UsageError` if the
  /// name exists in the store, the size overflows, or `paging` cannot work.
  static PagedView create(const Store& store, const std::string& name,
                          const detail::Shape<rank>& shape, const Paging& paging = {},
                          const non_const_value_type& fill = {}) {
    return PagedView(detail::ArrayHandle::create(kind(), store, name,
                                                 {shape.extents.begin(), shape.extents.end()},
                                                 paging, std::as_bytes(std::span(&fill, 1))));
  }

  /// A View of a `.npy` file, read a page at a time and never changed. What a writable View writes
  /// goes to a temporary store. Throws `FormatError` or `StoreError`, naming the file.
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

  KOKKOS_FUNCTION std::size_t extent(std::size_t axis) const {
    return axis == 0 ? rows_ : axis == 1 ? columns_ : 1;
  }
  KOKKOS_FUNCTION std::size_t size() const { return rows_ * columns_; }

  /// The rows, or at rank 1 the elements, of every page but perhaps the last.
  KOKKOS_FUNCTION std::size_t page_rows() const { return page_rows_; }
  KOKKOS_FUNCTION std::size_t page_count() const {
    return size() == 0 ? 0 : (rows_ + page_rows_ - 1) / page_rows_;
  }

  /// The elements of some whole rows. Only whole rows can be fetched and held.
  KOKKOS_FUNCTION Range row_range(std::size_t first, std::size_t end) const {
    if (first > rows_ || end > rows_)
      return {Kokkos::min(first, rows_) * columns_, size() + columns_};
    return {first * columns_, end * columns_};
  }

  /// The elements of one page. It is out of bounds if the page is.
  KOKKOS_FUNCTION Range page_range(std::size_t page) const {
    if (page >= page_count()) return {size(), size() + page_rows_ * columns_};
    return row_range(page * page_rows_, Kokkos::min((page + 1) * page_rows_, rows_));
  }

  KOKKOS_FUNCTION Pins<Space> pins(std::size_t count) const { return {&handle_, count}; }

  std::string label() const { return handle_.label(); }
  /// The frames of its cache, which is the most that a Pager can pin.
  std::size_t capacity_pages() const { return handle_.frames(); }

  /// Copies any range to host memory. Fences.
  void read(Range range, non_const_value_type* out) const { handle_.read(range, out); }

  /// Copies host memory to any range. Fences. If the store fails, part of it may be written.
  void write(Range range, const value_type* in) const {
    handle_.write(range, in, std::is_const_v<value_type>);
  }

  /// Fences, and throws what went wrong in a kernel.
  void check() const { handle_.check(); }

  /// `check`, then sends every written byte to the store. If that fails, the bytes are kept and
  /// it can be called again.
  void sync() const { handle_.sync(); }

  /// Fences, and streams the array to a `.npy` file, which appears whole or not at all.
  void save_file(const std::filesystem::path& path) const { handle_.save_file(path); }

  /// Fences, but throws no failure.
  PagingStats stats() const { return handle_.stats(); }

  KOKKOS_FUNCTION const detail::ArrayHandle& handle() const { return handle_; }

 private:
  static detail::ViewKind kind() {
    return {element_type_of<value_type>(), rank, Space::where, std::is_const_v<value_type>};
  }

  explicit PagedView(const detail::ArrayHandle& handle)
      : handle_(handle),
        rows_(handle.shape().front()),
        columns_(handle.shape().size() == 2 ? handle.shape().back() : 1),
        page_rows_(handle.geometry().page_elements / handle.geometry().row_elements) {}

  detail::ArrayHandle handle_;
  std::size_t rows_ = 0;
  std::size_t columns_ = 1;
  std::size_t page_rows_ = 1;
};

namespace detail {

/// The held View over `bytes` of a page at `address`.
template <class Held, class View>
KOKKOS_FUNCTION Held held_view(const View& view, std::byte* address, std::size_t bytes) {
  auto* const data = reinterpret_cast<typename Held::pointer_type>(address);
  const std::size_t elements = bytes / sizeof(typename Held::value_type);
  if constexpr (Held::rank == 1) {
    return Held(data, elements);
  } else {
    return elements == 0 ? Held(data, 0, 0) : Held(data, elements / view.extent(1), view.extent(1));
  }
}

}  // namespace detail
}  // namespace larder
