#pragma once

#include <cstdint>

namespace larder::detail {

enum class Trouble : std::uint32_t {
  none,
  more_pins_than_frames,  ///< `first` pins, `second` frames.
  out_of_pins,            ///< `first` pins were reserved.
  not_named,              ///< The Pager was not given the View.
  out_of_bounds,          ///< `first` to `second` is the range, here and in the next.
  partial_row,
  box_out_of_bounds,  ///< `first` to `second` is the box on one axis.
  not_fetched,
  read_only,
  never_loaded,  ///< Part of a page fetched for `overwrite` is needed, and was not held.
  unknown_view,  ///< A View that was never created or opened.
  host_at_work,
  with_loops,     ///< The launch did not bring the View back from its window.
  store,          ///< `first` is the number of the error that the host kept.
  timed_out,      ///< `first` is what was `Awaited`.
  no_generation,  ///< `first` was wanted, and `second` found.
  aborted,        ///< Another team's wait timed out; `first` is the same.
  earlier         ///< The View had failed before.
};

enum class Awaited : std::uint32_t { admission, host_access, page, frame, slot, reply, generation };

inline constexpr std::uint64_t no_page = UINT64_MAX;

/// What went wrong in a kernel, for the host to put into words.
struct Failure {
  Trouble trouble = Trouble::none;
  std::uint32_t view = 0;  ///< The number of the View at fault.
  std::uint64_t page = no_page;
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  std::uint64_t signature = 0;  ///< Equal for Pagers that name the same Views.
};

}  // namespace larder::detail
