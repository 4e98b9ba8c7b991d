#pragma once

#include "paged/loops/operand.hpp"

namespace larder::detail {

/// Launches a part with each View watched, and waits for it. `spans` has each operand's window, or
/// null if it has none, and `windows` each declaration's. Throws `UsageError` if the kernel does
/// not keep to the declarations, and then leaves the windows as they were.
void run_checked(const Loop& loop, std::span<const Operand> operands,
                 std::span<const StridedSpan* const> spans, const Section& part,
                 std::span<Window> windows, const std::function<void(const Part&)>& launch);

}  // namespace larder::detail
