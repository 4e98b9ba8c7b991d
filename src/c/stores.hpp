#pragma once

#include <larder/paged/detail/array_handle.hpp>

#include "c/arrays.hpp"
#include "c/handles.hpp"

namespace larder::c {

struct HeldStore : Held {
  using Handle = larder_store;
  static constexpr const char* what = "store";

  explicit HeldStore(Store opened) : store(std::move(opened)) {}
  void finish() override { store.sync(); }

  Store store;
};

struct HeldPaged : Held {
  using Handle = larder_paged;
  static constexpr const char* what = "paged array";

  HeldPaged(const detail::ArrayHandle& opened, const detail::ViewKind& its_kind)
      : array(opened), kind(its_kind) {}
  void finish() override { array.sync(); }

  /// Throws `UsageError` unless the array stores elements of this type.
  void require_type(const Type& type) const;
  /// The same if its codec is one that is only read.
  void require_writable() const;
  /// `values` has the extents of the box, but for those of 1.
  void read(const Section& box, const Elements& values) const;
  void write(const Section& box, const Elements& values) const;

  detail::ArrayHandle array;
  detail::ViewKind kind;
};

}  // namespace larder::c
