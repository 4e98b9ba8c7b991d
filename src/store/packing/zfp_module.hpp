#pragma once

#include "core/bytes.hpp"
#include "store/packing/rounding.hpp"

// zfp is in a module that is loaded on first use, since it may bring an OpenMP runtime, which binds
// the thread that loads it to one core.
namespace larder::detail {

struct ZfpModule {
  /// The numbers must be finite. It aims at the tolerance, and may miss it.
  Bytes (*pack)(const Rounding& rounding, const std::byte* numbers);
  bool (*unpack)(const Rounding& rounding, ByteView packed, std::byte* numbers);
};

inline constexpr const char* zfp_module_symbol = "larder_zfp_module";

}  // namespace larder::detail
