#pragma once

#include <larder/larder.h>
#include <larder/paged/detail/host_copy.hpp>

#include "c/types.hpp"

// Checking a `larder_array`, and reaching its elements from the host. All throw `UsageError`.
namespace larder::c {

/// Refuses a bad rank and a negative extent.
Axes shape_of(std::string_view label, int rank, const std::int64_t* extents);
/// Refuses an overflow too.
larder_array dense_array(std::string_view label, int type, const Axes& shape, bool left, int place);

/// An array whose description makes sense.
class Elements {
 public:
  Elements(std::string_view label, const larder_array& array);

  const larder_array& array() const { return array_; }
  const Type& type() const { return *type_; }
  const Axes& shape() const { return shape_; }
  std::size_t bytes() const { return bytes_; }
  /// `float64 of shape (3 x 4)`.
  std::string text() const;

  /// Whether its first axis is faster than its last.
  bool is_left() const;
  bool is_dense(bool left) const;
  bool is_on_device() const { return detail::has_device && array_.place == LARDER_DEVICE; }

  /// The elements as a store has them. That is a copy if they are on a device, run backwards, are
  /// parts of records or are wide logicals; with `load`, it gets their values. It does not fence.
  detail::HostCopy on_host(bool load) const;

 private:
  void move(std::byte* first, std::byte* packed, bool to_packed) const;

  larder_array array_;
  const Type* type_;
  Axes shape_;
  std::size_t bytes_;
};

}  // namespace larder::c
