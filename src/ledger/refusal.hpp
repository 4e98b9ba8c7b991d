#pragma once

#include <string>
#include <string_view>

#include <larder/core/error.hpp>
#include <larder/ledger/detail/entry.hpp>

namespace larder::detail {

/// Throws the `OutOfMemory` for `request`. `obstacle` says what refused it and what to change.
[[noreturn]] void refuse(const Request& request, std::string_view obstacle);

std::string budget_obstacle(std::string_view shelf, Where where, std::size_t budget,
                            std::size_t live);

/// Asks the user's handler. If that gives up, keeps the refusal and writes the report.
bool should_retry(const OutOfMemory& refusal, int attempt);

/// Runs `allocate` until it succeeds or the handler gives up.
template <class Allocate>
void retry_on_refusal(const Allocate& allocate) {
  for (int attempt = 1;; ++attempt) {
    try {
      allocate();
      return;
    } catch (const OutOfMemory& refusal) {
      if (!should_retry(refusal, attempt)) throw;
    }
  }
}

}  // namespace larder::detail
