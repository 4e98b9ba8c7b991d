#pragma once

#include <Kokkos_Core.hpp>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <larder/array/file.hpp>
#include <larder/core/where.hpp>
#include <larder/ledger/report.hpp>
#include <larder/paged/box.hpp>
#include <larder/paged/detail/cache/state.hpp>
#include <larder/paged/detail/loops/window.hpp>
#include <larder/paged/detail/selection.hpp>
#include <larder/paged/paging.hpp>
#include <larder/store/store.hpp>

namespace larder::detail {

/// What the type of a paged View says about it.
struct ViewKind {
  ElementType type;
  std::size_t rank = 1;
  Where where = Where::device;
  bool read_only = false;
  bool left = false;
  std::string_view element_name{};
  std::array<std::size_t, most_axes> fixed_extents{};  ///< Zero where one is given at run time.
};

/// Throws `UsageError` if the size overflows, or an extent is not the one that the type fixes.
void require_shape(const std::string& name, const ViewKind& kind, const Axes& shape);

template <std::size_t rank>
Section section_of(const Box<rank>& box) {
  Section section;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    section.begin.push_back(box.begin[axis]);
    section.end.push_back(box.end[axis]);
  }
  return section;
}

template <std::size_t rank>
Box<rank> box_of(const Section& section) {
  Box<rank> box;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    box.begin[axis] = section.begin[axis];
    box.end[axis] = section.end[axis];
  }
  return box;
}

/// A counted reference to the host side of a paged View, and the address of its device side.
/// A copy on a device, or in a loop's kernel, counts for nothing, as with a `Kokkos::View`.
class ArrayHandle {
 public:
  static ArrayHandle create(const ViewKind& kind, const Store& store, const std::string& name,
                            std::vector<std::size_t> shape, const Paging& paging,
                            std::span<const std::byte> fill);
  /// Zeros, in a store that no one else can name them in.
  static ArrayHandle create_anonymous(const ViewKind& kind, std::string_view label,
                                      std::vector<std::size_t> shape, bool takes_memory_now = true);
  /// Without a `store`, a writable View gets a temporary one.
  static ArrayHandle open_file(const ViewKind& kind, const Store* store, const std::string& name,
                               const std::filesystem::path& path, const FileOptions& options,
                               const Paging& paging);

  static ArrayHandle open_reader(const ViewKind& kind, const Store* store, const std::string& name,
                                 std::shared_ptr<const ArrayReader> reader, const Paging& paging);
  /// `as_asked` gives the pages that `create` would, whatever the stored ones are.
  enum class Pages : std::uint8_t { as_suits_the_store, as_asked };
  static ArrayHandle open(const ViewKind& kind, const Store& store, const std::string& name,
                          const Paging& paging, Pages wanted = Pages::as_suits_the_store);

  ArrayHandle() = default;
  explicit ArrayHandle(PagedArray* array);
  KOKKOS_FORCEINLINE_FUNCTION ArrayHandle(const ArrayHandle& other)
      : array_(other.array_), state_(other.state_) {
    KOKKOS_IF_ON_HOST((if (other.role_ != Role::borrowed) role_ = retain(array_);))
  }
  KOKKOS_FUNCTION ArrayHandle& operator=(ArrayHandle other) noexcept {
    Kokkos::kokkos_swap(array_, other.array_);
    Kokkos::kokkos_swap(state_, other.state_);
    Kokkos::kokkos_swap(role_, other.role_);
    return *this;
  }
  KOKKOS_FORCEINLINE_FUNCTION ~ArrayHandle() {
    KOKKOS_IF_ON_HOST((if (role_ != Role::borrowed) release(array_, role_);))
  }

  /// Whether this copy was made by a loop, of one that was not.
  bool is_bound_copy_of(const ArrayHandle& other) const {
    return role_ == Role::borrowed && other.role_ != Role::borrowed;
  }
  /// For such a copy, which keeps its iteration at that address. A subview's window is in its own
  /// axes.
  Window bind(const void* iteration, Selection* selection = nullptr) const noexcept;
  /// Throws `UsageError`. In a kernel it sticks that to the View instead, and returns an element
  /// that nobody reads.
  KOKKOS_FUNCTION void* outside_a_loop([[maybe_unused]] const std::int64_t* index,
                                       [[maybe_unused]] std::size_t rank) const {
    void* decoy = nullptr;
    KOKKOS_IF_ON_HOST((decoy = refuse_index({index, rank});))
    KOKKOS_IF_ON_DEVICE((Kokkos::abort("a PagedView was indexed outside a loop that declares it");))
    return decoy;
  }

  /// Throws `UsageError` for an argument of `subview` that is out of bounds, outside a kernel.
  void require_within(std::size_t axis, std::int64_t first, std::int64_t end, std::size_t extent,
                      bool is_run) const {
    if (role_ == Role::owner &&
        (first < 0 || first > end || static_cast<std::size_t>(end) > extent))
      refuse_cut(axis, first, end, extent, is_run);
  }
  /// A box of a selection, in its own indices. Throws likewise.
  Selection narrowed(Selection selection, const Section& own) const;
  int use_count() const;

  bool is_of(const PagedArray* array) const { return array_ == array; }
  KOKKOS_FUNCTION ViewState* state() const { return state_; }
  /// Throws `UsageError` if there is none, or Kokkos has been finalized.
  PagedArray& array() const;

  const Axes& shape() const;
  const Axes& page_shape() const;
  std::string label() const;
  std::size_t frames() const;
  void read(Range range, void* out) const;
  void write(Range range, const void* in, bool read_only) const;
  /// Strides count elements. With none, the elements are dense, in the View's layout.
  void read(const Section& section, void* out, const Axes& strides = {}) const;
  void write(const Section& section, const void* in, bool read_only,
             const Axes& strides = {}) const;
  void read(const Selection& selection, Range range, void* out) const;
  void write(const Selection& selection, Range range, const void* in, bool read_only) const;
  ArrayHandle snapshot(const std::string& name) const;
  void materialize() const;
  void prefetch(const Section& section) const;
  void rescore(const Section& section, double score) const;
  void publish(const Section& section, Generation generation, bool read_only) const;
  void await(const Section& section, Generation generation) const;
  std::uint64_t generation(const Section& section) const;
  void require_unshared(std::string_view action, std::string_view advice) const;
  void check() const;
  /// It also throws if a chain has left the array, or the selection, half-advanced.
  void check_values(const Selection* selection = nullptr) const;
  void sync() const;
  void save_file(const std::filesystem::path& path, const Selection* selection = nullptr) const;
  Attributes attributes() const;
  /// Without a value, it goes.
  void set_attribute(const std::string& name, const std::optional<Attribute>& value) const;
  std::vector<std::string> dimension_names() const;
  void set_dimension_names(const std::vector<std::string>& names) const;
  PagingStats stats() const;
  DecodingStats decoding() const;

 private:
  enum class Role : std::uint8_t { borrowed, owner, owner_in_kernel };

  void* refuse_index(std::span<const std::int64_t> index) const;
  [[noreturn]] void refuse_cut(std::size_t axis, std::int64_t first, std::int64_t end,
                               std::size_t extent, bool is_run) const;
  static Role retain(PagedArray* array) noexcept;
  static void release(PagedArray* array, Role role) noexcept;

  PagedArray* array_ = nullptr;
  ViewState* state_ = nullptr;
  Role role_ = Role::borrowed;
};

}  // namespace larder::detail
