#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <span>
#include <type_traits>

#include <larder/array/element_type.hpp>
#include <larder/array/section.hpp>
#include <larder/backend/detail/tensor_kinds.hpp>
#include <larder/spaces/detail/kokkos_adapter.hpp>

// What <larder/dlpack.hpp> does for every type of View. None of it needs DLPack's header, so the
// library builds without that.
namespace larder::detail {

struct TensorType {
  /// DLPack's numbers.
  enum Code : std::uint8_t {
    signed_integer = 0,
    unsigned_integer = 1,
    real = 2,
    brain_real = 4,
    complex = 5,
    boolean = 6
  };

  std::uint8_t code = 0;
  std::uint8_t bits = 0;
  std::uint16_t lanes = 1;

  bool operator==(const TensorType&) const = default;
};

template <class T>
constexpr TensorType tensor_type_of() {
  constexpr auto bits = static_cast<std::uint8_t>(8 * sizeof(T));
  if constexpr (std::is_same_v<T, bool>) {
    return {TensorType::boolean, bits};
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    return {std::is_signed_v<T> ? TensorType::signed_integer : TensorType::unsigned_integer, bits};
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double> ||
                       std::is_same_v<T, Kokkos::Experimental::half_t>) {
    return {TensorType::real, bits};
  } else if constexpr (std::is_same_v<T, Kokkos::Experimental::bhalf_t>) {
    return {TensorType::brain_real, bits};
  } else {
    static_assert(std::is_same_v<T, Kokkos::complex<float>> ||
                      std::is_same_v<T, Kokkos::complex<double>> ||
                      (is_complex<T> && sizeof(T) <= 16),
                  "DLPack has booleans, integers, and reals and complex numbers up to double");
    return {TensorType::complex, bits};
  }
}

struct TensorDevice {
  int kind = tensor_kind::cpu;
  int id = 0;
};

/// A `DLTensor`.
struct Tensor {
  void* data = nullptr;
  TensorDevice device;
  int rank = 0;
  TensorType type;
  const std::int64_t* shape = nullptr;
  const std::int64_t* strides = nullptr;  ///< Null for C order.
  std::uint64_t byte_offset = 0;
};

/// What a type of View needs of a tensor.
struct TensorNeeds {
  enum class Layout : std::uint8_t { left, right, stride };

  TensorType type;
  std::size_t alignment = 1;
  Axes fixed_extents;  ///< One for each axis, and zero where any will do.
  Layout layout = Layout::right;
  bool is_written = true;
  Where where = Where::host;
  int device = 0;
  tensor_kind::Kinds kinds = tensor_kind::of_this_build;
};

struct CheckedTensor {
  void* first = nullptr;
  Axes extents;
  Axes strides;  ///< All positive.
};

/// Throws a `UsageError` that says what the tensor has and the View needs.
CheckedTensor check_tensor(const Tensor& tensor, const TensorNeeds& needs);

/// Where a View is, by its record. Throws `UsageError` if it has elements that it does not own.
TensorDevice device_to_lend_from(BaseRecord* record, Where where, bool is_empty);
/// The device of Kokkos's default instance, or 0.
int default_tensor_device();
bool is_pooled_record(BaseRecord* record);

}  // namespace larder::detail
