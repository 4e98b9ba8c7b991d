#include <chrono>
#include <random>

#include <larder/core/error.hpp>
#include <larder/core/settings.hpp>
#include <larder/core/size.hpp>

#include "array/io/reader.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

// Reading through a gap of this size costs about as much as one more system call, or request.
constexpr std::size_t cheap_gap = 4 * KiB;
constexpr std::size_t cheap_remote_gap = MiB;
constexpr std::size_t largest_detour = 4 * MiB;

class FlatReader final : public Reader {
 public:
  FlatReader(std::shared_ptr<Object> file, const FlatLayout& flat)
      : Reader(flat.info),
        file_(std::move(file)),
        flat_(flat),
        order_(flat.fortran_order ? fortran_order(flat.info.shape.size())
                                  : c_order(flat.info.shape.size())),
        layout_(StridedBox::dense(Section::whole(flat.info.shape), order_, flat.info.type.bytes)) {
    if (flat.record_bytes != 0) {
      if (flat.info.shape[0] > largest_size / flat.record_bytes) {
        throw FormatError("the size of its records overflows the limit of 2^62 bytes");
      }
      layout_.strides[0] = flat.record_bytes;
    }
    if (flat.offset > largest_size) throw FormatError("the offset of its data overflows");
    const std::size_t end = flat.offset + layout_.span();
    if (end > file_->size() && layout_.span() != 0) throw_truncated(end, file_->size());
  }

  void read(const StridedSpan& out) const override {
    Bytes buffer;
    if (!out.section.empty()) read(out, buffer);
  }

  void read_ahead(const Section& section) const override {
    const StridedBox stored = layout_.part(section);
    if (stored.span() == 0 || stored.span() > 4 * stored.bytes()) return;
    const std::size_t offset = flat_.offset + layout_.offset_of(section.begin);
    file_->read_ahead({offset, offset + stored.span()});
  }

  InFile find_in_file(const StridedBox& layout) const override {
    if (flat_.swap_bytes || !layout.matches(layout_.part(layout.section))) return {};
    return {file_->file(), flat_.offset + layout_.offset_of(layout.section.begin)};
  }

  std::size_t requests_at_once() const override {
    return file_->is_remote() ? settings().s3_connections : io_threads;
  }

  // A probe has the system read that place, so each looks at others.
  bool is_cached() const override {
    const auto now = std::chrono::steady_clock::now();
    if (now - probed_.load() < std::chrono::milliseconds(200)) return is_cached_;
    probed_ = now;
    std::mt19937_64 places(static_cast<std::uint64_t>(now.time_since_epoch().count()));
    bool is_all = file_->file() != nullptr && layout_.span() != 0;
    for (int probe = 0; is_all && probe < 16; ++probe)
      is_all = file_->file()->is_cached(flat_.offset + places() % layout_.span()).value_or(false);
    return is_cached_ = is_all;
  }

  Annotations annotations() const override { return flat_.annotations; }

  Axes unit() const override {
    Axes unit = Reader::unit();
    std::size_t wanted = divide_up(cheap_gap, layout_.element);
    for (std::size_t axis = 0; flat_.fortran_order && axis < unit.size(); ++axis) {
      unit[axis] = std::clamp<std::size_t>(info().shape[axis], 1, wanted);
      wanted = divide_up(wanted, unit[axis]);
    }
    return unit;
  }

 private:
  // Halves the section until its gaps are cheaper to read than to skip.
  void read(const StridedSpan& out, Bytes& buffer) const {
    const StridedBox stored = layout_.part(out.section);
    const std::size_t span = stored.span();
    const std::size_t offset = flat_.offset + layout_.offset_of(out.section.begin);
    if (span == stored.bytes() && out.matches(stored))
      return read_swapped(offset, {out.data, span});
    std::size_t place = 0;
    while (out.section.extent(order_[place]) == 1) ++place;
    const std::size_t axis = order_[place];
    const std::size_t slices = out.section.extent(axis);
    const std::size_t waste = span - stored.bytes();
    if (span <= largest_detour && (waste <= stored.bytes() || waste <= slices * cheap_gap_) &&
        !(flat_.swap_bytes && flat_.record_bytes % stored.element != 0)) {
      buffer.resize(span);
      read_swapped(offset, buffer);
      return copy(out, {stored, buffer.data()});
    }
    Section half = out.section;
    half.end[axis] -= slices / 2;
    read(out.part(half), buffer);
    half.begin[axis] = std::exchange(half.end[axis], out.section.end[axis]);
    read(out.part(half), buffer);
  }

  void read_swapped(std::size_t offset, std::span<std::byte> out) const {
    file_->read(offset, out);
    if (flat_.swap_bytes) swap_byte_order(out, info().type);
  }

  std::shared_ptr<Object> file_;
  std::size_t cheap_gap_ = file_->is_remote() ? cheap_remote_gap : cheap_gap;
  FlatLayout flat_;
  Axes order_;
  StridedBox layout_;
  mutable std::atomic<std::chrono::steady_clock::time_point> probed_{};
  mutable std::atomic<bool> is_cached_{false};
};

}  // namespace

void throw_truncated(std::size_t expected, std::size_t found) {
  throw FormatError(concat("it is truncated, shorter than its header says: expected ", expected,
                           " bytes, found ", found));
}

std::shared_ptr<Reader> make_flat_reader(std::shared_ptr<Object> file, const FlatLayout& layout) {
  return std::make_shared<FlatReader>(std::move(file), layout);
}

}  // namespace larder::detail
