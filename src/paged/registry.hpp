#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "paged/paged_array.hpp"

namespace larder::detail {

/// The live paged Views. One failure can stick to several, and is cleared from all at once.
class Registry {
 public:
  Registry();

  void add(PagedArray& array);
  /// Prints a failure that nobody collected. The array must have been fenced.
  void remove(PagedArray& array);
  /// Without a look at the device, which has failed.
  void forget(PagedArray& array) noexcept;

  /// Throws the array's failure, if it has one, and lets kernels use its Views again.
  void collect(PagedArray& array);
  void add_host_failure(PagedArray& array, const std::string& message);
  /// One failure for all the Views of a loop.
  void add_loop_failure(std::span<PagedArray* const> arrays, const std::string& message);

 private:
  using Row = std::pair<Report::Paged, DecodingStats>;

  static bool has_failed(PagedArray& array);
  static Row row_of(PagedArray& array);
  static void stick(PagedArray& array, const Failure& failure, std::string message);
  void harvest();
  void describe(Report& report);
  void close_all();

  std::recursive_mutex mutex_;
  std::map<Word, PagedArray*> arrays_;
  std::deque<Row> released_;  ///< The latest, for the report at the end of a run.
};

Registry& registry();

/// A failure in words. `array` is the View at fault, if that is still alive.
std::string describe_failure(const Failure& failure, const PagedArray* array);

}  // namespace larder::detail
