#include "array/zarr/structured.hpp"

#include <larder/core/size.hpp>

#include "array/formats/dtype.hpp"
#include "array/zarr/codecs/parsing.hpp"

namespace larder::detail {
namespace {

// The types of version 3 that are a length in bytes, or a unit of time.
struct NamedCode {
  char letter;
  const char* name;
  std::size_t bytes_each = 0;
};
constexpr std::array<NamedCode, 5> named_codes{{{'V', "raw_bytes", 1},
                                                {'S', "null_terminated_bytes", 1},
                                                {'U', "fixed_length_utf32", 4},
                                                {'M', "numpy.datetime64"},
                                                {'m', "numpy.timedelta64"}}};

bool is_structured(const Json& type) {
  return type.is_object() && type.value("name", Json()) == "structured";
}

std::string code_of_data_type(const Json& type) {
  const auto name = (type.is_string() ? type : type.at("name")).get<std::string>();
  for (const NamedCode& known : named_codes) {
    if (name != known.name) continue;
    const Json& options = type.at("configuration");
    if (known.bytes_each != 0) {
      return concat(known.bytes_each == 1 ? '|' : '<', known.letter,
                    options.at("length_bytes").get<std::size_t>() / known.bytes_each);
    }
    const auto unit = options.at("unit").get<std::string>();
    const auto scale = options.at("scale_factor").get<std::size_t>();
    return concat('<', known.letter, '8',
                  unit == "generic" ? "" : concat('[', scale == 1 ? "" : concat(scale), unit, ']'));
  }
  try {
    return dtype_code(parse_element_type(name));
  } catch (const UsageError&) {
    throw_unsupported("data type", name);
  }
}

RecordType read_fields(const Json& list, int version, int depth) {
  if (depth == deepest_record) throw FormatError("its records are nested too deep");
  if (!list.is_array() || list.empty()) throw FormatError("its structured type has no fields");
  RecordType record;
  for (const Json& item : list) {
    RecordField& field = record.emplace_back(RecordField{item.at(0).get<std::string>()});
    const Json& type = item.at(1);
    if (field.name.find('\\') != std::string::npos) throw_unsupported("field name", field.name);
    if (version == 2 ? type.is_array() : is_structured(type)) {
      field.fields = read_fields(version == 2 ? type : type.at("configuration").at("fields"),
                                 version, depth + 1);
    } else {
      field.code = version == 2 ? type.get<std::string>() : code_of_data_type(type);
    }
    if (item.size() > 2) field.shape = item[2].get<std::vector<std::size_t>>();
  }
  return record;
}

// Null where there is none. Version 3 has no byte order for a field.
Json data_type_of_code(const std::string& code, std::size_t bytes) {
  if (code.size() < 3 || code[0] == '>') return {};
  for (const NamedCode& known : named_codes) {
    if (code[1] != known.letter) continue;
    Json options = {{"length_bytes", bytes}};
    if (known.bytes_each == 0) {
      const std::string step = code.size() > 5 ? code.substr(4, code.size() - 5) : "generic";
      std::size_t scale = 1;
      const char* const unit = std::from_chars(step.data(), step.data() + step.size(), scale).ptr;
      options = {{"unit", unit}, {"scale_factor", scale}};
    }
    return {{"name", known.name}, {"configuration", options}};
  }
  const ElementType type{ElementType::Kind{code[1]}, bytes};
  return is_standard(type) ? Json(type.name()) : Json();
}

Json type_of_field(const RecordField& field, int version) {
  const std::size_t bytes = bytes_of_field(field);
  if (field.shape.empty() && field.code.empty() && version == 3)
    return write_structure(field.fields, version);
  const bool is_named = field.shape.empty() && !data_type_of_code(field.code, bytes).is_null();
  const bool is_swapped = version == 2 && field.shape.empty() && field.code.starts_with('>');
  const std::string code = is_named || is_swapped ? field.code : concat("|V", bytes);
  return version == 2 ? Json(code) : data_type_of_code(code, bytes);
}

}  // namespace

RecordType read_structure(const Json& root) {
  if (root.at("zarr_format") == 2)
    return root.at("dtype").is_array() ? read_fields(root["dtype"], 2, 0) : RecordType();
  const Json& type = root.at("data_type");
  return is_structured(type) ? read_fields(type.at("configuration").at("fields"), 3, 0)
                             : RecordType();
}

Json write_structure(const RecordType& record, int version) {
  Json fields = Json::array();
  for (const RecordField& field : record) {
    std::string name = field.name;
    if (name.empty()) {
      name = concat("_padding", fields.size());
      while (std::ranges::count(record, name, &RecordField::name) != 0) name += '_';
    }
    fields.push_back(Json::array({name, type_of_field(field, version)}));
  }
  if (version == 2) return fields;
  return {{"name", "structured"}, {"configuration", {{"fields", fields}}}};
}

}  // namespace larder::detail
