#include "array/zarr/codecs/parsing.hpp"

#include <larder/core/error.hpp>

#include "array/formats/numbers.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t most_codecs = 16;

std::size_t number_of_codec(std::string_view name) {
  if (name.starts_with("numcodecs.")) name.remove_prefix(10);
  return static_cast<std::size_t>(std::ranges::find(codec_names, name) - codec_names.begin());
}

// NumPy takes `int32` as well as `<i4`.
Dtype filter_type(const Json& options, const char* key, Dtype otherwise) {
  const Json given = options.value(key, Json());
  if (given.is_null()) return otherwise;
  try {
    return {parse_element_type(given.get<std::string>())};
  } catch (const UsageError&) {
    return parse_dtype(given.get<std::string>());
  }
}

void read_arithmetic(Codec& filter, const Json& options, Dtype& elements) {
  const bool is_cast = filter.kind == Codec::astype;
  filter.plain = filter_type(options, is_cast ? "decode_dtype" : "dtype", elements);
  filter.coded = filter_type(options, is_cast ? "encode_dtype" : "astype", filter.plain);
  filter.scale = options.value("scale", 1.0);
  filter.offset = options.value("offset", 0.0);
  const ElementType sum = filter.plain.type;
  const bool can_add = is_integer(sum) || sum.bytes >= 4;
  if (!is_plain_number(sum) || !is_plain_number(filter.coded.type) ||
      (filter.kind == Codec::delta && !can_add))
    throw_unsupported("codec", concat(codec_names[filter.kind], " on ", sum.name()));
  elements = filter.coded;
}

}  // namespace

void throw_unsupported(const char* what, const std::string& name) {
  throw FormatError(concat("it uses the unsupported ", what, ' ', quote(name)));
}

bool is_array_filter(std::string_view name) {
  const std::size_t number = number_of_codec(name);
  return number >= Codec::packbits && number < codec_names.size();
}

void add_codec(Codecs& codecs, std::string_view name, const Json& options, Dtype& elements) {
  const std::size_t number = number_of_codec(name);
  if (number == codec_names.size() || options.value("location", Json()) == "start")
    throw_unsupported("codec", std::string(name));
  if (number == Codec::lzma && options.value("format", Json()) == 3)
    throw_unsupported("codec", "lzma without a header");
  if (codecs.size() == most_codecs)
    throw FormatError(concat("it has more codecs than the limit of ", most_codecs));
  Codec& codec = codecs.emplace_back();
  codec.kind = static_cast<Codec::Kind>(number);
  require_codec(codec.kind);
  const Json level = options.value("level", options.value("clevel", Json()));
  if (level.is_number_integer()) codec.level = level.get<int>();
  codec.compressor = options.value("cname", codec.compressor);
  const Json shuffle = options.value("shuffle", Json(0));
  codec.shuffling = shuffle == 0 || shuffle == "noshuffle"    ? 0
                    : shuffle == 2 || shuffle == "bitshuffle" ? 2
                                                              : 1;
  codec.element = codec.kind == Codec::shuffle
                      ? static_cast<std::size_t>(std::max(options.value("elementsize", 4), 1))
                      : elements.type.bytes;
  if (codec.kind == Codec::packbits) elements = {element_type_of<std::uint8_t>()};
  if (codec.kind >= Codec::delta) read_arithmetic(codec, options, elements);
}

}  // namespace larder::detail
