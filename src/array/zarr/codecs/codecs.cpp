#include "array/zarr/codecs/codecs.hpp"

#include <algorithm>
#include <cstring>

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::detail {

void throw_inflates(std::size_t room) {
  throw FormatError(concat("it inflates past the ", room, " bytes of its shape"));
}

void require_codec(Codec::Kind kind) {
  if (kind == Codec::crc32c || kind >= Codec::shuffle || compressor_of(kind).unpack != nullptr)
    return;
  throw FormatError(concat("it uses the codec '", codec_names[kind], "'; install ",
                           compressor_of(kind).package, " and build Larder again"));
}

void require_encodable(const Codecs& codecs) {
  for (const Codec& codec : codecs) {
    if (codec.kind < Codec::lz4) continue;
    throw UsageError(concat("it uses the codec '", codec_names[codec.kind],
                            "', which Larder only reads; open it const or with open_file, or "
                            "convert it"));
  }
}

void verify_checksum(ByteView body, ByteView checksum) {
  if (crc32c_of(body) != read_little_endian(checksum)) throw FormatError("it fails its checksum");
}

std::size_t encoded_limit(const Codecs& codecs, std::size_t plain) {
  std::size_t widest = plain;
  for (const Codec& codec : codecs) {
    if (codec.kind < Codec::delta) continue;
    plain =
        std::min<std::size_t>(plain / codec.plain.type.bytes, 1ULL << 40) * codec.coded.type.bytes;
    widest = std::max(widest, plain);
  }
  return encoded_limit(widest);
}

Encoded encode(const Codecs& codecs, ByteView plain) {
  require_encodable(codecs);
  Encoded done{plain, {}, {}};
  for (const Codec& codec : codecs) {
    if (!done.checksum.empty()) {
      Bytes joined;
      done.append_to(joined);
      done.checksum.clear();
      done.owned = std::move(joined);
      done.body = done.owned;
    }
    if (codec.kind == Codec::crc32c) {
      done.checksum.resize(4);
      write_little_endian(done.checksum, crc32c_of(done.body));
    } else {
      Bytes packed(encoded_limit(done.body.size()));
      packed.resize(compressor_of(codec.kind).pack(codec, done.body, packed));
      done.owned = std::move(packed);
      done.body = done.owned;
    }
  }
  return done;
}

std::size_t decode(const Codecs& codecs, ByteView encoded, std::span<std::byte> out) {
  Bytes between;
  for (std::size_t step = codecs.size(); step-- > 0;) {
    const Codec& codec = codecs[step];
    if (codec.kind == Codec::crc32c) {
      if (encoded.size() < 4) throw FormatError("it is too short to hold its checksum");
      verify_checksum(encoded.first(encoded.size() - 4), encoded.last(4));
      encoded = encoded.first(encoded.size() - 4);
      continue;
    }
    const auto undo = [&](std::span<std::byte> into) {
      return codec.kind >= Codec::shuffle ? undo_filter(codec, encoded, into)
                                          : compressor_of(codec.kind).unpack(encoded, into);
    };
    if (step == 0) return undo(out);
    Bytes unpacked(encoded_limit(codecs, out.size()));
    unpacked.resize(undo(unpacked));
    between = std::move(unpacked);
    encoded = between;
  }
  if (encoded.size() > out.size()) throw_inflates(out.size());
  if (!encoded.empty()) std::memcpy(out.data(), encoded.data(), encoded.size());
  return encoded.size();
}

}  // namespace larder::detail
