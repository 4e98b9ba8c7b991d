#pragma once

#include "array/io/reader.hpp"

// The CF conventions for packed and missing values.
namespace larder::detail {

/// The attributes by which a reader's values stand for others.
std::vector<std::string> packing_attributes(const Reader& stored);

/// What the values stand for, in the type that xarray gives them, with NaN for missing ones. Throws
/// `FormatError` for an attribute that makes no sense.
std::shared_ptr<Reader> make_decoding_reader(std::shared_ptr<Reader> stored);

}  // namespace larder::detail
