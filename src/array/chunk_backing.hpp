#pragma once

#include "array/zarr/zarr_array.hpp"
#include "store/blobs/backing.hpp"

namespace larder::detail {

/// Keeps the blobs of the array `name` as the chunks of `home`. `finish` is `Backing::finish`. A
/// save that is under way may make the result outlive the array.
std::shared_ptr<Backing> make_chunk_backing(std::string name, std::shared_ptr<ZarrArray> home,
                                            std::function<void()> finish);

}  // namespace larder::detail
