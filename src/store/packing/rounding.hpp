#pragma once

#include <array>
#include <cstddef>

namespace larder::detail {

/// How far each element of a page of floating-point numbers may change as it is packed.
struct Rounding {
  double tolerance = 0;  ///< Zero for not at all.
  bool has_doubles = false;
  /// The page as a block of numbers, the fastest axis first. Axes that it lacks are zero.
  std::array<std::size_t, 3> extents{};
  /// Only part of the page was written, so more write-backs may follow and add their errors.
  bool is_cautious = true;
};

}  // namespace larder::detail
