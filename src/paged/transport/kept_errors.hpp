#pragma once

#include <string>

#include <larder/paged/detail/cache/state.hpp>

namespace larder::detail {

/// Keeps an error's text under a number that fits a mailbox. The number is never zero.
Word keep_error(const char* text) noexcept;
std::string kept_error(Word number);

/// Returns zero, or the number of what `action` threw.
template <class Action>
Word error_of(const Action& action) noexcept {
  try {
    action();
    return 0;
  } catch (const std::exception& error) {
    return keep_error(error.what());
  }
}

}  // namespace larder::detail
