#pragma once

#include <larder/larder.h>
#include <larder/core/where.hpp>

// How exceptions and bad arguments become status codes.
namespace larder::c {

/// Call it in a handler. It keeps the exception's message for `larder_last_error`.
int status_of_exception() noexcept;

template <class Work>
int guarded(const Work& work) noexcept {
  try {
    work();
    return LARDER_OK;
  } catch (...) {
    return status_of_exception();
  }
}

[[noreturn]] void refuse_null(const char* argument);
[[noreturn]] void refuse_code(const char* what, int code, const char* choices);

template <class T>
T* given(T* pointer, const char* argument) {
  if (pointer == nullptr) refuse_null(argument);
  return pointer;
}

inline Where where_of(int place) {
  if (place < LARDER_HOST || place > LARDER_PINNED)
    refuse_code("a place", place, "larder_host, _device, _unified or _pinned");
  return static_cast<Where>(place);
}

inline bool is_fortran_order(int order) {
  if (order != LARDER_C_ORDER && order != LARDER_FORTRAN_ORDER)
    refuse_code("an order", order, "LARDER_C_ORDER or LARDER_FORTRAN_ORDER");
  return order == LARDER_FORTRAN_ORDER;
}

}  // namespace larder::c
