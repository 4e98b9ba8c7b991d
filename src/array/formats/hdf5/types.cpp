// HDF5's types as numbers, and its attributes.

#include <set>

#include <larder/core/error.hpp>

#include "array/formats/hdf5/library.hpp"
#include "array/formats/numbers.hpp"
#include "core/text.hpp"

namespace larder::detail::hdf5 {
namespace {

using Kind = ElementType::Kind;

Id native_of(hid_t type) { return Id(H5Tget_native_type(type, H5T_DIR_ASCEND)); }

MemoryType native_as(Kind kind, hid_t type) {
  Id native = native_of(type);
  const std::size_t bytes = H5Tget_size(native);
  return {std::move(native), {kind, bytes}};
}

MemoryType real_type(hid_t type) {
  std::size_t exponent_bits = 0;
  H5Tget_fields(type, nullptr, nullptr, &exponent_bits, nullptr, nullptr);
  if (H5Tget_size(type) != 2) return native_as(Kind::real, type);
  if (exponent_bits != 5) return native_as(Kind::real, H5T_NATIVE_FLOAT);
  Id half(H5Tcopy(type));
  H5Tset_order(half, H5Tget_order(H5T_NATIVE_FLOAT));
  return {std::move(half), {Kind::real, 2}};
}

std::optional<MemoryType> pair_of_reals(hid_t type) {
  const std::size_t bytes = H5Tget_size(type);
  for (const auto& [real, imaginary] : {std::pair("r", "i"), {"real", "imag"}, {"re", "im"}}) {
    const int first = H5Tget_member_index(type, real);
    if (H5Tget_nmembers(type) != 2 || bytes > 16 || first < 0 ||
        H5Tget_member_index(type, imaginary) < 0 ||
        H5Tget_member_class(type, static_cast<unsigned>(first)) != H5T_FLOAT)
      continue;
    const hid_t part = bytes <= 8 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
    const ElementType number{Kind::complex, 2 * H5Tget_size(part)};
    Id pair(H5Tcreate(H5T_COMPOUND, number.bytes));
    H5Tinsert(pair, real, 0, part);
    H5Tinsert(pair, imaginary, number.bytes / 2, part);
    return MemoryType{std::move(pair), number};
  }
  return std::nullopt;
}

// The library matches the members of records by name, so one that has a single member picks it.
MemoryType field_type(hid_t type, const std::string& field) {
  std::vector<std::string> names;
  for (unsigned member = 0; std::cmp_less(member, H5Tget_nmembers(type)); ++member) {
    const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(type, member),
                                                        H5free_memory);
    names.emplace_back(name ? name.get() : "");
  }
  auto found = std::ranges::find(names, field);
  if (found == names.end()) found = std::ranges::find(names, field.substr(0, field.find('.')));
  if (found == names.end()) throw_no_field(field, names);
  const Id stored(H5Tget_member_type(type, static_cast<unsigned>(found - names.begin())));
  MemoryType inner =
      memory_type_of(stored, field.substr(std::min(found->size() + 1, field.size())));
  Id record(H5Tcreate(H5T_COMPOUND, H5Tget_size(inner.id)));
  checked(H5Tinsert(record, found->c_str(), 0, inner.id));
  inner.id = std::move(record);
  return inner;
}

MemoryType array_type(hid_t type, const std::string& field) {
  MemoryType inner = memory_type_of(Id(H5Tget_super(type)), field);
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = checked(H5Tget_array_dims2(type, extents.data()));
  inner.id = Id(H5Tarray_create2(inner.id, static_cast<unsigned>(rank), extents.data()));
  inner.shape.insert(inner.shape.begin(), extents.begin(), extents.begin() + rank);
  return inner;
}

Attribute attribute_at(hid_t attribute) {
  const Id type(H5Aget_type(attribute));
  const Id space(H5Aget_space(attribute));
  const auto read = [&](hid_t as, void* into) { return H5Aread(attribute, as, into); };
  if (H5Tget_class(type) == H5T_STRING) {
    std::vector<std::string> texts = read_strings(type, space, read);
    if (texts.empty()) return "";
    return texts.size() == 1 ? Attribute(texts[0]) : Attribute(std::move(texts));
  }
  const MemoryType memory = memory_type_of(type);
  const auto count = static_cast<std::size_t>(checked(H5Sget_simple_extent_npoints(space)));
  if (count > most_text_bytes / H5Tget_size(memory.id)) throw FormatError("it is too large");
  Bytes numbers(count * H5Tget_size(memory.id));
  if (count != 0) checked(read(memory.id, numbers.data()));
  ElementType number = memory.number;
  if (number.kind == Kind::complex) number = {Kind::real, number.bytes / 2};
  if (!is_plain_number(number)) throw FormatError("its numbers are too wide");
  return attribute_of_numbers(number, numbers);
}

}  // namespace

