// Decoders for the filters that HDF5 leaves to plug-ins.

#include <larder/core/error.hpp>

#include "array/formats/hdf5/library.hpp"
#include "array/geometry/grid.hpp"
#include "array/zarr/codecs/codecs.hpp"

namespace larder::detail::hdf5 {
namespace {

thread_local ExpectedChunks* expected = nullptr;

template <Codec::Kind kind>
std::size_t run_filter(unsigned flags, std::size_t /*count*/, const unsigned* /*values*/,
                       std::size_t bytes, std::size_t* capacity, void** buffer) {
  const std::size_t room = encoded_limit(expected != nullptr ? expected->most : largest_page);
  std::unique_ptr<void, herr_t (*)(void*)> plain(H5allocate_memory(room, false), H5free_memory);
  if ((flags & H5Z_FLAG_REVERSE) == 0 || !plain) return 0;
  try {
    const std::size_t size =
        compressor_of(kind).unpack({static_cast<const std::byte*>(*buffer), bytes},
                                   {static_cast<std::byte*>(plain.get()), room});
    // The library would read past the end of a short chunk.
    if (expected != nullptr && size < expected->least) throw FormatError("a chunk is cut short");
    void* const fitted = H5resize_memory(plain.get(), std::max<std::size_t>(size, 1));
    if (fitted == nullptr) return 0;
    static_cast<void>(plain.release());
    H5free_memory(std::exchange(*buffer, fitted));
    return *capacity = size;
  } catch (const std::exception&) {
    if (expected != nullptr) expected->failure = std::current_exception();
    return 0;
  }
}

struct Decoder {
  H5Z_filter_t number;
  Codec::Kind kind;
  H5Z_func_t run;
};

template <Codec::Kind kind>
constexpr Decoder decoder(H5Z_filter_t number) {
  return {number, kind, run_filter<kind>};
}

constexpr std::array decoders{decoder<Codec::bz2>(307), decoder<Codec::lzf>(32000),
                              decoder<Codec::blosc>(32001), decoder<Codec::zstd>(32015)};

std::vector<H5Z_filter_t> filters_of(hid_t creation) {
  std::vector<H5Z_filter_t> filters;
  for (unsigned index = 0; std::cmp_less(index, H5Pget_nfilters(creation)); ++index) {
    filters.push_back(
        H5Pget_filter2(creation, index, nullptr, nullptr, nullptr, 0, nullptr, nullptr));
  }
  return filters;
}

}  // namespace

void provide_filters(hid_t creation) {
  for (const H5Z_filter_t number : filters_of(creation)) {
    const auto* const own = std::ranges::find(decoders, number, &Decoder::number);
    if (own == decoders.end() || H5Zfilter_avail(number) > 0) continue;
    require_codec(own->kind);
    const H5Z_class2_t filter{H5Z_CLASS_T_VERS,       number,  0,       1,
                              codec_names[own->kind], nullptr, nullptr, own->run};
    checked(H5Zregister(&filter));
  }
}

ExpectedChunks::ExpectedChunks(hid_t creation, std::size_t bytes)
    : most(bytes != 0 ? bytes : largest_page) {
  std::vector<H5Z_filter_t> shrinking = filters_of(creation);
  std::erase(shrinking, H5Z_FILTER_SHUFFLE);
  std::erase(shrinking, H5Z_FILTER_FLETCHER32);
  if (shrinking.size() == 1) least = bytes;
  expected = this;
}

ExpectedChunks::~ExpectedChunks() { expected = nullptr; }

void ExpectedChunks::rethrow() const {
  if (failure) std::rethrow_exception(failure);
}

}  // namespace larder::detail::hdf5
