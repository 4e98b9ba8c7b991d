#pragma once

#include <atomic>
#include <chrono>
#include <string>

#include <larder/ledger/report.hpp>
#include <larder/paged/detail/cache/state.hpp>

#include "paged/distributed/view_generations.hpp"
#include "paged/transport/file_lender.hpp"
#include "paged/transport/page_advice.hpp"

namespace larder::detail {

/// The transfers between one View's array and any cache, counted and timed. The View's pages need
/// not be the array's. Thread-safe, and never calls a GPU runtime, so service threads may use it.
class Traffic {
 public:
  Traffic(std::shared_ptr<Array> array, const Grid& pages, std::uint64_t* notice);
  Traffic(const Traffic&) = delete;
  Traffic& operator=(const Traffic&) = delete;
  ~Traffic();

  Array& array() const { return *array_; }
  const Grid& grid() const { return grid_; }
  /// The pieces in which the array is cheap to read. They are its pages, unless those cut across
  /// what is on a disk.
  const Grid& grain() const { return grain_ ? *grain_ : grid_; }
  bool has_other_grain() const { return grain_.has_value(); }
  const Geometry& geometry() const { return geometry_; }
  Changes& changes() { return changes_; }
  FileLender& lender() { return lender_; }
  ViewGenerations& generations() { return generations_; }

  /// Set it before the first write.
  void set_tolerance(double tolerance) { tolerance_ = tolerance; }
  double tolerance() const { return tolerance_; }
  /// None, if the store is sure to have room for that many bytes.
  double tolerance_needed_for(std::size_t bytes) const {
    return tolerance_ == 0 || array_->tiers()->has_room_unrounded(bytes) ? 0 : tolerance_;
  }
  /// Runs `write`, which stores that many bytes at most, with only the tolerance that those need.
  void exactly(std::size_t bytes, const std::function<void()>& write);

  Section section_of(std::uint64_t page, Fragment fragment) const;
  /// A fragment of a page, in a frame that begins at `frame`.
  StridedSpan span_in(std::uint64_t page, Fragment fragment, const std::byte* frame) const;
  Section section_of(const Bounds& box) const;

  // These take a span on one page. They throw a `PagingError` that names the View, the page, the
  // tier and the cause.
  void read(std::uint64_t page, const StridedSpan& out);
  /// Leaves out what has been superseded since `revision`.
  void write(std::uint64_t page, const StridedSpan& in, std::uint64_t revision = latest_revision);
  /// A host's write that goes past the cache, and outdates it.
  void supersede(std::uint64_t page, const StridedSpan& in);

  /// The same for a span anywhere.
  void read(const StridedSpan& out);
  /// For one who uses the array itself: times that, and says what failed.
  void directly(const char* verb, const std::function<void()>& action);
  void count(std::size_t read, std::size_t written);
  /// Remembers the shape of what a user has asked for.
  void note_request(const Section& section);

  /// Null unless `lender` has that in memory.
  const std::byte* lend(const StridedBox& layout);

  Array::Offer offer(std::uint64_t page, Fragment fragment, std::byte* staging);
  std::shared_ptr<Version> draft(std::uint64_t page) const;
  void commit(std::uint64_t page, const std::shared_ptr<Version>& draft, std::uint64_t revision);

  /// Whether a request of that kind needs nothing but memory, as far as can be told now.
  bool is_at_hand(Word kind, std::uint64_t page) const;
  /// Answers a request that moves no bytes.
  std::uint64_t ask(Word kind, std::uint64_t page, Fragment fragment, std::uint64_t number);
  void read_ahead(const Section& section) const noexcept;

  /// The figures that the host keeps: bytes and time.
  PagingStats stats() const;
  DecodingStats decoding() const;

 private:
  template <class Action>
  void transfer(const char* verb, std::uint64_t page, const Action& action);
  void store(std::uint64_t page, const StridedSpan& in, std::uint64_t revision,
             std::optional<Changes::Author> author, const std::shared_ptr<Version>& draft);

  std::shared_ptr<Array> array_;
  Grid grid_;
  Geometry geometry_;
  double tolerance_ = 0;
  std::atomic<int> exact_writers_{0};
  bool has_arrays_pages_;
  std::optional<Grid> grain_;
  PageAdvice advice_;
  std::uint64_t decoded_before_ = array_->decoded_bytes();
  Changes changes_;
  std::array<std::mutex, 64> writing_;  ///< By page: a write and its entry in `changes_` are one.
  FileLender lender_{*array_, changes_};
  ViewGenerations generations_{*array_};
  std::atomic<std::uint64_t> bytes_read_{0};
  std::atomic<std::uint64_t> bytes_written_{0};
  std::atomic<std::chrono::steady_clock::rep> stalled_{0};
};

}  // namespace larder::detail