MemoryType memory_type_of(hid_t stored, const std::string& field) {
  const H5T_class_t kind = H5Tget_class(stored);
  if (kind == H5T_ARRAY) return array_type(stored, field);
  if (kind == H5T_COMPOUND) {
    std::optional<MemoryType> pair = field.empty() ? pair_of_reals(stored) : std::nullopt;
    return pair ? std::move(*pair) : field_type(stored, field);
  }
  if (!field.empty()) throw_no_field(field, {});
  switch (kind) {
    case H5T_INTEGER:
      return native_as(
          H5Tget_sign(stored) == H5T_SGN_NONE ? Kind::unsigned_integer : Kind::signed_integer,
          stored);
    case H5T_BITFIELD:
      return native_as(Kind::unsigned_integer, stored);
    case H5T_FLOAT:
      return real_type(stored);
#if H5_VERSION_GE(2, 0, 0)
    case H5T_COMPLEX:
      return native_as(Kind::complex, H5Tget_size(stored) <= 8 ? H5T_NATIVE_FLOAT_COMPLEX
                                                               : H5T_NATIVE_DOUBLE_COMPLEX);
#endif
    case H5T_ENUM: {
      const bool is_bool = H5Tget_size(stored) == 1 && H5Tget_nmembers(stored) == 2 &&
                           H5Tget_member_index(stored, "TRUE") >= 0;
      return native_as(
          is_bool ? Kind::boolean : memory_type_of(Id(H5Tget_super(stored))).number.kind, stored);
    }
    default:
      throw FormatError("its elements are not numbers");
  }
}

std::vector<std::string> read_strings(hid_t stored, hid_t space,
                                      const std::function<herr_t(hid_t, void*)>& read) {
  const auto count = static_cast<std::size_t>(checked(H5Sget_simple_extent_npoints(space)));
  const std::size_t width = H5Tget_size(stored);
  if (count > most_text_bytes / std::max<std::size_t>(width, 8))
    throw FormatError("its text is over the limit of 256 MiB");
  if (count == 0) return {};
  const Id memory(H5Tcopy(stored));
  if (H5Tis_variable_str(stored) <= 0) {
    std::string characters(count * width, '\0');
    checked(read(memory, characters.data()));
    std::vector<std::string> texts = texts_along_last_axis({count, width}, characters, {}).texts;
    const bool has_spaces = H5Tget_strpad(stored) == H5T_STR_SPACEPAD;
    for (std::string& text : texts)
      text.resize(has_spaces ? text.find_last_not_of(' ') + 1 : text.size());
    return texts;
  }
  std::vector<char*> pointers(count);
  checked(read(memory, static_cast<void*>(pointers.data())));
  std::vector<std::string> texts;
  for (char* const text : pointers) {
    texts.emplace_back(text != nullptr ? text : "");
    H5free_memory(text);
  }
  return texts;
}

std::optional<Attribute> read_attribute(hid_t object, const char* name) {
  if (H5Aexists(object, name) <= 0) return std::nullopt;
  try {
    return attribute_at(Id(H5Aopen(object, name, H5P_DEFAULT)));
  } catch (const FormatError&) {
    return std::nullopt;
  }
}

Attributes read_attributes(hid_t object) {
  std::set<std::string> names;
  const auto note = [](hid_t /*object*/, const char* name, const H5A_info_t* /*info*/, void* all) {
    static_cast<std::set<std::string>*>(all)->emplace(name);
    return 0;
  };
  checked(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, note, &names));
  for (const char* const own : {"DIMENSION_LABELS", "_Netcdf4Dimid", "_Netcdf4Coordinates",
                                "_NCProperties", "_nc3_strict", "larder"})
    names.erase(own);
  if (read_attribute(object, "CLASS") == Attribute("DIMENSION_SCALE"))
    std::erase_if(names, [](const std::string& name) { return name == "CLASS" || name == "NAME"; });
  Attributes all;
  for (const std::string& name : names) {
    if (auto value = read_attribute(object, name.c_str())) all.emplace(name, std::move(*value));
  }
  return all;
}

}  // namespace larder::detail::hdf5
