#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include <larder/config.hpp>
#include <larder/core/where.hpp>

namespace larder::detail {

inline constexpr bool ledger_enabled = LARDER_ENABLE_LEDGER != 0;

struct Account;
struct Series;
struct ShelfNode;
struct Site;

/// The innermost `ShelfScope` of this thread, or null.
ShelfNode* current_scope() noexcept;

/// Whose allocation it is. Traces store these numbers.
enum class Provenance : std::uint8_t {
  larder,   ///< Its own caches and buffers, which no finding is about.
  pooled,   ///< The program's, from a pool.
  stock,    ///< The program's, from Kokkos.
  foreign,  ///< The program's, and only tracked.
};

/// An allocation that is asked for.
struct Request {
  std::string_view label;
  std::size_t bytes = 0;
  Where where = Where::host;
  const std::type_info* element = nullptr;
  bool in_scope = true;        ///< Whether this thread's `ShelfScope` applies.
  bool in_regions = false;     ///< Whether its open profiling regions act as scopes too.
  ShelfNode* scope = nullptr;  ///< Applies where this thread's does not.
  Provenance provenance = Provenance::larder;
  ShelfNode* shelf = nullptr;  ///< Takes the place of all scopes, and of the label's own shelf.
};

/// What the ledger knows of an allocation.
struct Holding {
  std::string label;
  std::vector<std::size_t> extents;
  const std::type_info* element = nullptr;
  const std::string* region = nullptr;
  Account* account = nullptr;
  std::size_t bytes = 0;
  std::size_t global_bytes = 0;
  const Site* site = nullptr;
  Where where = Where::host;
  Provenance provenance = Provenance::larder;
};

/// A line of the ledger. It lives inside the allocation's owner, so opening it allocates nothing
/// but room for a long label.
struct Entry : Holding {
  Entry* previous = nullptr;
  Entry* next = nullptr;
  const void* address = nullptr;
  std::uint64_t peak_number = 0;  ///< The number of peaks that its place had seen when it opened.
  Series* series = nullptr;       ///< Null unless findings were sought when it opened.
};

/// Throws `OutOfMemory` if a budget would refuse `request` now. Changes no count.
void check_budgets(const Request& request);

/// What the budgets above a request's shelf have left.
struct Headroom {
  const ShelfNode* shelf = nullptr;  ///< The innermost that has a budget, if any.
  std::size_t budget = SIZE_MAX;     ///< The smallest.
  std::size_t bytes = SIZE_MAX;
};
Headroom headroom_for(const Request& request);
/// Whether memory that was taken for `held` counts against each budget that stands in the way of
/// `wanted` or, if none does, against the innermost above it.
bool would_make_room(const Request& held, const Request& wanted);

enum class Budgets : std::uint8_t { enforce, ignore };

/// Puts an allocation on its shelf, or throws `OutOfMemory` and changes no count.
void open_entry(Entry& entry, const Request& request, const void* address,
                Budgets budgets = Budgets::enforce);

/// Takes it off again, from any thread. Does nothing to an entry that is not open.
void close_entry(Entry& entry) noexcept;

/// Null for an entry that is not open.
ShelfNode* shelf_of(const Entry& entry) noexcept;

void set_extents(Entry& entry, std::span<const std::size_t> extents, std::size_t global_bytes = 0);

}  // namespace larder::detail
