#pragma once

#include <larder/paged/detail/fold.hpp>

namespace larder {

/// Reduces a paged View or a subview along one axis, in one pass. `out` is a paged View, a subview
/// or an ordinary View with the other extents, and the arithmetic is in its type. Fences. Throws
/// `UsageError`, and changes nothing, if the extents differ or there is no such axis.
template <class Out, class In>
  requires detail::is_paged_or_part<In>
void sum_along(const Out& out, const In& in, std::size_t axis) {
  detail::fold_along<detail::Folding::sum>(out, in, axis);
}

/// These three also refuse an axis that is empty. A NaN along the axis makes the result NaN.
template <class Out, class In>
  requires detail::is_paged_or_part<In>
void mean_along(const Out& out, const In& in, std::size_t axis) {
  detail::fold_along<detail::Folding::mean>(out, in, axis);
}

template <class Out, class In>
  requires detail::is_paged_or_part<In>
void min_along(const Out& out, const In& in, std::size_t axis) {
  detail::fold_along<detail::Folding::min>(out, in, axis);
}

template <class Out, class In>
  requires detail::is_paged_or_part<In>
void max_along(const Out& out, const In& in, std::size_t axis) {
  detail::fold_along<detail::Folding::max>(out, in, axis);
}

}  // namespace larder
