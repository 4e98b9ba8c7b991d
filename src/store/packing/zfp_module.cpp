#include "store/packing/zfp_module.hpp"

#include <zfp.h>

#include <new>

namespace larder::detail {
namespace {

template <auto release, class T>
auto owned(T* made) {
  if (made == nullptr) throw std::bad_alloc();
  return std::unique_ptr<T, decltype(release)>(made, release);
}

class Coder {
 public:
  Coder(const Rounding& rounding, const std::byte* numbers) {
    const auto [fast, middle, slow] = rounding.extents;
    zfp_field_set_pointer(field_.get(), const_cast<std::byte*>(numbers));
    zfp_field_set_type(field_.get(), rounding.has_doubles ? zfp_type_double : zfp_type_float);
    zfp_field_set_size_3d(field_.get(), fast, middle, slow);
    zfp_stream_set_accuracy(stream_.get(), rounding.tolerance);
  }

  std::size_t most_bytes() const { return zfp_stream_maximum_size(stream_.get(), field_.get()); }

  /// Returns the bytes of `packed` that it used, or zero.
  template <auto code>
  std::size_t run(ByteView packed) {
    const auto bits =
        owned<stream_close>(stream_open(const_cast<std::byte*>(packed.data()), packed.size()));
    zfp_stream_set_bit_stream(stream_.get(), bits.get());
    return code(stream_.get(), field_.get());
  }

 private:
  std::unique_ptr<zfp_field, void (*)(zfp_field*)> field_ =
      owned<zfp_field_free>(zfp_field_alloc());
  std::unique_ptr<zfp_stream, void (*)(zfp_stream*)> stream_ =
      owned<zfp_stream_close>(zfp_stream_open(nullptr));
};

Bytes pack(const Rounding& rounding, const std::byte* numbers) {
  Coder coder(rounding, numbers);
  Bytes packed(coder.most_bytes());
  packed.resize(coder.run<zfp_compress>(packed));
  return packed;
}

bool unpack(const Rounding& rounding, ByteView packed, std::byte* numbers) {
  return Coder(rounding, numbers).run<zfp_decompress>(packed) != 0;
}

}  // namespace
}  // namespace larder::detail

extern "C" const larder::detail::ZfpModule larder_zfp_module{larder::detail::pack,
                                                             larder::detail::unpack};
