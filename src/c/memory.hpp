#pragma once

#include "c/arrays.hpp"

namespace larder::c {

/// Null for zero bytes.
void* allocate(std::string_view label, std::size_t bytes, int place, const Type* type = nullptr);

/// Gives a dense array its memory.
larder_array allocated(std::string_view label, larder_array array);

}  // namespace larder::c
