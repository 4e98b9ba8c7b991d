#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <string>
#include <vector>

#include <larder/ledger/findings.hpp>
#include <larder/ledger/shelf.hpp>

namespace larder {

/// The state of one pool, or the sum over the pools of a space.
struct PoolStats {
  std::size_t live = 0;                  ///< Bytes handed out.
  std::size_t reserved = 0;              ///< Bytes taken from the driver or the system.
  std::size_t peak_reserved = 0;         ///< The most that was ever reserved at once.
  std::size_t upstream_allocations = 0;  ///< Slabs taken so far.
  std::size_t upstream_frees = 0;        ///< Slabs given back so far.
  std::size_t pending = 0;               ///< Freed bytes that wait for work under way.
  std::size_t waits = 0;                 ///< Times that the pool has waited for that work.
};

/// The work of packed tiers so far. Seconds are summed over threads.
struct PackingStats {
  std::size_t bytes_in = 0;   ///< Of the blobs that were packed...
  std::size_t bytes_out = 0;  ///< ...and what they took.
  std::size_t passed_on = 0;  ///< Blobs that found no room, or would have gained too little.
  double pack_seconds = 0;
  double unpack_seconds = 0;

  double ratio() const {
    return bytes_out != 0 ? static_cast<double>(bytes_in) / static_cast<double>(bytes_out) : 1;
  }
};

/// What has happened to one paged View.
struct PagingStats {
  std::uint64_t hits = 0;       ///< Fetched pages that were in a frame.
  std::uint64_t misses = 0;     ///< Fetched pages that were not.
  std::uint64_t evictions = 0;  ///< Pages that lost their frame to another.
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  double stall_seconds = 0;  ///< Time that transfers spent in the store, summed over teams.
};

/// What a paged View's stored pages cost it: a Zarr chunk is decoded whole for any part of it.
struct DecodingStats {
  std::uint64_t bytes_decoded = 0;
  /// Empty unless that is far more than was read. Stored pages of this shape would suit the reads.
  std::vector<std::size_t> better_page_shape{};
};

/// The ledger at one moment. docs/reports.md describes each field.
struct Report {
  struct Shelf {
    std::string name;
    std::size_t parent = 0;  ///< An index into `shelves`. The root is first, and its own parent.
    std::size_t depth = 0;
    PerPlace<Usage> usage{};
    PerPlace<std::size_t> budget{};
    PerPlace<std::size_t> at_peak{};  ///< Bytes held when the root peaked.
  };
  struct View {
    std::string label;
    std::string type;
    std::vector<std::size_t> extents;
    std::string region;
    std::size_t shelf = 0;
    std::size_t bytes = 0;
  };
  struct Band {
    std::size_t shelf = 0;
    std::size_t bytes = 0;
  };
  struct Moment {
    double seconds = 0;
    std::size_t total = 0;
    std::vector<Band> bands;  ///< The largest shelves directly under the root.
  };
  struct Place {
    double peak_seconds = 0;
    std::vector<View> at_peak;  ///< The largest Views, largest first.
    std::vector<View> live;
    std::vector<Moment> timeline;
  };
  struct Pool {
    std::string name;
    bool in_host_memory = true;
    PoolStats stats{};
  };
  /// used = live + idle + context + stack_reserve + unexplained.
  struct Memory {
    std::string name;
    std::size_t capacity = 0;
    std::size_t used = 0;
    std::size_t live = 0;
    std::size_t idle = 0;
    std::size_t context = 0;
    std::size_t stack_reserve = 0;
    std::string stack_kernel{};

    std::int64_t unexplained() const {
      return static_cast<std::int64_t>(used - live - idle - context - stack_reserve);
    }
  };
  struct Paged {
    std::string name;
    std::size_t page_bytes = 0;
    std::size_t pages = 0;
    std::size_t frames = 0;
    PagingStats stats{};
  };

  /// This rank's part of a View from `mpi::make_view` that is live, or was at the peak.
  struct Spanning {
    std::string label;
    Where where = Where::device;
    std::size_t bytes = 0;
    std::size_t global_bytes = 0;
  };

  /// The last crash, or refusal of memory.
  struct Failure {
    std::string cause{};  ///< In a few words. Empty if there was none.
    double seconds = 0;
    PerPlace<std::size_t> live{};
    PerPlace<std::vector<View>> views{};  ///< The largest that were live, largest first.
  };
  /// Where the Views of a place were made, in the order of their lists.
  struct Sites {
    std::vector<CallSite> at_peak{};
    std::vector<CallSite> live{};
    std::vector<CallSite> at_failure{};
  };

  double seconds = 0;
  std::vector<Shelf> shelves;  ///< Each shelf comes before those under it.
  PerPlace<Place> places;
  std::vector<Pool> pools;
  std::vector<Memory> memories;
  std::vector<Paged> paged;
  std::string last_refusal;
  std::size_t rank = 0;  ///< As the launcher gives it.
  std::string node{};
  std::vector<Spanning> spanning{};
  std::vector<DecodingStats> decoding{};  ///< In the order of `paged`.
  PackingStats packing{};                 ///< Of all stores, closed ones too.
  bool sought_findings = false;
  std::vector<Finding> findings{};  ///< The worst first.
  Failure failure{};
  PerPlace<Sites> sites{};

  std::string path(std::size_t shelf) const;
};

enum class ReportFormat : std::uint8_t { text, json, html };

/// Takes a report. Any thread may, at any time; it waits for no kernel.
Report take_report();

void report(std::ostream& out, ReportFormat format = ReportFormat::text);
void report(std::ostream& out, const Report& taken, ReportFormat format = ReportFormat::text);

/// Writes a report in the format that the ending names: `.txt`, `.json` or `.html`.
void save_report(const std::filesystem::path& path);

}  // namespace larder
