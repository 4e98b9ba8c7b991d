#pragma once

#include "c/arrays.hpp"

namespace larder::c {

/// Null for zero bytes.
void* allocate(std::string_view label, std::size_t bytes, int place, const Type* type = nullptr);

/// `larder_free`, for a pointer that is not null.
int deallocate(void* data) noexcept;

/// Gives a dense array its memory.
larder_array allocated(std::string_view label, larder_array array);

}  // namespace larder::c
