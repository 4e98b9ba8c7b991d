#pragma once

// zfp's arrays and c-blosc2, where they are installed.

#include <functional>
#include <span>
#include <vector>

namespace bench {

extern const bool has_zfp_arrays;
extern const bool has_blosc2;

/// A 7-point step between two `zfp::array3d` of `cubes` cubes, at `rate` bits an element. Each has
/// that much cache, among the private views of its threads.
struct ZfpSweep {
  std::function<void()> step;
  std::function<std::vector<double>()> result;
};
ZfpSweep zfp_array_sweep(std::span<const double> cube, std::size_t side, std::size_t cubes,
                         double rate, std::size_t cache_bytes);

/// With zstd at the lowest level and a shuffle, through contexts and buffers that are kept.
struct Blosc2Page {
  std::function<void()> pack;
  std::function<void()> unpack;
  std::size_t bytes = 0;
};
Blosc2Page blosc2_page(std::span<const double> page);

}  // namespace bench
