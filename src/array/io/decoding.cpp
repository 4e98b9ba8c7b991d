#include "array/io/decoding.hpp"

#include <charconv>
#include <cmath>
#include <limits>

#include <larder/core/error.hpp>

#include "array/formats/numbers.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

constexpr std::array packing_names{"scale_factor", "add_offset", "_FillValue", "missing_value",
                                   "_Unsigned"};

// Some writers put numbers in text.
std::vector<double> numbers_meant(const Attribute& attribute) {
  const auto* const text = std::get_if<std::string>(&attribute.value());
  if (text == nullptr) return numbers_in(attribute);
  const std::string_view digits = strip(*text);
  const char* const end = digits.data() + digits.size();
  double number = 0;
  const auto [stop, status] = std::from_chars(digits.data(), end, number);
  return status == std::errc{} && stop == end ? std::vector{number} : std::vector<double>();
}

const Attribute* attribute_in(const Attributes& all, const std::string& name) {
  const auto found = all.find(name);
  return found != all.end() ? &found->second : nullptr;
}

std::optional<double> factor_in(const Attributes& all, const char* name) {
  const Attribute* const found = attribute_in(all, name);
  if (found == nullptr) return std::nullopt;
  const std::vector<double> numbers = numbers_meant(*found);
  if (numbers.size() == 1 && std::isfinite(numbers[0])) return numbers[0];
  throw FormatError(concat("its attribute ", name, " is not one finite number"));
}

ElementType signed_as_said(ElementType stored, const Attributes& all) {
  const Attribute* const flag = attribute_in(all, "_Unsigned");
  if (flag == nullptr || !is_integer(stored)) return stored;
  const auto* const text = std::get_if<std::string>(&flag->value());
  const bool is_unsigned =
      text != nullptr ? lowercase(strip(*text)) == "true" : numbers_in(*flag) == std::vector{1.0};
  return {is_unsigned ? ElementType::Kind::unsigned_integer : ElementType::Kind::signed_integer,
          stored.bytes};
}

// A long double holds every 64-bit integer.
std::vector<long double> marks_in(const Attribute& attribute) {
  if (const auto* const one = std::get_if<std::int64_t>(&attribute.value()))
    return {static_cast<long double>(*one)};
  if (const auto* const one = std::get_if<std::uint64_t>(&attribute.value()))
    return {static_cast<long double>(*one)};
  if (const auto* const list = std::get_if<std::vector<std::int64_t>>(&attribute.value()))
    return {list->begin(), list->end()};
  std::vector<double> reals = numbers_meant(attribute);
  std::erase_if(reals, [](double each) { return std::isnan(each); });
  return {reals.begin(), reals.end()};
}

struct Packing {
  Packing(ElementType stored, const Attributes& all)
      : raw(signed_as_said(stored, all)),
        is_resigned(raw != stored),
        scale(factor_in(all, "scale_factor")),
        offset(factor_in(all, "add_offset")) {
    for (const char* const name : {"_FillValue", "missing_value"}) {
      if (const Attribute* const found = attribute_in(all, name))
        std::ranges::copy(marks_in(*found), std::back_inserter(missing));
    }
    const auto is_float = [&](const char* name) {
      const Attribute* const found = attribute_in(all, name);
      return found != nullptr && std::holds_alternative<float>(found->value());
    };
    const bool fits_float = raw.bytes <= (is_integer(raw) ? 2U : 4U);
    const bool is_narrow =
        !is_scaled() ? fits_float
                     : is_float("scale_factor") &&
                           (!offset || (is_float("add_offset") && (fits_float || raw.bytes != 4)));
    decoded = !is_scaled() && missing.empty() ? raw
              : is_narrow                     ? element_type_of<float>()
                                              : element_type_of<double>();
  }

  bool is_scaled() const { return scale || offset; }

  /// A mark of the other signedness stands for the same bits.
  template <class Raw>
  std::vector<Raw> missing_as() const {
    std::vector<Raw> marks;
    for (long double mark : missing) {
      if constexpr (std::is_integral_v<Raw>) {
        using Limits = std::numeric_limits<Raw>;
        const long double span = std::ldexp(1.0L, 8 * sizeof(Raw));
        if (is_resigned) mark += mark < Limits::min() ? span : mark > Limits::max() ? -span : 0;
        if (mark < Limits::min() || mark > Limits::max() || mark != std::floor(mark)) continue;
      }
      marks.push_back(static_cast<Raw>(mark));
    }
    return marks;
  }

  ElementType raw;
  bool is_resigned;
  std::optional<double> scale;
  std::optional<double> offset;
  std::vector<long double> missing;
  ElementType decoded;
};

