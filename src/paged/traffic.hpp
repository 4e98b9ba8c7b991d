#pragma once

#include <atomic>
#include <chrono>
#include <string>

#include <larder/ledger/report.hpp>
#include <larder/paged/detail/state.hpp>

#include "array/array.hpp"

namespace larder::detail {

/// The transfers between one View's array and any cache, counted and timed. Thread-safe, and never
/// calls a GPU runtime, so service threads may use it.
class Traffic {
 public:
  explicit Traffic(Array::Plan plan) : array_(std::move(plan)) {}

  Array& array() { return array_; }
  const Array& array() const { return array_; }

  // These throw a `PagingError` that names the View, the page, the tier and the cause.
  void read(std::size_t page, std::size_t offset, std::span<std::byte> out);
  void write(std::size_t page, std::size_t offset, std::span<const std::byte> bytes);
  Array::Offer offer(std::size_t page, std::byte* staging);
  void commit(std::size_t page, const std::shared_ptr<Version>& draft);

  void read_ahead(std::size_t page) const noexcept;

  /// The figures that the host keeps: bytes and time.
  PagingStats stats() const;

 private:
  template <class Action>
  void transfer(const char* verb, std::size_t page, const Action& action);

  Array array_;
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
