#include "array/zarr/zarr_attributes.hpp"

#include <cmath>

#include <larder/core/error.hpp>

#include "array/formats/numbers.hpp"
#include "array/zarr/fill_value.hpp"
#include "array/zarr/structured.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

constexpr const char* dimensions_key = "_ARRAY_DIMENSIONS";

// JSON has no such numbers, so Zarr spells them as text.
bool is_real(const Json& value) {
  return value.is_number() || value == "NaN" || value == "Infinity" || value == "-Infinity";
}

double real_in(const Json& value) {
  return value.is_number() ? value.get<double>() : std::stod(value.get<std::string>());
}

Json json_of_real(double real) {
  if (std::isfinite(real)) return real;
  return std::isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity";
}

Attribute attribute_in(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_unsigned()) return value.get<std::uint64_t>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (is_real(value)) return real_in(value);
  if (value.is_string()) return value.get<std::string>();
  const auto is_list_of = [&](const auto& is_one) {
    return value.is_array() && std::all_of(value.begin(), value.end(), is_one);
  };
  const auto is_huge = [](const Json& each) {
    return each.is_number_unsigned() && each.get<std::int64_t>() < 0;
  };
  if (is_list_of([&](const Json& each) { return each.is_number_integer() && !is_huge(each); }))
    return value.get<std::vector<std::int64_t>>();
  if (is_list_of([&](const Json& each) { return is_real(each) && !is_huge(each); })) {
    std::vector<double> reals;
    for (const Json& each : value) reals.push_back(real_in(each));
    return reals;
  }
  if (is_list_of([](const Json& each) { return each.is_string(); }))
    return value.get<std::vector<std::string>>();
  return Attribute::Json{value.dump()};
}

Json json_in(const Attribute& attribute) {
  return std::visit(
      []<class Held>(const Held& held) -> Json {
        if constexpr (std::is_floating_point_v<Held>) {
          return json_of_real(held);
        } else if constexpr (std::is_same_v<Held, std::vector<double>>) {
          Json reals = Json::array();
          for (const double each : held) reals.push_back(json_of_real(each));
          return reals;
        } else if constexpr (std::is_same_v<Held, Attribute::Json>) {
          return parse_json(held.text, "an attribute");
        } else {
          return held;
        }
      },
      attribute.value());
}

// In version 3, xarray keeps a real `_FillValue` as the Base64 of a double, and fails on any other.
Json packed_mark(const Attribute& mark, ElementType type) {
  const std::vector<double> numbers = numbers_in(mark);
  const auto packed = [&](std::size_t i) {
    const double part = i < numbers.size() ? numbers[i] : 0;
    return to_base64(std::as_bytes(std::span(&part, 1)));
  };
  if (numbers.empty() || !is_standard(type)) return {};
  if (type.kind == ElementType::Kind::complex) return Json::array({packed(0), packed(1)});
  if (type.kind == ElementType::Kind::real) return packed(0);
  const Json plain = json_in(mark);
  const Json one = plain.is_array() ? plain[0] : plain;
  return one.is_string() ? Json() : one;
}

Json unpacked_mark(const Json& mark) {
  if (mark.is_array() && mark.size() == 2)
    return Json::array({unpacked_mark(mark[0]), unpacked_mark(mark[1])});
  const auto bytes = mark.is_string() ? from_base64(mark.get<std::string>()) : std::nullopt;
  if (!bytes || bytes->size() != sizeof(double)) return mark;
  return json_of_real(std::bit_cast<double>(read_little_endian(*bytes)));
}

std::string stated_dtype(const Json& root) {
  const RecordType record = read_structure(root);
  return record.empty() ? "" : record_text(record);
}

