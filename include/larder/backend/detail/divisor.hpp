#pragma once

#include <cstdint>

#include <larder/backend/detail/calls.hpp>

namespace larder::detail {

/// The upper half of the 128 bits.
KOKKOS_INLINE_FUNCTION std::uint64_t high_product(std::uint64_t a, std::uint64_t b) {
#if defined(LARDER_DEVICE_CUDA) || defined(LARDER_DEVICE_HIP)
  return __umul64hi(a, b);
#elif defined(LARDER_DEVICE_SYCL)
  return sycl::mul_hi(a, b);
#else
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(a) * b >> 64);
#endif
}

/// Divides by multiplying. A GPU has no instruction that divides 64 bits, and its routine takes
/// half of a kernel's registers.
class Divisor {
 public:
  Divisor() = default;
  /// Zero counts as one.
  explicit Divisor(std::uint64_t value)
      : value_(value != 0 ? value : 1), inverse_(UINT64_MAX / value_) {}

  KOKKOS_FUNCTION std::uint64_t value() const { return value_; }

  KOKKOS_FUNCTION friend std::uint64_t operator/(std::uint64_t number, const Divisor& divisor) {
    const std::uint64_t right_or_one_less = high_product(number, divisor.inverse_);
    return right_or_one_less +
           (number - right_or_one_less * divisor.value_ >= divisor.value_ ? 1 : 0);
  }

 private:
  std::uint64_t value_ = 1;
  std::uint64_t inverse_ = UINT64_MAX;
};

}  // namespace larder::detail
