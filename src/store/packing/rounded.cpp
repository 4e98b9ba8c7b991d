// A rounded blob is the tolerance that zfp was given, the length of its stream, that stream and, if
// it has elements that are not finite, a blob of those among zeros, packed exactly.

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

#include <larder/core/error.hpp>

#include "core/system/system.hpp"
#include "store/packing/packers.hpp"
#include "store/packing/zfp_module.hpp"

namespace larder::detail {
namespace {

struct Header {
  double aim;
  std::size_t stream_bytes;
};

Rounding aiming_at(double aim, Rounding rounding) {
  rounding.tolerance = aim;
  return rounding;
}

// zfp's errors stay below about a half of what it is allowed on two axes, and a quarter on three.
double bold_aim(const Rounding& rounding) {
  const double slack = rounding.extents[2] != 0 ? 4 : rounding.extents[1] != 0 ? 2 : 1;
  return rounding.is_cautious ? rounding.tolerance : std::min(slack * rounding.tolerance, DBL_MAX);
}

const ZfpModule* zfp_module() {
#ifdef LARDER_ZFP_MODULE
  static const auto* const module =
      static_cast<const ZfpModule*>(load_module(LARDER_ZFP_MODULE, zfp_module_symbol));
  return module;
#else
  return nullptr;
#endif
}

template <class Number>
std::span<Number> numbers_in(ByteView bytes) {
  return {reinterpret_cast<Number*>(const_cast<std::byte*>(bytes.data())),
          bytes.size() / sizeof(Number)};
}

// Moves what is not finite to the result, and leaves the number before it, which costs zfp least.
template <class Number>
Bytes take_out_specials(std::span<Number> numbers) {
  Bytes specials(numbers.size_bytes(), std::byte{0});
  Number last = 0;
  for (std::size_t i = 0; i < numbers.size(); last = numbers[i++]) {
    if (std::isfinite(numbers[i])) continue;
    std::memcpy(&specials[i * sizeof(Number)], &numbers[i], sizeof(Number));
    numbers[i] = last;
  }
  return specials;
}

// A difference that was rounded to the tolerance may have been above it.
template <class Number>
bool is_within(std::span<Number> first, std::span<Number> second, double tolerance) {
  std::size_t misses = 0;
  for (std::size_t i = 0; i < first.size(); ++i)
    misses += std::abs(static_cast<double>(first[i]) - static_cast<double>(second[i])) < tolerance
                  ? 0
                  : 1;
  return misses == 0;
}

template <class Number>
std::optional<Bytes> round_numbers(ByteView bytes, const Rounding& rounding, std::size_t most) {
  Bytes finite;
  std::optional<Bytes> specials = Bytes();
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(Number) != 0)
    bytes = finite = copy_of(bytes);
  if (!std::ranges::all_of(numbers_in<Number>(bytes),
                           [](Number each) { return std::isfinite(each); })) {
    if (finite.empty()) bytes = finite = copy_of(bytes);
    specials = pack_exactly(take_out_specials(numbers_in<Number>(finite)), sizeof(Number), most);
  }
  if (!specials) return std::nullopt;
  Bytes rounded(bytes.size());
  for (double aim = bold_aim(rounding);; aim = rounding.tolerance) {
    const Bytes stream = zfp_module()->pack(aiming_at(aim, rounding), bytes.data());
    if (stream.empty() || sizeof(Header) + stream.size() + specials->size() > most)
      return std::nullopt;
    if (zfp_module()->unpack(aiming_at(aim, rounding), stream, rounded.data()) &&
        is_within(numbers_in<Number>(bytes), numbers_in<Number>(rounded), rounding.tolerance)) {
      const Header header{aim, stream.size()};
      Bytes packed = copy_of(std::as_bytes(std::span(&header, 1)));
      append(packed, stream);
      append(packed, *specials);
      return packed;
    }
    if (aim == rounding.tolerance) return std::nullopt;
  }
}

template <class Number>
void put_back_specials(ByteView packed, std::span<std::byte> out) {
  Bytes specials(out.size());
  unpack_exactly(packed, specials);
  const std::span<Number> numbers = numbers_in<Number>(specials);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (!std::isfinite(numbers[i]))
      std::memcpy(&out[i * sizeof(Number)], &numbers[i], sizeof(Number));
  }
}

}  // namespace

bool has_rounding() { return zfp_module() != nullptr; }

std::optional<Bytes> pack_rounded(ByteView bytes, const Rounding& rounding, std::size_t most) {
  if (!has_rounding()) return std::nullopt;
  return (rounding.has_doubles ? round_numbers<double> : round_numbers<float>)(bytes, rounding,
                                                                               most);
}

void unpack_rounded(ByteView packed, const Rounding& rounding, std::span<std::byte> out) {
  if (reinterpret_cast<std::uintptr_t>(out.data()) % (rounding.has_doubles ? 8 : 4) != 0) {
    Bytes aligned(out.size());
    unpack_rounded(packed, rounding, aligned);
    std::ranges::copy(aligned, out.begin());
    return;
  }
  Header header{};
  std::memcpy(&header, packed.data(), sizeof header);
  packed = packed.subspan(sizeof header);
  if (!zfp_module()->unpack(aiming_at(header.aim, rounding), packed.first(header.stream_bytes),
                            out.data()))
    throw StoreError("a rounded page cannot be unpacked");
  if (const ByteView specials = packed.subspan(header.stream_bytes); !specials.empty())
    (rounding.has_doubles ? put_back_specials<double> : put_back_specials<float>)(specials, out);
}

}  // namespace larder::detail
