#include "array/formats/npy.hpp"

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/formats/dtype.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t longest_header = MiB;

void read_type(Literal& header, NpyHeader& npy) {
  Dtype dtype;
  if (header.skip("[")) {
    npy.record = read_record(header);
    dtype.type.bytes = bytes_of_record(npy.record);
  } else {
    dtype = parse_dtype(header.string());
  }
  npy.layout.info.type = dtype.type;
  npy.layout.swap_bytes = dtype.swap_bytes;
}

std::string from_latin1(std::string_view text) {
  std::string utf8;
  for (const unsigned char code : text) {
    if (code >= 128) utf8 += static_cast<char>(0xC0 | code >> 6);
    utf8 += static_cast<char>(code < 128 ? code : code & 0xBF);
  }
  return utf8;
}

void read_dictionary(std::string_view text, NpyHeader& npy) {
  FlatLayout& layout = npy.layout;
  Literal header(text);
  unsigned seen = 0;
  header.expect("{");
  header.list("}", [&] {
    const std::string_view key = header.string();
    header.expect(":");
    if (key == "descr") {
      read_type(header, npy);
      seen |= 1U;
    } else if (key == "fortran_order") {
      layout.fortran_order = header.boolean();
      seen |= 2U;
    } else if (key == "shape") {
      layout.info.shape = header.shape();
      seen |= 4U;
    } else {
      throw FormatError("its header has the unknown key " + quote(key));
    }
  });
  if (seen != 7) throw FormatError("its header lacks one of descr, fortran_order and shape");
}

std::string read_text(const Object& file, std::size_t offset, std::size_t bytes) {
  if (offset + bytes > file.size()) throw_truncated(offset + bytes, file.size());
  std::string text(bytes, '\0');
  file.read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace

NpyHeader read_npy_header(const Object& file) {
  const int version = static_cast<unsigned char>(read_text(file, npy_magic.size(), 2)[0]);
  if (version < 1 || version > 3) {
    throw FormatError(concat("it is a .npy file of version ", version, ", not of 1 to 3"));
  }
  const std::string length_field = read_text(file, npy_magic.size() + 2, version == 1 ? 2 : 4);
  std::size_t length = 0;
  for (auto byte = length_field.rbegin(); byte != length_field.rend(); ++byte) {
    length = length * 256 + static_cast<unsigned char>(*byte);
  }
  if (length > longest_header) {
    throw FormatError(concat("its header of ", length, " bytes is over the limit of 1 MiB"));
  }
  const std::size_t start = npy_magic.size() + 2 + length_field.size();
  NpyHeader npy{{.info = {}, .offset = start + length}};
  const std::string text = read_text(file, start, length);
  read_dictionary(version == 3 ? text : from_latin1(text), npy);
  return npy;
}

std::string npy_header(const ArrayInfo& info, const std::string& numpy_dtype) {
  const bool is_described = info.type.kind == ElementType::Kind::opaque && !numpy_dtype.empty();
  std::string text =
      concat("{'descr': ", is_described ? numpy_dtype : concat('\'', dtype_code(info.type), '\''),
             ", 'fortran_order': False, 'shape': ", shape_literal(info.shape), ", }");
  // Version 1 has Latin-1, and two bytes for the length.
  const bool is_plain = text.size() < 65000 &&
                        std::ranges::all_of(text, [](unsigned char each) { return each < 128; });
  std::string length(is_plain ? 2 : 4, '\0');
  const std::size_t preamble = npy_magic.size() + 2 + length.size();
  text.resize(round_up(preamble + text.size() + 1, 64) - preamble - 1, ' ');
  text += '\n';
  write_little_endian(std::as_writable_bytes(std::span(length)), text.size());
  return concat(npy_magic, is_plain ? '\x01' : '\x03', '\0', length, text);
}

}  // namespace larder::detail
