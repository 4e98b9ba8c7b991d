#include "array/formats/npy.hpp"

#include <charconv>
#include <utility>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/formats/dtype.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t longest_header = MiB;
constexpr std::size_t most_header_axes = 64;

// Reads the Python dictionary that a header holds.
class Literal {
 public:
  explicit Literal(std::string_view text) : rest_(text) {}

  bool skip(std::string_view token) {
    rest_ = strip(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!skip(token)) fail(quote(token));
  }

  std::string_view string() {
    const char mark = skip("'") ? '\'' : skip("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(mark);
    if (mark == '\0' || end == std::string_view::npos) fail("a string");
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  bool boolean() {
    if (skip("True")) return true;
    if (!skip("False")) fail("True or False");
    return false;
  }

  std::vector<std::size_t> shape() {
    std::vector<std::size_t> extents;
    expect("(");
    list(")", [&] {
      if (extents.size() == most_header_axes) fail(concat("at most ", most_axes, " axes"));
      extents.push_back(number());
    });
    return extents;
  }

  // Items between commas, up to `close`.
  template <class Item>
  void list(std::string_view close, const Item& item) {
    while (!skip(close)) {
      item();
      if (skip(",")) continue;
      expect(close);
      return;
    }
  }

 private:
  std::size_t number() {
    rest_ = strip(rest_);
    std::size_t value = 0;
    const char* const first = std::to_address(rest_.begin());
    const auto [end, status] = std::from_chars(first, first + rest_.size(), value);
    if (status == std::errc::result_out_of_range) throw FormatError("an extent of it overflows");
    if (status != std::errc{}) fail("an extent");
    rest_.remove_prefix(static_cast<std::size_t>(end - first));
    skip("L");  // Python 2 wrote it after long integers.
    return value;
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw FormatError(
        concat("its header is damaged: expected ", expected, " at ", quote(rest_.substr(0, 24))));
  }

  std::string_view rest_;
};

void read_type(Literal& header, FlatLayout& layout) {
  if (header.skip("[")) {
    throw FormatError("it has a structured dtype; save the fields that you need as a plain array");
  }
  const Dtype dtype = parse_dtype(header.string());
  layout.info.type = dtype.type;
  layout.swap_bytes = dtype.swap_bytes;
}

void read_dictionary(std::string_view text, FlatLayout& layout) {
  Literal header(text);
  unsigned seen = 0;
  header.expect("{");
  header.list("}", [&] {
    const std::string_view key = header.string();
    header.expect(":");
    if (key == "descr") {
      read_type(header, layout);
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

FlatLayout read_npy_header(const Object& file) {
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
  FlatLayout layout{.info = {}, .offset = start + length};
  read_dictionary(read_text(file, start, length), layout);
  return layout;
}

std::string npy_header(const ArrayInfo& info) {
  std::string text =
      concat("{'descr': '", dtype_code(info.type), "', 'fortran_order': False, 'shape': (");
  for (std::size_t axis = 0; axis < info.shape.size(); ++axis) {
    text += concat(axis > 0 ? ", " : "", info.shape[axis]);
  }
  text += info.shape.size() == 1 ? ",), }" : "), }";
  constexpr std::size_t preamble = npy_magic.size() + 4;
  text.resize(round_up(preamble + text.size() + 1, 64) - preamble - 1, ' ');
  text += '\n';
  return concat(npy_magic, '\x01', '\0', static_cast<char>(text.size() % 256),
                static_cast<char>(text.size() / 256), text);
}

}  // namespace larder::detail
