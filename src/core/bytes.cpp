#include "core/bytes.hpp"

#include <resolv.h>

#include <array>
#include <cstring>

#include <larder/core/size.hpp>

#if LARDER_HAS_ISAL
#include <isa-l/crc.h>
#endif

namespace larder::detail {

Bytes copy_of(ByteView bytes) {
  Bytes copy;
  append(copy, bytes);
  return copy;
}

void append(Bytes& to, ByteView bytes) {
  if (bytes.empty()) return;
  to.resize(to.size() + bytes.size());
  std::memcpy(&to[to.size() - bytes.size()], bytes.data(), bytes.size());
}

std::uint64_t read_little_endian(ByteView bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) value = value << 8 | std::uint64_t(bytes[i]);
  return value;
}

void write_little_endian(std::span<std::byte> bytes, std::uint64_t value) {
  for (std::byte& byte : bytes) {
    byte = static_cast<std::byte>(value);
    value >>= 8;
  }
}

std::string to_base64(ByteView bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  ::b64_ntop(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), text.data(),
             text.size() + 1);
  return text;
}

std::optional<Bytes> from_base64(const std::string& text) {
  Bytes bytes(text.size() + 1);
  const int size =
      ::b64_pton(text.c_str(), reinterpret_cast<unsigned char*>(bytes.data()), bytes.size());
  if (size < 0) return std::nullopt;
  bytes.resize(static_cast<std::size_t>(size));
  return bytes;
}

#if LARDER_HAS_ISAL

std::uint32_t crc32c_of(ByteView bytes) {
  std::uint32_t sum = UINT32_MAX;
  for (std::size_t at = 0; at < bytes.size(); at += GiB) {
    auto* const data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(&bytes[at]));
    sum = crc32_iscsi(data, static_cast<int>(std::min(GiB, bytes.size() - at)), sum);
  }
  return ~sum;
}

#else

std::uint32_t crc32c_of(ByteView bytes) {
  // tables[k][b] is the sum of the byte b followed by k zeros.
  static constexpr auto tables = [] {
    std::array<std::array<std::uint32_t, 256>, 8> made{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t sum = byte;
      for (auto& table : made) {
        for (int bit = 0; bit < 8; ++bit) sum = sum >> 1 ^ (sum % 2 * 0x82F63B78);
        table[byte] = sum;
      }
    }
    return made;
  }();
  std::uint32_t sum = UINT32_MAX;
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
    const std::uint64_t word = read_little_endian(bytes.first(8)) ^ sum;
    sum = 0;
    for (std::size_t k = 0; k < 8; ++k) sum ^= tables[7 - k][word >> (8 * k) & 255];
  }
  for (const std::byte byte : bytes) sum = sum >> 8 ^ tables[0][(sum ^ std::uint32_t(byte)) & 255];
  return ~sum;
}

#endif

}  // namespace larder::detail
