#include "packing_peers.hpp"

#include <memory>
#include <vector>

#ifdef LARDER_HAS_ZFP_ARRAYS
#include <omp.h>

#include <zfp/array3.hpp>
#endif
#ifdef LARDER_HAS_BLOSC2
#include <blosc2.h>
#endif

namespace bench {

#ifdef LARDER_HAS_ZFP_ARRAYS
const bool has_zfp_arrays = true;

namespace {

// A thread's planes are whole blocks, so no two write to one. zfp's private views are safe only
// under OpenMP, and only while all of them exist.
void step_own_planes(zfp::array3d& u, zfp::array3d& next, std::size_t cache_bytes) {
  const auto threads = static_cast<std::size_t>(omp_get_num_threads());
  const auto thread = static_cast<std::size_t>(omp_get_thread_num());
  const std::size_t side = u.size_x();
  const std::size_t first = u.size_z() / 4 * thread / threads * 4;
  const std::size_t end = u.size_z() / 4 * (thread + 1) / threads * 4;
  const zfp::array3d::private_const_view in(&u, cache_bytes / threads);
  zfp::array3d::private_view out(&next, cache_bytes / threads);
#pragma omp barrier
  for (std::size_t z = std::max<std::size_t>(first, 1); z < std::min(end, u.size_z() - 1); ++z) {
    for (std::size_t y = 1; y < side - 1; ++y) {
      for (std::size_t x = 1; x < side - 1; ++x) {
        out(x, y, z) =
            0.4 * in(x, y, z) + 0.1 * (in(x, y, z - 1) + in(x, y, z + 1) + in(x, y - 1, z) +
                                       in(x, y + 1, z) + in(x - 1, y, z) + in(x + 1, y, z));
      }
    }
  }
  out.flush_cache();
#pragma omp barrier
}

}  // namespace

ZfpSweep zfp_array_sweep(std::span<const double> cube, std::size_t side, std::size_t cubes,
                         double rate, std::size_t cache_bytes) {
  std::vector<double> all;
  for (std::size_t i = 0; i < cubes; ++i) all.insert(all.end(), cube.begin(), cube.end());
  const auto u = std::make_shared<zfp::array3d>(side, side, cubes * side, rate, all.data());
  const auto next = std::make_shared<zfp::array3d>(*u);
  const auto step = [=] {
#pragma omp parallel
    step_own_planes(*u, *next, cache_bytes);
  };
  const auto result = [=] {
    std::vector<double> values(next->size());
    next->clear_cache();
    next->get(values.data());
    return values;
  };
  return {step, result};
}
#else
const bool has_zfp_arrays = false;

ZfpSweep zfp_array_sweep(std::span<const double> /*cube*/, std::size_t /*side*/,
                         std::size_t /*cubes*/, double /*rate*/, std::size_t /*cache_bytes*/) {
  return {};
}
#endif

#ifdef LARDER_HAS_BLOSC2
const bool has_blosc2 = true;

Blosc2Page blosc2_page(std::span<const double> page) {
  blosc2_init();
  blosc2_cparams settings = BLOSC2_CPARAMS_DEFAULTS;
  settings.compcode = BLOSC_ZSTD;
  settings.clevel = 1;
  settings.typesize = sizeof(double);
  const std::shared_ptr<blosc2_context> packer(blosc2_create_cctx(settings), blosc2_free_ctx);
  const std::shared_ptr<blosc2_context> unpacker(blosc2_create_dctx(BLOSC2_DPARAMS_DEFAULTS),
                                                 blosc2_free_ctx);
  const auto size = static_cast<int>(page.size_bytes());
  const auto packed = std::make_shared<std::vector<char>>(size + BLOSC2_MAX_OVERHEAD);
  const auto unpacked = std::make_shared<std::vector<char>>(size);
  const auto pack = [=] {
    return blosc2_compress_ctx(packer.get(), page.data(), size, packed->data(),
                               size + BLOSC2_MAX_OVERHEAD);
  };
  const int bytes = pack();
  return {
      pack,
      [=] { blosc2_decompress_ctx(unpacker.get(), packed->data(), bytes, unpacked->data(), size); },
      static_cast<std::size_t>(bytes)};
}
#else
const bool has_blosc2 = false;

Blosc2Page blosc2_page(std::span<const double> /*page*/) { return {}; }
#endif

}  // namespace bench
