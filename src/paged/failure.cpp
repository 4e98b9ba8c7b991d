#include <array>

#include <larder/core/size.hpp>

#include "core/text.hpp"
#include "paged/registry.hpp"
#include "paged/transport/kept_errors.hpp"

namespace larder::detail {
namespace {

std::string timeout_text(Awaited what) {
  constexpr std::array awaited{
      "frames that other teams hold; a team may have only one live Pager, and must not wait for "
      "another team of its launch",
      "the host to finish with the cache",
      "a page that another team is loading, overwriting or storing",
      "a frame",
      "a staging slot",
      "the store to answer",
      "a generation"};
  return concat("timed out with no progress (LARDER_PAGING_TIMEOUT) while waiting for ",
                awaited.at(static_cast<std::size_t>(what)));
}

std::string cause(const Failure& failure, const PagedArray& array) {
  const Geometry& geometry = array.geometry();
  const std::string range = concat("the range [", static_cast<std::int64_t>(failure.first), ", ",
                                   static_cast<std::int64_t>(failure.second), ')');
  switch (failure.trouble) {
    case Trouble::more_pins_than_frames: {
      const std::size_t page_bytes = array.cache().plan().frame_bytes;
      const bool can_grow = failure.first <= Cache::most_frames;
      return concat(
          "a team asks for ", failure.first, " pins, but the cache has only ", failure.second,
          " frames; pin fewer pages",
          can_grow ? concat(", or raise cache_bytes to ", failure.first * page_bytes) : "");
    }
    case Trouble::out_of_pins:
      return concat("a fetch needs more than the ", failure.first,
                    " pins that its Pager reserved; unpin first, or raise pins()");
    case Trouble::not_named:
      return "the Pager has no pins for this View; pass its pins() to the constructor";
    case Trouble::out_of_bounds:
      return concat(range, " is out of bounds: the View has ", geometry.elements, " elements",
                    array.traffic().grid().has_whole_rows()
                        ? ""
                        : ", and its pages are tiles, which page_box names");
    case Trouble::box_out_of_bounds:
      return concat("a box with ", range, " on an axis is out of bounds: the View is ",
                    format_extents(array.traffic().grid().shape()));
    case Trouble::no_generation:
      return describe_lag(failure.first, failure.second) + " (LARDER_PAGING_TIMEOUT)";
    case Trouble::partial_row:
      return concat(range, " is not whole rows of ", geometry.row_elements.value(),
                    " elements; use row_range or page_range");
    case Trouble::not_fetched:
      return "a range that is held or stamped was not fetched, or is unpinned; fetch it first";
    case Trouble::read_only:
      return "a write to a const View, which is read-only; open it with a non-const element type";
    case Trouble::never_loaded:
      return "it was fetched whole for overwrite, so it was not loaded, and then only parts were "
             "held; hold all of it, or fetch it for update";
    case Trouble::with_loops:
      return "a loop has used it or its cache, and a Pager on a device then needs a kernel that "
             "captures the View by value";
    case Trouble::host_at_work:
      return "a kernel used it without a generation while the host held pages of it; unpin them "
             "from the HostPager, or sync after a failed write, first";
    case Trouble::timed_out:
      return timeout_text(static_cast<Awaited>(failure.first));
    case Trouble::aborted:
      return "another team in its cache " + timeout_text(static_cast<Awaited>(failure.first));
    default:
      return "it had failed before, and was not checked";
  }
}

}  // namespace

std::string describe_failure(const Failure& failure, const PagedArray* array) {
  if (failure.trouble == Trouble::store) return kept_error(static_cast<Word>(failure.first));
  if (failure.trouble == Trouble::unknown_view)
    return "a Pager was given a PagedView that was never created or opened";
  if (array == nullptr) return "a paged View of its Pager failed, and has been released since";
  return concat("paged View ", quote(array->name()),
                failure.page != no_page ? concat(", page ", failure.page & ~private_bit) : "", ": ",
                cause(failure, *array));
}

}  // namespace larder::detail
