#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace larder::detail {

template <class T>
struct Uninitialised : std::allocator<T> {
  template <class U>
  struct rebind {
    using other = Uninitialised<U>;
  };
  void construct(T* /*at*/) noexcept {}
  void construct(T* at, const T& value) noexcept { *at = value; }
};

/// A buffer that is not zeroed as it grows.
using Bytes = std::vector<std::byte, Uninitialised<std::byte>>;
using ByteView = std::span<const std::byte>;

inline ByteView bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view text_of(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Bytes copy_of(ByteView bytes);
void append(Bytes& to, ByteView bytes);

/// Unsigned integers of up to eight bytes.
std::uint64_t read_little_endian(ByteView bytes);
void write_little_endian(std::span<std::byte> bytes, std::uint64_t value);

std::string to_base64(ByteView bytes);
/// Empty if it is not Base64.
std::optional<Bytes> from_base64(const std::string& text);

/// CRC-32C (Castagnoli).
std::uint32_t crc32c_of(ByteView bytes);

}  // namespace larder::detail