// Larder's own note says more than Zarr's types can: padding, shapes and extended precision.
std::string numpy_dtype_in(const Json& root, const Json& own, ElementType type) {
  if (type.kind != ElementType::Kind::opaque) return "";
  if (!own.is_object() || !own.contains("dtype")) return stated_dtype(root);
  const auto noted = own["dtype"].get<std::string>();
  const RecordType record = parse_record(noted);
  const ElementType meant = record.empty() ? parse_dtype(Literal(noted).string()).type
                                           : ElementType{type.kind, bytes_of_record(record)};
  if (meant.bytes != type.bytes)
    throw FormatError(
        concat("its noted dtype ", quote(noted), " has not the size of its elements"));
  return record.empty() ? concat('\'', dtype_code(meant), '\'') : record_text(record);
}

}  // namespace

Attributes read_attributes(const Json& object) {
  Attributes all;
  if (!object.is_object()) return all;
  for (const auto& [name, value] : object.items()) {
    if (name != "larder" && name != dimensions_key && !lowercase(name).starts_with("_nczarr_"))
      all.emplace(name, attribute_in(value));
  }
  return all;
}

Json write_attributes(const Attributes& attributes) {
  Json object = Json::object();
  for (const auto& [name, value] : attributes) object[name] = json_in(value);
  return object;
}

Annotations read_annotations(const Json& root, const Json& attributes, ElementType type) {
  const auto member = [&](const char* key) {
    return attributes.contains(key) ? attributes[key] : Json();
  };
  Annotations all{read_attributes(attributes)};
  const bool is_version2 = root.at("zarr_format") == 2;
  const Json names = root.value("dimension_names", member(dimensions_key));
  for (const Json& name : names.is_array() ? names : Json::array())
    all.dimension_names.push_back(name.is_string() ? name.get<std::string>() : "");
  forget_default_names(all, root.at("shape").get<std::vector<std::size_t>>());
  const Json own = member("larder");
  if (own.is_object()) all.element_name = own.value("element", "");
  all.numpy_dtype = numpy_dtype_in(root, own, type);

  // In version 2, xarray keeps it as the fill value.
  const bool marks_by_fill = is_version2 && !names.is_null() && own.is_null();
  const Json fill = marks_by_fill ? root.value("fill_value", Json()) : Json();
  const Json mark = fill.is_null() ? member("_FillValue") : fill;
  if (!mark.is_null() && is_standard(type)) {
    all.attributes.insert_or_assign(
        "_FillValue", attribute_in(is_version2 || is_integer(type) ? mark : unpacked_mark(mark)));
  }
  return all;
}

Json write_annotations(Json& root, const Annotations& annotations, ElementType type,
                       const Lineage& lineage) {
  Json attributes = write_attributes(annotations.attributes);
  Json& own = attributes["larder"] = {{"format", array_format}};
  if (!annotations.element_name.empty()) own["element"] = annotations.element_name;
  if (!annotations.numpy_dtype.empty() && annotations.numpy_dtype != stated_dtype(root))
    own["dtype"] = annotations.numpy_dtype;
  if (lineage.revision != 0) own["revision"] = {std::to_string(lineage.origin), lineage.revision};
  const Json names =
      dimension_names_of(annotations, root.at("shape").get<std::vector<std::size_t>>());
  if (root.at("zarr_format") == 2) {
    attributes[dimensions_key] = names;
    return attributes;
  }
  if (attributes.erase("_FillValue") != 0) {
    const Json mark = packed_mark(annotations.attributes.at("_FillValue"), type);
    if (!mark.is_null()) attributes["_FillValue"] = mark;
  }
  root["attributes"] = std::move(attributes);
  root["dimension_names"] = names;
  return {};
}

std::string metadata_text(const Json& metadata) {
  return metadata.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Attribute attribute_from_json(std::string_view text) {
  try {
    // It must still be readable from inside an array's metadata, and a group's copy of that.
    const std::string nest(8, '[');
    parse_json(concat(nest, text, std::string(nest.size(), ']')), "it");
    return attribute_in(parse_json(text, "it"));
  } catch (const Json::exception& error) {
    throw UsageError("the attribute is not JSON: " + cause_of(error));
  } catch (const FormatError& error) {
    throw UsageError(concat("the attribute cannot be stored: ", error.what()));
  }
}

std::string json_of(const Attributes& attributes) {
  return metadata_text(write_attributes(attributes));
}

}  // namespace larder::detail
