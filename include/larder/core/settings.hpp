#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <larder/core/size.hpp>
#include <larder/core/where.hpp>

namespace larder {

/// When a freed block becomes safe to use again.
enum class Sync : std::uint8_t {
  deferred,  ///< Once the work that was under way has finished. A free never waits.
  strict     ///< A free waits for that work, as it does in the stock spaces.
};

/// A number of bytes, or a share of the memory that a pool draws on.
struct Amount {
  std::size_t bytes = unlimited;
  std::optional<double> percent{};

  std::size_t of(std::size_t capacity) const;
};

/// A limit on a shelf's live bytes in one place or, without `where`, in each place.
struct Budget {
  std::string shelf;
  std::size_t bytes = unlimited;
  std::optional<Where> where{};
};

/// Where the processes on a machine keep what they download from S3.
struct NodeCacheSetting {
  std::string folder{};                ///< Empty for `$TMPDIR`.
  std::optional<std::size_t> bytes{};  ///< Zero turns it off.
};

/// How the tile loops of MPI ranks get each other's halos.
enum class Halos : std::uint8_t {
  mpi,  ///< In messages, from cache to cache.
  home  ///< Through the store's home, which each step then makes durable.
};

/// Each field mirrors the `LARDER_*` variable of the same name; see docs/settings.md.
struct Settings {
  PerPlace<bool> pool{{true, true, true, true}};
  std::size_t pool_max_block_size = unlimited;
  Amount pool_limit{};
  Amount pool_max_cached{.percent = 50};
  Sync sync = Sync::deferred;
  bool check = false;
  int print_level = 0;
  bool messages = false;
  std::size_t message_threshold = 1'000'000;
  std::size_t jump_threshold = 100'000'000;
  std::size_t limit_host = unlimited;
  std::size_t limit_device = unlimited;
  std::vector<Budget> budgets{};
  std::string report{};
  std::string trace{};
  std::string store{};
  double paging_timeout = 60;
  double generation_timeout = 1800;
  std::size_t s3_connections = 16;
  NodeCacheSetting node_cache{};
  Halos halos = Halos::mpi;
  /// A percentage in `LARDER_LIMIT_DEVICE` waits here until Kokkos has chosen a device. Then it is
  /// cleared, and becomes `limit_device` unless that has been set.
  std::optional<double> limit_device_percent{};
  /// Without a value, they are sought wherever a report, a trace or a summary is asked for.
  std::optional<bool> findings{};
  /// The bytes that are allocated between two call stacks: 0 takes all, and `unlimited` none.
  std::size_t call_sites = std::size_t{4} << 20;
  /// Without a value: on the host, and on a device unless the node has several ranks.
  std::optional<bool> resize_in_place{};

  /// The defaults, changed by the environment. Throws a `UsageError` that names a variable with a
  /// bad value, and warns of `LARDER_*` names that it does not know.
  static Settings from_environment();
};

/// The settings in force, read from the environment on first use. The reference stays valid.
const Settings& settings();

/// Replaces the settings, from any thread. They apply from the next allocation on; page caches
/// and stores keep those under which they were made. Throws `UsageError` for a bad value.
void configure(const Settings& changed);

}  // namespace larder
