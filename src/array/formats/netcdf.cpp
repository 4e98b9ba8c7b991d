#include "array/formats/netcdf.hpp"

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/formats/dtype.hpp"
#include "array/formats/numbers.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t longest_netcdf_header = 64 * MiB;

// Big-endian fields in order, read from the file as they are needed.
class NetcdfFields {
 public:
  explicit NetcdfFields(const Object& file) : file_(file), file_size_(file.size()) {
    version_ = static_cast<unsigned char>(take(4)[3]);
    if (version_ != 1 && version_ != 2 && version_ != 5) {
      throw FormatError(concat("it is a netCDF file of version ", version_, ", not of 1, 2 or 5"));
    }
  }

  std::uint64_t number(std::size_t bytes) {
    std::uint64_t value = 0;
    for (const char byte : take(bytes)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }
  std::uint64_t count() { return number(version_ == 5 ? 8 : 4); }
  std::uint64_t offset() { return number(version_ == 1 ? 4 : 8); }
  bool is_unknown(std::uint64_t count) const {
    return count == (version_ == 5 ? UINT64_MAX : UINT32_MAX);
  }

  // The length of a list that begins with `tag`, or is absent.
  std::uint64_t list(std::uint64_t tag) {
    const std::uint64_t found = number(4);
    const std::uint64_t length = count();
    if (found != tag && (found != 0 || length != 0))
      throw FormatError("its netCDF header is damaged");
    return length;
  }

  std::string padded(std::uint64_t items, std::size_t each = 1) {
    const std::size_t bytes = std::min<std::uint64_t>(items, longest_netcdf_header) * each;
    return std::string(take(round_up(bytes, 4)).substr(0, bytes));
  }

  struct Type {
    ElementType element;
    bool is_character;
  };
  Type type() {
    constexpr std::array codes{"i1", "u1", "i2", "i4", "f4", "f8", "u1", "u2", "u4", "i8", "u8"};
    const std::uint64_t code = number(4);
    if (code == 0 || code > codes.size())
      throw FormatError(concat("it has the unknown netCDF type ", code));
    return {parse_dtype(codes[code - 1]).type, code == 2};
  }

  Attributes attributes() {
    Attributes all;
    for (std::uint64_t left = list(12); left > 0; --left) {
      const std::string name = padded(count());
      const auto [element, is_character] = type();
      std::string bytes = padded(count(), element.bytes);
      if (is_little_endian) swap_byte_order(std::as_writable_bytes(std::span(bytes)), element);
      all.emplace(name, is_character ? Attribute(bytes.c_str())
                                     : attribute_of_numbers(element, bytes_of(bytes)));
    }
    return all;
  }

 private:
  std::string_view take(std::size_t bytes) {
    const std::size_t end = at_ + bytes;
    if (end > longest_netcdf_header) throw FormatError("its header is over the limit of 64 MiB");
    if (end > file_size_) throw_truncated(end, file_size_);
    if (const std::size_t had = buffer_.size(); end > had) {
      buffer_.resize(std::min(2 * end + 4 * KiB, file_size_));
      file_.read(had, std::span(buffer_).subspan(had));
    }
    return text_of(buffer_).substr(std::exchange(at_, end), bytes);
  }

  const Object& file_;
  std::size_t file_size_;
  Bytes buffer_;
  std::size_t at_ = 0;
  int version_ = 0;
};

// Variables along the unlimited dimension take turns in the file, a record of each at a time.
void interleave(const std::vector<FlatLayout*>& variables, std::uint64_t records, bool unknown,
                std::size_t file_size) {
  std::size_t record = 0;
  std::size_t start = file_size;
  for (const FlatLayout* const variable : variables) {
    const std::span slice = std::span(variable->info.shape).subspan(1);
    std::size_t bytes = 0;
    try {
      bytes = array_bytes("a record", slice, variable->info.type.bytes);
    } catch (const UsageError&) {
      bytes = largest_size;
    }
    record += round_up(bytes, variables.size() == 1 ? 1 : 4);
    if (record >= largest_size)
      throw FormatError("the size of its records overflows the limit of 2^62 bytes");
    start = std::min(start, variable->offset);
  }
  for (FlatLayout* const variable : variables) {
    variable->record_bytes = record;
    variable->info.shape[0] = unknown && record != 0 ? (file_size - start) / record : records;
  }
}

}  // namespace

NetcdfHeader read_netcdf_header(const Object& file) {
  NetcdfFields fields(file);
  const std::uint64_t records = fields.count();
  std::vector<std::size_t> dimensions;
  std::vector<std::string> names;
  for (std::uint64_t left = fields.list(10); left > 0; --left) {
    names.push_back(fields.padded(fields.count()));
    dimensions.push_back(fields.count());
  }
  NetcdfHeader header{fields.attributes(), {}, {}};
  std::vector<FlatLayout*> unlimited_ones;
  for (std::uint64_t left = fields.list(11); left > 0; --left) {
    const auto [named, is_new] = header.variables.try_emplace(fields.padded(fields.count()));
    if (!is_new) throw FormatError("it has two variables named " + quote(named->first));
    FlatLayout& variable = named->second;
    for (std::uint64_t axes = fields.count(); axes > 0; --axes) {
      const std::uint64_t id = fields.count();
      if (id >= dimensions.size()) throw FormatError("a variable of it has an unknown dimension");
      variable.info.shape.push_back(dimensions[id]);
      if (variable.info.shape.size() <= most_axes)
        variable.annotations.dimension_names.push_back(names[id]);
    }
    variable.annotations.attributes = fields.attributes();
    const auto [element, is_character] = fields.type();
    variable.info.type = element;
    if (is_character) header.of_characters.insert(named->first);
    fields.count();  // Its size, which cannot hold that of a large variable.
    variable.offset = fields.offset();
    variable.swap_bytes = is_little_endian;
    if (!variable.info.shape.empty() && variable.info.shape[0] == 0)
      unlimited_ones.push_back(&variable);
  }
  interleave(unlimited_ones, records, fields.is_unknown(records), file.size());
  return header;
}

}  // namespace larder::detail
