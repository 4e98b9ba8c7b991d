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
constexpr int most_nested = 16;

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

using Fields = std::map<std::string, std::optional<Member>>;

// Only the size matters of text and times, which lie between the fields that can be read.
std::size_t size_of_code(std::string_view code) {
  const std::size_t letter = code.find_first_not_of("<>|=");
  std::size_t count = 0;
  if (letter == std::string_view::npos || code[letter] == 'O')
    throw FormatError("its records hold Python objects; save the fields that you need alone");
  std::from_chars(code.data() + letter + 1, code.data() + code.size(), count);
  return std::min(count, GiB) * (code[letter] == 'U' ? 4 : 1);
}

// Follows the opening bracket of a list of (name, type) or (name, type, shape). Returns its bytes.
std::size_t read_record(Literal& header, Fields& fields, int depth = 0) {
  if (depth == most_nested) throw FormatError("its records are nested too deep");
  std::size_t bytes = 0;
  header.list("]", [&] {
    header.expect("(");
    const bool has_title = header.skip("(");
    std::string name(header.string());
    if (has_title) header.list(")", [&] { name = (header.skip(","), header.string()); });
    header.expect(",");
    Fields inner;
    std::size_t each = 0;
    if (header.skip("[")) {
      each = read_record(header, inner, depth + 1);
    } else {
      const std::string_view code = header.string();
      each = size_of_code(code);
      inner[""] = std::nullopt;
      if (code.find_first_of("biufc") <= 1) {
        const Dtype dtype = parse_dtype(code);
        inner[""] = Member{dtype.type, 0, {}, dtype.swap_bytes};
      }
    }
    const std::vector<std::size_t> shape =
        header.skip(",") ? header.shape() : std::vector<std::size_t>();
    header.expect(")");
    check_readable({{ElementType::Kind::opaque, std::max<std::size_t>(each, 1)}, shape});
    for (auto& [path, member] : inner) {
      if (!path.empty() && !shape.empty()) member.reset();
      if (member) member->offset += bytes;
      if (member && path.empty()) member->shape = shape;
      if (!name.empty()) fields[path.empty() ? name : concat(name, '.', path)] = member;
    }
    bytes += each * Axes(shape).product();
    if (bytes > GiB) throw FormatError("its records are over the limit of 1 GiB");
  });
  return bytes;
}

void read_type(Literal& header, NpyHeader& npy) {
  const Dtype dtype = header.skip("[")
                          ? Dtype{{ElementType::Kind::opaque, read_record(header, npy.fields)}}
                          : parse_dtype(header.string());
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
