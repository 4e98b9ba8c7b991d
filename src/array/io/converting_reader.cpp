
#include <cstdint>
#include <cstring>

#include "array/formats/dtype.hpp"
#include "array/io/reader.hpp"

namespace larder::detail {
namespace {

using Conversion = void (*)(std::span<const std::byte>, std::span<std::byte>);

struct Float16 {
  std::uint16_t bits;

  explicit operator float() const { return from_float16(bits); }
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
  if (from == ElementType{ElementType::Kind::real, 2}) return convert<Float16, To>;
  if (from.kind == ElementType::Kind::boolean) return convert<std::uint8_t, To>;
  return among<To, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
               std::uint16_t, std::uint32_t, std::uint64_t, float, double>(from);
}

Conversion conversion(ElementType from, ElementType to) {
  if (to == element_type_of<double>()) return conversion_to<double>(from);
  return to == element_type_of<float>() ? conversion_to<float>(from) : nullptr;
}

class ConvertingReader final : public Reader {
 public:
  ConvertingReader(std::shared_ptr<Reader> from, ElementType to)
      : Reader({to, from->info().shape}),
        convert_(conversion(from->info().type, to)),
        from_(std::move(from)) {}

  void read(const StridedSpan& out) const override {
    const Axes order = c_order(out.section.rank());
    const StridedBox narrow = StridedBox::dense(out.section, order, from_->info().type.bytes);
    const StridedBox wide = StridedBox::dense(out.section, order, out.element);
    Bytes stored(narrow.bytes());
    from_->read({narrow, stored.data()});
    if (out.matches(wide)) return convert_(stored, {out.data, wide.bytes()});
    Bytes converted(wide.bytes());
    convert_(stored, converted);
    copy(out, {wide, converted.data()});
  }

  void read_ahead(const Section& section) const override { from_->read_ahead(section); }
  std::size_t requests_at_once() const override { return from_->requests_at_once(); }
  Axes unit() const override { return from_->unit(); }

 private:
  Conversion convert_;
  std::shared_ptr<Reader> from_;
};

}  // namespace

bool can_convert(ElementType from, ElementType to) { return conversion(from, to) != nullptr; }

std::shared_ptr<Reader> make_converting_reader(std::shared_ptr<Reader> from, ElementType to) {
  return std::make_shared<ConvertingReader>(std::move(from), to);
}

}  // namespace larder::detail
