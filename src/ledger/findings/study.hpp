#pragma once

// Sums up a run's events, label by label, for its findings. The live ledger and a trace feed it the
// same events. Its memory follows the labels, and an event takes constant time.
//
// Its clock counts ticks: allocations, frees, regions and kernels. So no finding depends on how
// fast the machine was.

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <larder/core/size.hpp>
#include <larder/ledger/detail/entry.hpp>
#include <larder/ledger/findings.hpp>

namespace larder::detail {

/// Smaller Views are not worth a finding of zeroing or of a resize.
inline constexpr std::size_t large_view = MiB;

/// A point in the run.
struct Mark {
  std::uint64_t tick = 0;
  std::uint64_t kernels = 0;
  std::uint64_t turns = 0;  ///< Events that may begin a step: regions, and temporaries made again.
  std::uint64_t nanoseconds = 0;
};

/// Something that happens again and again.
struct Beat {
  std::size_t count = 0;
  Mark first{};
  Mark last{};

  void add(const Mark& now) {
    if (count++ == 0) first = now;
    last = now;
  }
  std::uint64_t span() const { return last.tick - first.tick; }
};

/// Work that need not have been done.
struct Waste : Beat {
  std::size_t bytes = 0;
};

/// How a series' live bytes rise. They are looked at only once something else has happened, so the
/// moment in which an array and its successor both live, or neither does, is not seen.
struct Rise : Beat {
  std::size_t after_kernels = 0;  ///< The rises that came at least one kernel after the last.
  std::size_t after_turns = 0;    ///< And one turn after it.
  std::uint64_t pause = 0;        ///< The ticks between an earlier rise and the first that counts.
  std::size_t start = 0;
  std::size_t high = 0;
  // The lowest live bytes between two rises. A low counts only once an allocation has followed it,
  // so freeing everything at the end changes nothing.
  std::size_t first_trough = 0;
  std::size_t earlier_trough = 0;
  std::size_t trough = 0;
  std::size_t low = 0;

  void look(std::size_t live, const Mark& allocated);
};

/// The allocations in one place whose labels differ only in numbers.
struct Series {
  std::string label;
  Where where = Where::host;
  std::string region{};
  const Site* site = nullptr;

  std::size_t live = 0;
  std::size_t live_count = 0;
  std::size_t allocations = 0;
  std::size_t frees = 0;
  std::uint64_t last_event = 0;
  bool has_just_allocated = false;
  Mark last_allocation{};
  Rise rise{};

  Beat cycles{};                    ///< Allocations that took the place of one that was freed.
  bool has_changed_region = false;  ///< Between those, and by more than a number.
  Waste stock_cycles{};
  double stock_seconds = 0;
  Waste zeroing{};
  Waste leak{};
};

/// A `deep_copy`. Without a GPU, both of its places are the host.
struct Copy {
  std::string_view to_label;
  std::string_view from_label;
  Where to_where = Where::host;
  Where from_where = Where::host;
  std::uint64_t to = 0;
  std::uint64_t from = 0;
  std::size_t bytes = 0;
  /// Of a source on the host: its values are those of the last copy between the same addresses.
  bool is_unchanged = false;

  bool crosses_the_bus() const {
    return (to_where == Where::device) != (from_where == Where::device);
  }
};

/// Not thread-safe.
class Study {
 public:
  struct Allocation {
    std::string_view label;
    std::size_t bytes = 0;
    std::uint64_t address = 0;
    Provenance provenance = Provenance::stock;
    std::string_view region{};
    const Site* site = nullptr;
    unsigned thread = 0;
  };

  /// Null once there are too many. The address holds as long as the study does.
  Series* series_of(std::string_view label, Where where);

  /// Says when the next event happens.
  void set_time(std::uint64_t nanoseconds) { now_.nanoseconds = nanoseconds; }

  void allocate(Series& series, const Allocation& made);
  void free(Series& series, std::string_view label, std::size_t bytes, std::uint64_t address);
  /// An allocation has got its label late.
  void move(Series& from, Series& to, std::size_t bytes);
  void enter_region(std::string_view name, unsigned thread);
  void leave_region(unsigned thread);
  /// Anything that may read or write any View.
  void run_kernels(std::uint64_t count);
  /// Kokkos initialises the View that `thread` allocated last.
  void zero(unsigned thread);
  void copy(const Copy& copy, const Site* site);
  /// What is live now has leaked.
  void finalize();

  struct Found {
    Finding finding;
    const Site* site = nullptr;
  };
  /// In no order, and without their words.
  std::vector<Found> findings() const;

 private:
  friend class Steps;

  struct Fresh {
    Series* series = nullptr;
    std::uint64_t address = 0;
    std::size_t bytes = 0;
    unsigned thread = 0;
  };

  struct Repeat {
    std::string label;
    const Site* site = nullptr;
    Waste waste{};
  };
  struct Transfer {
    std::uint64_t to = 0;
    std::uint64_t from = 0;
    std::size_t bytes = 0;
    std::uint64_t kernels = 0;
  };

  /// A place's peak, and what it would be if no View ever lived beside its successor.
  struct Summit {
    std::size_t live = 0;
    std::size_t without_resizes = 0;
    Series* newest = nullptr;  ///< Null unless the place's last event was a large allocation.
    std::string newest_label;
    std::size_t newest_bytes = 0;
    const Site* newest_site = nullptr;
    Found resize{};
    std::size_t resize_peak = 0;
  };

  void begin_event(Series& series, bool is_allocation);
  void note_resize(Series& series, std::string_view label, std::size_t bytes);
  void note_repeat(const Copy& copy, const Site* site);
  void forget(std::uint64_t address, std::size_t bytes);

  Mark now_;
  Mark last_work_;   ///< The last event that was not a free.
  Mark first_rest_;  ///< The first free after it.
  std::string key_;
  std::deque<Series> series_;
  std::unordered_map<std::string, Series*> by_pattern_;
  std::unordered_map<std::string, Beat> regions_;
  struct OpenRegions {
    std::vector<Beat*> outermost;
    std::size_t depth = 0;
  };
  std::unordered_map<unsigned, OpenRegions> open_regions_;
  std::optional<Fresh> newest_;
  std::vector<Fresh> zeroed_;
  std::vector<Transfer> transfers_;
  std::unordered_map<std::string, Repeat> repeats_;
  PerPlace<Summit> summits_;
};

}  // namespace larder::detail
