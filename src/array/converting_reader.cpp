#include <cmath>
#include <cstdint>
#include <cstring>

#include "array/reader.hpp"

namespace larder::detail {
namespace {

using Kind = ElementType::Kind;
using Conversion = void (*)(std::span<const std::byte>, std::span<std::byte>);

struct Float16 {
  std::uint16_t bits;

  explicit operator float() const {
    const int exponent = (bits >> 10) & 31;
    const auto fraction = static_cast<float>(bits & 1023);
    const float special = fraction == 0 ? INFINITY : NAN;
    const float finite =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    return std::copysign(exponent == 31 ? special : finite, (bits >> 15) != 0 ? -1.0F : 1.0F);
  }
  explicit operator double() const { return static_cast<float>(*this); }
};

template <class From, class To>
void convert(std::span<const std::byte> in, std::span<std::byte> out) {
  for (std::size_t i = 0; i < in.size() / sizeof(From); ++i) {
    From from{};
    std::memcpy(&from, &in[i * sizeof(From)], sizeof from);
    const auto to = static_cast<To>(from);
    std::memcpy(&out[i * sizeof(To)], &to, sizeof to);
  }
}

template <class To, class... From>
Conversion among(ElementType from) {
  Conversion found = nullptr;
  ((found = from == element_type_of<From>() ? convert<From, To> : found), ...);
  return found;
}

template <class To>
Conversion conversion_to(ElementType from) {
  if (from == ElementType{Kind::real, 2}) return convert<Float16, To>;
  if (from.kind == Kind::boolean) return convert<std::uint8_t, To>;
  return among<To, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
               std::uint16_t, std::uint32_t, std::uint64_t, float, double>(from);
}

Conversion conversion(ElementType from, ElementType to) {
  if (to == element_type_of<double>()) return conversion_to<double>(from);
  return to == element_type_of<float>() ? conversion_to<float>(from) : nullptr;
}

class ConvertingReader final : public Reader {
 public:
  ConvertingReader(std::unique_ptr<Reader> from, ElementType to)
      : Reader({to, from->info().shape}),
        convert_(conversion(from->info().type, to)),
        from_(std::move(from)) {}

  void read(std::size_t first_row, std::size_t rows, std::span<std::byte> out) const override {
    std::vector<std::byte> stored(out.size() / info().type.bytes * from_->info().type.bytes);
    from_->read(first_row, rows, stored);
    convert_(stored, out);
  }

  void read_ahead(std::size_t first_row, std::size_t rows) const noexcept override {
    from_->read_ahead(first_row, rows);
  }

 private:
  Conversion convert_;
  std::unique_ptr<Reader> from_;
};

}  // namespace

bool can_convert(ElementType from, ElementType to) { return conversion(from, to) != nullptr; }

std::unique_ptr<Reader> make_converting_reader(std::unique_ptr<Reader> from, ElementType to) {
  return std::make_unique<ConvertingReader>(std::move(from), to);
}

}  // namespace larder::detail
