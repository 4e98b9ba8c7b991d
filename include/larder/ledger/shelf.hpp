#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>
#include <larder/core/where.hpp>

namespace larder {

namespace detail {
struct ShelfNode;
}

/// What a shelf and all those under it hold in one place, without headers or padding.
struct Usage {
  std::size_t live = 0;   ///< Bytes held now.
  std::size_t peak = 0;   ///< The most bytes ever held at once.
  std::size_t count = 0;  ///< Allocations held now.

  Usage& operator+=(const Usage& other) {
    live += other.live;
    peak += other.peak;
    count += other.count;
    return *this;
  }
};

/// A handle to a node of the ledger's tree. It stays valid, and any thread may use it.
class Shelf {
 public:
  /// The names from the root down, joined by `/`. Empty for the root.
  std::string path() const;
  Usage usage(Where where) const;

  /// Makes an allocation that would take `usage(where).live` past `bytes` throw `OutOfMemory`.
  /// What is live already stays. `larder::unlimited` lifts the budget.
  void set_budget(Where where, std::size_t bytes) const;
  std::size_t budget(Where where) const;

 private:
  friend Shelf shelf(std::string_view path);
  explicit Shelf(detail::ShelfNode* node) : node_(node) {}

  detail::ShelfNode* node_;
};

/// The shelf at `path` from the root, made if it is new. `/` and `::` both separate names.
Shelf shelf(std::string_view path);

/// While it lives, allocations of this thread go under `path`. Scopes nest.
class ShelfScope {
 public:
  explicit ShelfScope(std::string_view path);
  ShelfScope(const ShelfScope&) = delete;
  ShelfScope& operator=(const ShelfScope&) = delete;
  ~ShelfScope();

 private:
  detail::ShelfNode* outer_;
};

/// Called on the allocating thread, with no lock held, before `OutOfMemory` is thrown. It may free
/// memory and return true to have the allocation tried again.
using OutOfMemoryHandler = std::function<bool(const OutOfMemory&)>;

/// Returns the handler that `handler` replaces. An empty one never asks for a retry.
OutOfMemoryHandler set_out_of_memory_handler(OutOfMemoryHandler handler);

}  // namespace larder
