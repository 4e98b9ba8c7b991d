// Undoes the filters of numcodecs, which are arithmetic that no C library has.

#include <larder/core/error.hpp>

#include "array/formats/numbers.hpp"
#include "array/geometry/strided.hpp"
#include "array/zarr/codecs/codecs.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

std::span<std::byte> room_for(std::size_t bytes, std::span<std::byte> out) {
  if (bytes > out.size()) throw_inflates(out.size());
  return out.first(bytes);
}

std::size_t elements_in(ByteView in, std::size_t element, const Codec& filter) {
  if (in.size() % element == 0) return in.size() / element;
  throw FormatError(concat("its ", codec_names[filter.kind], " data is not whole elements"));
}

std::size_t unshuffle(const Codec& filter, ByteView in, std::span<std::byte> out) {
  const std::size_t count = elements_in(in, filter.element, filter);
  const Section all = Section::whole({count, filter.element});
  copy({{all, {filter.element, 1}, 1}, room_for(in.size(), out).data()},
       {{all, {1, count}, 1}, in.data()});
  return in.size();
}

// HDF5's sum, over big-endian pairs of bytes. It writes 65535 for a multiple of that.
std::size_t check_fletcher32(ByteView in, std::span<std::byte> out) {
  if (in.size() < 4) throw FormatError("it is too short to hold its checksum");
  const ByteView body = in.first(in.size() - 4);
  constexpr std::uint64_t modulus = 65535;
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  for (std::size_t at = 0; at < body.size(); at += 2) {
    low += std::to_integer<std::uint64_t>(body[at]) << 8;
    low += at + 1 < body.size() ? std::to_integer<std::uint64_t>(body[at + 1]) : 0;
    high += low;
    if (at % 65536 != 0) continue;
    low %= modulus;
    high %= modulus;
  }
  const std::uint64_t stored = read_little_endian(in.last(4));
  if (low % modulus != (stored & 0xFFFF) % modulus || high % modulus != (stored >> 16) % modulus)
    throw FormatError("it fails its checksum");
  std::ranges::copy(body, room_for(body.size(), out).begin());
  return body.size();
}

// The first byte counts the unused bits of the last.
std::size_t unpack_bits(ByteView in, std::span<std::byte> out) {
  const std::size_t unused = in.empty() ? 8 : std::to_integer<std::size_t>(in[0]);
  if (unused > 7 || unused > 8 * (in.size() - 1)) throw FormatError("its packed bits are damaged");
  const std::span flags = room_for(8 * (in.size() - 1) - unused, out);
  for (std::size_t i = 0; i < flags.size(); ++i)
    flags[i] = in[1 + i / 8] >> (7 - i % 8) & std::byte{1};
  return flags.size();
}

// Integers wrap, so they are added as unsigned ones.
void accumulate(ElementType type, std::span<std::byte> values) {
  if (is_integer(type)) type.kind = ElementType::Kind::unsigned_integer;
  visit_number(type, [&]<class Number>(Number zero) {
    if constexpr (std::is_unsigned_v<Number> || std::is_floating_point_v<Number>) {
      map_numbers<Number, Number>(values, values,
                                  [sum = static_cast<Number>(-zero)](Number step) mutable {
                                    return sum = static_cast<Number>(sum + step);
                                  });
    }
  });
}

template <class Real>
void unscale(const Codec& filter, ByteView in, std::span<std::byte> out) {
  Bytes reals(in.size() / filter.coded.type.bytes * sizeof(Real));
  cast_numbers(filter.coded.type, in, element_type_of<Real>(), reals);
  map_numbers<Real, Real>(reals, reals, [&](Real coded) {
    return coded / static_cast<Real>(filter.scale) + static_cast<Real>(filter.offset);
  });
  cast_numbers(element_type_of<Real>(), reals, filter.plain.type, out);
}

std::size_t undo_arithmetic(const Codec& filter, ByteView in, std::span<std::byte> room) {
  const std::size_t count = elements_in(in, filter.coded.type.bytes, filter);
  const std::span out = room_for(count * filter.plain.type.bytes, room);
  Bytes swapped = filter.coded.swap_bytes ? copy_of(in) : Bytes();
  swap_byte_order(swapped, filter.coded.type);
  if (filter.coded.swap_bytes) in = swapped;
  if (filter.kind != Codec::fixedscaleoffset) {
    cast_numbers(filter.coded.type, in, filter.plain.type, out);
  } else if (filter.coded.type == element_type_of<float>()) {
    unscale<float>(filter, in, out);
  } else {
    unscale<double>(filter, in, out);
  }
  if (filter.kind == Codec::delta) accumulate(filter.plain.type, out);
  if (filter.plain.swap_bytes) swap_byte_order(out, filter.plain.type);
  return out.size();
}

}  // namespace

std::size_t undo_filter(const Codec& filter, ByteView in, std::span<std::byte> out) {
  switch (filter.kind) {
    case Codec::shuffle:
      return unshuffle(filter, in, out);
    case Codec::fletcher32:
      return check_fletcher32(in, out);
    case Codec::packbits:
      return unpack_bits(in, out);
    default:
      return undo_arithmetic(filter, in, out);
  }
}

}  // namespace larder::detail