template <class Raw, class Real>
void unpack_values(const Packing& packing, ByteView in, std::span<std::byte> out) {
  const auto scale = static_cast<Real>(packing.scale.value_or(1));
  const auto offset = static_cast<Real>(packing.offset.value_or(-0.0));
  const std::vector<Raw> marks = packing.missing_as<Raw>();
  constexpr Real nan = std::numeric_limits<Real>::quiet_NaN();
  if (marks.size() > 2) {
    return map_numbers<Raw, Real>(in, out, [&](Raw raw) {
      return std::ranges::count(marks, raw) != 0 ? nan : static_cast<Real>(raw) * scale + offset;
    });
  }
  // Adding NaN or nothing is a choice that compilers vectorise.
  const Real marked = marks.empty() ? Real(-0.0) : nan;
  const Raw first = marks.empty() ? Raw{} : marks.front();
  const Raw last = marks.empty() ? Raw{} : marks.back();
  map_numbers<Raw, Real>(in, out, [=](Raw raw) {
    const Real gap = ((raw == first) | (raw == last)) ? marked : Real(-0.0);
    return static_cast<Real>(raw) * scale + offset + gap;
  });
}

void unpack_values(const Packing& packing, ByteView in, std::span<std::byte> out) {
  if (!packing.is_scaled() && packing.missing.empty())
    return cast_numbers(packing.raw, in, packing.raw, out);
  visit_number(packing.raw, [&]<class Raw>(Raw) {
    packing.decoded.bytes == 4 ? unpack_values<Raw, float>(packing, in, out)
                               : unpack_values<Raw, double>(packing, in, out);
  });
}

// The valid range is in the stored type. One in reals beside stored integers is unpacked already.
void unpack_valid_range(const Packing& packing, Attributes& all) {
  Attributes unpacked;
  const bool reverses = packing.scale.value_or(1) < 0;
  for (const std::string name : {"valid_range", "valid_min", "valid_max"}) {
    const Attribute* const found = attribute_in(all, name);
    if (found == nullptr) continue;
    const bool is_whole = std::holds_alternative<std::int64_t>(found->value()) ||
                          std::holds_alternative<std::vector<std::int64_t>>(found->value());
    std::vector<double> bounds = numbers_in(*found);
    if (bounds.empty() || (is_integer(packing.raw) && !is_whole)) continue;
    for (double& bound : bounds) {
      if (packing.is_resigned && bound < 0 && packing.raw.kind != ElementType::Kind::signed_integer)
        bound += std::ldexp(1.0, static_cast<int>(8 * packing.raw.bytes));
      bound = bound * packing.scale.value_or(1) + packing.offset.value_or(0);
    }
    if (reverses) std::ranges::reverse(bounds);
    const std::string other = name == "valid_min" ? "valid_max" : "valid_min";
    unpacked.emplace(reverses && name != "valid_range" ? other : name,
                     bounds.size() == 1 ? Attribute(bounds[0]) : Attribute(bounds));
    all.erase(name);
  }
  all.merge(unpacked);
}

bool can_be_packed(ElementType type) {
  return is_plain_number(type) && type.kind != ElementType::Kind::boolean;
}

}  // namespace

std::vector<std::string> packing_attributes(const Reader& stored) {
  const ElementType type = stored.info().type;
  const Attributes all = stored.annotations().attributes;
  std::vector<std::string> names;
  for (const std::string name : packing_names) {
    const Attribute* const found = can_be_packed(type) ? attribute_in(all, name) : nullptr;
    if (found == nullptr) continue;
    const bool matters = name == "_Unsigned"      ? signed_as_said(type, all) != type
                         : name == "scale_factor" ? numbers_meant(*found) != std::vector{1.0}
                         : name == "add_offset"   ? numbers_meant(*found) != std::vector{0.0}
                                                  : !marks_in(*found).empty();
    if (matters) names.push_back(name);
  }
  return names;
}

std::shared_ptr<Reader> make_decoding_reader(std::shared_ptr<Reader> stored) {
  const Attributes all = stored->annotations().attributes;
  const bool has_any =
      std::ranges::any_of(packing_names, [&](const char* name) { return all.contains(name); });
  if (!has_any || !can_be_packed(stored->info().type)) return stored;
  if (stored->info().type == ElementType{ElementType::Kind::real, 2})
    stored = make_converting_reader(std::move(stored), element_type_of<float>());
  const Packing packing(stored->info().type, all);
  return make_mapping_reader(
      std::move(stored), packing.decoded,
      [packing](ByteView in, std::span<std::byte> out) { unpack_values(packing, in, out); },
      [packing](Annotations& annotations) {
        for (const char* const name : packing_names) annotations.attributes.erase(name);
        if (packing.is_scaled() || packing.is_resigned)
          unpack_valid_range(packing, annotations.attributes);
      });
}

}  // namespace larder::detail
