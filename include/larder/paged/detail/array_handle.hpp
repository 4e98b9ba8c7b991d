#pragma once

#include <Kokkos_Core.hpp>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include <larder/array/file.hpp>
#include <larder/core/where.hpp>
#include <larder/ledger/report.hpp>
#include <larder/paged/box.hpp>
#include <larder/paged/detail/cache/state.hpp>
#include <larder/paged/paging.hpp>
#include <larder/store/store.hpp>

namespace larder::detail {

class PagedArray;

/// What the type of a paged View says about it.
struct ViewKind {
  ElementType type;
  std::size_t rank = 1;
  Where where = Where::device;
  bool read_only = false;
  bool left = false;
};

template <std::size_t rank>
Section section_of(const Box<rank>& box) {
  Section section;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    section.begin.push_back(box.begin[axis]);
    section.end.push_back(box.end[axis]);
  }
  return section;
}

/// A counted reference to the host side of a paged View, and the address of its device side.
/// A copy on a device counts for nothing, as with a `Kokkos::View`.
class ArrayHandle {
 public:
  static ArrayHandle create(const ViewKind& kind, const Store& store, const std::string& name,
                            std::vector<std::size_t> shape, const Paging& paging,
                            std::span<const std::byte> fill);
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
  KOKKOS_FUNCTION ArrayHandle(const ArrayHandle& other)
      : array_(other.array_), state_(other.state_) {
    KOKKOS_IF_ON_HOST((retain();))
  }
  KOKKOS_FUNCTION ArrayHandle& operator=(ArrayHandle other) noexcept {
    Kokkos::kokkos_swap(array_, other.array_);
    Kokkos::kokkos_swap(state_, other.state_);
    return *this;
  }
  KOKKOS_FUNCTION ~ArrayHandle() { KOKKOS_IF_ON_HOST((release();)) }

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
  ArrayHandle snapshot(const std::string& name) const;
  void materialize() const;
  void prefetch(const Section& section) const;
  void rescore(const Section& section, double score) const;
  void publish(const Section& section, Generation generation, bool read_only) const;
  void await(const Section& section, Generation generation) const;
  std::uint64_t generation(const Section& section) const;
  void require_unshared(std::string_view action, std::string_view advice) const;
  void check() const;
  void sync() const;
  void save_file(const std::filesystem::path& path) const;
  PagingStats stats() const;

 private:
  explicit ArrayHandle(PagedArray* array);
  void retain() const noexcept;
  void release() const noexcept;

  PagedArray* array_ = nullptr;
  ViewState* state_ = nullptr;
};

}  // namespace larder::detail
