#pragma once

// Serves the Views of Kokkos's own memory spaces from the pools. The interposers in src/tool call
// it, one of them from a library that has no Kokkos, so this header has none either.

#include <cstddef>

#include <larder/core/where.hpp>

namespace larder::detail {

/// A call of a stock space's `allocate`.
struct StockRequest {
  Where where = Where::host;
  const void* space = nullptr;
  const void* instance = nullptr;  ///< The device's execution space, where one was named.
  const char* label = nullptr;
  std::size_t bytes = 0;             ///< With the header.
  std::size_t data_bytes = 0;        ///< Without it. Zero if there is no header, or nothing else.
  const char* space_name = nullptr;  ///< For tools, where the caller chose it.
};

/// Any thread may call either, at any time.
struct StockPool {
  /// Null leaves the request to Kokkos. Throws `OutOfMemory`.
  void* (*allocate)(const StockRequest& request);
  /// False leaves the memory to Kokkos, which allocated it.
  bool (*deallocate)(const char* label, void* address);
};

}  // namespace larder::detail

// Not const: Clang would then emit it for a HIP device too, which has neither function.
extern "C" larder::detail::StockPool larder_stock_pool;
