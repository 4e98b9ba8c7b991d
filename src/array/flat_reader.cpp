#include <algorithm>
#include <cstring>
#include <numeric>

#include "array/reader.hpp"

namespace larder::detail {
namespace {

template <std::size_t width>
void reverse_each(std::span<std::byte> bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    std::reverse(bytes.data() + at, bytes.data() + at + width);
  }
}

void swap_byte_order(std::span<std::byte> bytes, ElementType type) {
  const std::size_t width = type.bytes / (type.kind == ElementType::Kind::complex ? 2 : 1);
  if (width == 2) reverse_each<2>(bytes);
  if (width == 4) reverse_each<4>(bytes);
  if (width == 8) reverse_each<8>(bytes);
  if (width == 16) reverse_each<16>(bytes);
}

class FlatReader final : public Reader {
 public:
  FlatReader(File file, FlatLayout layout)
      : Reader(layout.info), file_(std::move(file)), layout_(std::move(layout)) {
    const auto& shape = info().shape;
    for (std::size_t axis = 1; axis < shape.size(); ++axis) row_elements_ *= shape[axis];
    layout_.fortran_order = layout_.fortran_order && row_elements_ > 1;
  }

  void read(std::size_t first_row, std::size_t rows, std::span<std::byte> out) const override {
    if (layout_.fortran_order) {
      gather(first_row, rows, out);
    } else {
      file_.read(layout_.offset + first_row * row_bytes(), out);
    }
    if (layout_.swap_bytes) swap_byte_order(out, info().type);
  }

  void read_ahead(std::size_t first_row, std::size_t rows) const noexcept override {
    if (layout_.fortran_order) return;
    file_.read_ahead(layout_.offset + first_row * row_bytes(), rows * row_bytes());
  }

 private:
  std::size_t row_bytes() const { return row_elements_ * info().type.bytes; }

  // In Fortran order, the elements that differ only in their row lie side by side.
  void gather(std::size_t first_row, std::size_t rows, std::span<std::byte> out) const {
    const auto& shape = info().shape;
    const std::size_t width = info().type.bytes;
    std::vector<std::byte> run(rows * width);
    for (std::size_t column = 0; column < row_elements_; ++column) {
      std::size_t stored_column = 0;
      for (std::size_t axis = shape.size() - 1, rest = column; axis > 0; rest /= shape[axis--]) {
        stored_column = stored_column * shape[axis] + rest % shape[axis];
      }
      file_.read(layout_.offset + (stored_column * shape[0] + first_row) * width, run);
      for (std::size_t row = 0; row < rows; ++row) {
        std::memcpy(&out[(row * row_elements_ + column) * width], &run[row * width], width);
      }
    }
  }

  File file_;
  FlatLayout layout_;
  std::size_t row_elements_ = 1;
};

}  // namespace

std::unique_ptr<Reader> make_flat_reader(File file, FlatLayout layout) {
  return std::make_unique<FlatReader>(std::move(file), std::move(layout));
}

}  // namespace larder::detail
