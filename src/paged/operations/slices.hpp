#pragma once

#include <larder/paged/detail/moving.hpp>

#include "paged/paged_array.hpp"

// A selection of a paged View as an array in its own right.
namespace larder::detail {

/// The same memory in the array's axes, of a span in the selection's own.
StridedSpan in_array(const Selection& selection, const StridedSpan& own);
/// The selection's own axes, from the slowest in the array to the fastest.
Axes own_order(const Selection& selection, const Axes& order);
StridedSpan span_of(const Ordinary& plain, std::size_t element);

/// It sees written bytes that the store has refused. Its units are the pages of `grid`, and only
/// the thread that uses the View may call it.
std::shared_ptr<Reader> make_slice_reader(PagedArray& array, const Selection& selection,
                                          const Grid& grid);

/// Iteration (i, j, ...) touches element (i, j, ...) of the slice.
Declaration pointwise(const Slice& slice, Access access);
/// The iterations of a part in the window of such a declaration. Rank 0 counts as one iteration.
StridedSpan span_in(const Window& window, const Slice& slice, const Section& part);

}  // namespace larder::detail
