#pragma once

#include <string>

namespace larder::detail {

/// The callers of this function, a line each, from the first one outside Larder and Kokkos.
/// Lines have a file and a line number where libbacktrace and debug information exist.
std::string call_stack();

}  // namespace larder::detail
