#pragma once

#include <array>
#include <cstdint>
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
  /// By generation.
  const std::map<std::uint64_t, SectionSet>& all() const { return stamps_; }

  /// As a home keeps them. `parse` throws `FormatError`.
  std::string text() const;
  static Stamps parse(std::string_view text, const Section& page);

 private:
  std::map<std::uint64_t, SectionSet> stamps_;  ///< They do not overlap.
};

/// An array's generations, which other processes share through its home. Thread-safe.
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
  std::string key_of(std::size_t page) const;
  std::uint64_t known(std::size_t page, const Section& section);
  void learn(std::size_t page);

  Array& array_;
  std::array<Mutex, 16> learning_;  ///< By page, and taken before `mutex_`.
  Mutex mutex_;
  Condition stamped_;
  std::uint64_t stampings_ = 0;
  std::unordered_map<std::size_t, Stamps> pages_;
};

std::string describe_lag(std::uint64_t wanted, std::uint64_t found);

}  // namespace larder::detail
