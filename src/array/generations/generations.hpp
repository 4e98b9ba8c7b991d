#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "array/geometry/section_set.hpp"
#include "core/system/fork.hpp"

namespace larder::detail {

class Array;

/// The generation of each element of one page: the highest that it was stamped with, or zero.
class Stamps {
 public:
  /// Returns the parts whose generation rose.
  SectionSet add(const Section& section, std::uint64_t generation);
  SectionSet add(const Stamps& others);
  std::uint64_t lowest(const Section& section) const;

  /// The parts that are older than a generation.
  SectionSet before(const Section& section, std::uint64_t generation) const;
  Stamps within(const Section& section) const;
  /// By generation.
  const std::map<std::uint64_t, SectionSet>& all() const { return stamps_; }

  /// As a home keeps them. `parse` throws `FormatError`.
  std::string text() const;
  static Stamps parse(std::string_view text, const Section& page);

 private:
  std::map<std::uint64_t, SectionSet> stamps_;  ///< They do not overlap.
};

/// An array's generations, which other processes share through its home. Thread-safe.
///
/// Each page has its own stamps. A stamp on a wide section is kept once instead, for the array, so
/// that nothing here takes time for pages that were neither stored nor stamped one by one.
class Generations {
 public:
  explicit Generations(Array& array) : array_(array) {}

  /// The section's bytes must be in the array. They reach the home before the stamp does.
  void stamp(const Section& section, std::uint64_t generation);

  /// A page on which part of a section is older than was wanted.
  struct Lag {
    std::size_t page = 0;
    std::uint64_t found = 0;
  };
  /// Never waits. Without a lag, the array gives the section's bytes of that generation or later.
  std::optional<Lag> lag(const Section& section, std::uint64_t wanted);

  /// Throws a `PagingError` that names the page and both generations after the timeout.
  void wait(const Section& section, std::uint64_t wanted);

  /// The generation that all of a section has.
  std::uint64_t lowest(const Section& section);
  /// Together, these make every element's generation zero: the first in the home, and the second
  /// in this process.
  void erase_from_home();
  void forget();

 private:
  std::string key_of(const std::string& record) const;
  void add_to_home(const std::string& record, const Section& bounds, const Section& section,
                   std::uint64_t generation);
  void stamp_pages(const Section& section, std::uint64_t generation);
  void stamp_widely(const Section& section, std::uint64_t generation);

  Stamps wide_stamps(const Section& section);
  std::uint64_t known(std::size_t page, const Section& section);
  void learn(std::size_t page);
  void learn_wide_stamps();

  std::optional<Lag> lag_on(std::size_t page, const Section& section, std::uint64_t wanted);
  /// Visits the pages that wide stamps leave older than `wanted`, until `stops` returns true.
  void visit_older(const Section& section, std::uint64_t wanted,
                   const std::function<bool(std::size_t)>& stops);
  void wait_for(std::size_t page, const Section& section, std::uint64_t wanted);

  Array& array_;
  std::array<Mutex, 16> learning_;  ///< By page, and taken before `mutex_`.
  Mutex learning_widely_;
  Mutex mutex_;
  Condition stamped_;
  std::uint64_t stampings_ = 0;
  std::unordered_map<std::size_t, Stamps> pages_;
  Stamps wide_;
  std::atomic<std::uint64_t> wide_changes_{0};
};

std::string describe_lag(std::uint64_t wanted, std::uint64_t found);

}  // namespace larder::detail
