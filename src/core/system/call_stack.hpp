#pragma once

#include <optional>
#include <span>
#include <string>

// Files and lines are known where libbacktrace and debug information exist.
namespace larder::detail {

struct Caller {
  std::string function;
  std::string file;  ///< Or `program+0xOFFSET`, where `line` is zero.
  std::size_t line = 0;
};

/// The return addresses of this thread, the innermost first, in as much of `room` as they take.
std::span<void*> return_addresses(std::span<void*> room) noexcept;

/// The innermost function at a return address, inlined or not, that is not Larder's, Kokkos's or
/// the standard library's.
std::optional<Caller> outside_caller_at(const void* address);

/// The callers of this function, a line each, from the first such one.
std::string call_stack();

}  // namespace larder::detail
