#pragma once

#include "array/zarr/codecs/codecs.hpp"
#include "core/json.hpp"

namespace larder::detail {

[[noreturn]] void throw_unsupported(const char* what, const std::string& name);

/// Whether version 3 has the codec before the array becomes bytes.
bool is_array_filter(std::string_view name);

/// Appends a codec of either version. `elements` is what it is given, and becomes what it makes.
/// Throws `FormatError`.
void add_codec(Codecs& codecs, std::string_view name, const Json& options, Dtype& elements);

}  // namespace larder::detail
