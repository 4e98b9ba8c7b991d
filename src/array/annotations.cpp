#include "array/annotations.hpp"

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder {
namespace detail {
namespace {

std::string default_dimension_name(const Axes& shape, std::size_t axis) {
  return concat("dim", axis, '_', shape[axis]);
}

}  // namespace

std::vector<std::string> dimension_names_of(const Annotations& annotations, const Axes& shape) {
  std::vector<std::string> names = annotations.dimension_names;
  names.resize(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (names[axis].empty()) names[axis] = default_dimension_name(shape, axis);
  }
  return names;
}

void forget_default_names(Annotations& annotations, const Axes& shape) {
  std::vector<std::string>& names = annotations.dimension_names;
  names.resize(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (names[axis] == default_dimension_name(shape, axis)) names[axis].clear();
  }
  if (std::ranges::all_of(names, &std::string::empty)) names.clear();
}

Annotator setting_attribute(const std::string& name, const std::optional<Attribute>& value) {
  if (name == "larder" || name == "_ARRAY_DIMENSIONS")
    throw UsageError(concat("the attribute ", quote(name), " is the format's own; rename it"));
  if (!value) return [name](Annotations& all) { all.attributes.erase(name); };
  const auto* const json = std::get_if<Attribute::Json>(&value->value());
  return [name, plain = json != nullptr ? attribute_from_json(json->text) : *value](
             Annotations& all) { all.attributes.insert_or_assign(name, plain); };
}

Annotator setting_dimension_names(const std::vector<std::string>& names, const Axes& shape) {
  if (names.size() != shape.size()) {
    throw UsageError(concat("an array of rank ", shape.size(), " has as many dimension names, not ",
                            names.size()));
  }
  for (std::size_t axis = 0; axis < names.size(); ++axis) {
    for (std::size_t other = 0; other < axis; ++other) {
      if (names[axis].empty() || names[axis] != names[other] || shape[axis] == shape[other])
        continue;
      throw UsageError(concat("the dimension ", quote(names[axis]), " cannot have both ",
                              shape[other], " and ", shape[axis], " elements"));
    }
  }
  return [names, shape](Annotations& all) {
    all.dimension_names = names;
    forget_default_names(all, shape);
  };
}

std::vector<double> numbers_in(const Attribute& attribute) {
  return std::visit(
      []<class Held>(const Held& held) -> std::vector<double> {
        if constexpr (std::is_arithmetic_v<Held>) {
          return {static_cast<double>(held)};
        } else if constexpr (std::is_same_v<Held, std::vector<std::int64_t>> ||
                             std::is_same_v<Held, std::vector<double>>) {
          return std::vector<double>(held.begin(), held.end());
        } else {
          return {};
        }
      },
      attribute.value());
}

std::optional<std::string> element_mismatch(const Annotations& stored, std::string_view wanted) {
  if (stored.element_name.empty() || stored.element_name == wanted) return std::nullopt;
  return concat("its elements were stored as ", quote(stored.element_name), ", and this type ",
                wanted.empty() ? "has no larder::element_name" : "is " + quote(wanted));
}

}  // namespace detail

std::vector<double> Attribute::numbers() const {
  std::vector<double> all = detail::numbers_in(*this);
  if (all.empty() && !std::holds_alternative<std::vector<std::int64_t>>(value_) &&
      !std::holds_alternative<std::vector<double>>(value_))
    throw UsageError("the attribute holds no numbers");
  return all;
}

double Attribute::number() const {
  const std::vector<double> all = numbers();
  if (all.size() == 1) return all[0];
  throw UsageError(detail::concat("the attribute holds ", all.size(), " numbers, not one"));
}

const std::string& Attribute::text() const {
  if (const auto* const words = std::get_if<std::string>(&value_)) return *words;
  throw UsageError("the attribute is not text");
}

}  // namespace larder
