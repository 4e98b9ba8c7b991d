#pragma once

#include <atomic>
#include <chrono>
#include <string>

#include <larder/ledger/report.hpp>
#include <larder/paged/detail/cache/state.hpp>

#include "core/system/mapping.hpp"
#include "paged/cache/changes.hpp"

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
  const Geometry& geometry() const { return geometry_; }
  Changes& changes() { return changes_; }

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

  /// Lets `lend` keep that many bytes of a file mapped. Call it before any kernel runs.
  void allow_lending(std::size_t bytes);
  /// A page of a file that is only read, where the system has it in memory. Null if it must be
  /// read.
  const std::byte* lend(std::uint64_t page) {
    return mapping_ ? lend(grid_.strided_box_of(page)) : nullptr;
  }
  const std::byte* lend(const StridedBox& layout);
  /// Whether a page that was lent may have read as zeros since the last call.
  bool take_damage() { return mapping_ && mapping_->take_damage(); }

  Array::Offer offer(std::uint64_t page, Fragment fragment, std::byte* staging);
  std::shared_ptr<Version> draft(std::uint64_t page) const;
  void commit(std::uint64_t page, const std::shared_ptr<Version>& draft, std::uint64_t revision);

  /// Answers a request that moves no bytes.
  std::uint64_t ask(Word kind, std::uint64_t page, Fragment fragment, std::uint64_t number);
  void stamp(const Section& section, std::uint64_t generation);
  void read_ahead(const Section& section) const noexcept;

  /// Gives a section a generation for this View alone, whose cache may have its only copy.
  void stamp_locally(const Section& section, std::uint64_t generation);
  Stamps unpublished() const;
  Stamps take_unpublished();
  /// As in `Generations`, but these count local stamps.
  std::optional<Generations::Lag> lag(const Section& section, std::uint64_t wanted) const;
  void wait(const Section& section, std::uint64_t wanted) const;
  std::uint64_t generation(const Section& section) const;

  /// The figures that the host keeps: bytes and time.
  PagingStats stats() const;

 private:
  template <class Action>
  void transfer(const char* verb, std::uint64_t page, const Action& action);
  void store(std::uint64_t page, const StridedSpan& in, std::uint64_t revision,
             std::optional<Changes::Author> author, const std::shared_ptr<Version>& draft);

  std::shared_ptr<Array> array_;
  Grid grid_;
  Geometry geometry_;
  bool has_arrays_pages_;
  Changes changes_;
  std::array<std::mutex, 64> writing_;  ///< By page: a write and its entry in `changes_` are one.
  std::unique_ptr<Mapping> mapping_;
  std::size_t most_mapped_ = 0;
  mutable std::mutex unpublished_mutex_;
  Stamps unpublished_;
  std::atomic<std::uint64_t> bytes_read_{0};
  std::atomic<std::uint64_t> bytes_written_{0};
  std::atomic<std::chrono::steady_clock::rep> stalled_{0};
};

/// Keeps an error's text under a number that fits a mailbox. The number is never zero.
Word keep_error(const char* text) noexcept;
std::string kept_error(Word number);

/// Returns zero, or the number of what `action` threw.
template <class Action>
Word error_of(const Action& action) noexcept {
  try {
    action();
    return 0;
  } catch (const std::exception& error) {
    return keep_error(error.what());
  }
}

}  // namespace larder::detail
