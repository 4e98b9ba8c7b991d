#pragma once

#include "array/checkpoint/checkpoint.hpp"
#include "store/home/file_system.hpp"
#include "support/support.hpp"

namespace larder::test {

using detail::Array;
using Values = std::vector<std::uint32_t>;

/// Tests have no power cuts to fear, and flushing would be most of their time.
struct UnflushedDisk : detail::FileSystem {
  void sync(const Path& /*path*/) override {}
};

inline Store store_at(
    const std::filesystem::path& folder, std::size_t ram_bytes = 0,
    std::shared_ptr<detail::FileSystem> files = std::make_shared<UnflushedDisk>()) {
  return Store(std::make_shared<detail::Tiers>(std::vector{detail::make_ram_tier(ram_bytes)},
                                               detail::make_dir_home(folder, std::move(files))));
}

inline detail::ArraySpec spec_of(const Axes& shape, const Axes& page) {
  return {element_type_of<std::uint32_t>(),
          {shape, page, detail::c_order(shape.size()), sizeof(std::uint32_t)}};
}

inline detail::StridedSpan span_on(const Section& section, const Values& values) {
  return {
      detail::StridedBox::dense(section, detail::c_order(section.rank()), sizeof(std::uint32_t)),
      reinterpret_cast<const std::byte*>(values.data())};
}

inline Values values_of(const Array& array) {
  Values values(array.grid().whole().size());
  array.read(span_on(array.grid().whole(), values));
  return values;
}

inline void set_to(Array& array, const Section& section, std::uint32_t value) {
  array.write(span_on(section, Values(section.size(), value)));
}

}  // namespace larder::test
