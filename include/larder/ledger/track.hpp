#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include <larder/core/where.hpp>
#include <larder/ledger/detail/entry.hpp>

namespace larder {

/// Keeps foreign memory on a shelf until it is destroyed or reset. It never frees that memory.
class [[nodiscard]] Tracked {
 public:
  Tracked() = default;
  Tracked(const detail::Request& request, const void* pointer, detail::Budgets budgets);

  void reset() noexcept { entry_.reset(); }

 private:
  struct Close {
    void operator()(detail::Entry* entry) const noexcept;
  };
  std::unique_ptr<detail::Entry, Close> entry_;
};

/// Puts memory that Larder did not allocate on the shelf that a View called `label` would go on.
/// Throws `OutOfMemory` if that would exceed a budget. A stock View that the Kokkos Tools plug-in
/// has put on a shelf leaves that one for good.
Tracked track(std::string_view label, const void* pointer, std::size_t bytes, Where where);

}  // namespace larder
