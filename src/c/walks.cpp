// Walking through a paged array, a window at a time.

#include <cstring>

#include "array/geometry/grid.hpp"
#include "c/status.hpp"
#include "c/stores.hpp"
#include "core/text.hpp"

namespace larder::c {
namespace {

class Walk : public Held {
 public:
  using Handle = larder_walk;
  static constexpr const char* what = "walk";

  Walk(std::shared_ptr<HeldPaged> paged, int access, bool left, const std::int64_t* window_shape)
      : paged_(std::move(paged)), label_(paged_->array.label()), access_(access), left_(left) {
    if (access < LARDER_READS || access > LARDER_UPDATES)
      refuse_code("an access", access, "larder_reads, _writes or _updates");
    if (access != LARDER_READS) paged_->require_writable();
    const std::size_t rank = paged_->kind.rank;
    Axes window = paged_->array.page_shape();
    if (window_shape != nullptr) {
      window = shape_of("a window of " + label_, static_cast<int>(rank), window_shape);
      detail::checked_extents({window.begin(), window.end()}, rank,
                              "a window of " + detail::quote(label_));
    }
    for (std::size_t axis = 0; axis < rank; ++axis)
      window[axis] = std::max<std::size_t>(std::min(window[axis], paged_->array.shape()[axis]), 1);
    // They come in the order of the pages, whatever the order within them.
    windows_ = {paged_->array.shape(), window,
                paged_->kind.left ? detail::fortran_order(rank) : detail::c_order(rank), 1};
  }

  void finish() override {
    if (memory_ && access_ != LARDER_READS) paged_->write(box_, {label_, window_});
    memory_.reset();
  }

  /// Without data, after the last.
  larder_array next(int type) {
    paged_->require_type(type_of(type));
    finish();
    if (shown_ == windows_.page_count()) return {};
    box_ = windows_.section_of(shown_);
    window_ = dense_array(label_, type, box_.extents(), left_, LARDER_HOST);
    const std::string label = label_ + "/window";
    auto memory = std::make_unique<detail::Allocation>(
        detail::Request{label, box_.size() * type_of(type).bytes, Where::host,
                        type_of(type).in_reports},
        detail::Placement{});
    window_.data = memory->address();
    if (access_ == LARDER_WRITES) {
      std::memset(window_.data, 0, memory->bytes());
    } else {
      paged_->read(box_, {label_, window_});
    }
    memory_ = std::move(memory);
    ++shown_;
    return window_;
  }

  const Section& box() const { return box_; }

 private:
  std::shared_ptr<HeldPaged> paged_;
  std::string label_;
  int access_;
  bool left_;
  detail::Grid windows_;
  std::size_t shown_ = 0;
  Section box_;
  larder_array window_{};
  std::unique_ptr<detail::Allocation> memory_;  ///< Null unless a window is out.
};

}  // namespace
}  // namespace larder::c

int larder_walk_open(larder_paged* paged, int access, int order, const int64_t* window_shape,
                     larder_walk** walk) {
  using namespace larder::c;
  return guarded([&] {
    given(walk, "walk");
    *walk =
        open_handle<Walk>(behind<HeldPaged>(paged), access, is_fortran_order(order), window_shape);
  });
}

int larder_walk_next(larder_walk* walk, int type, larder_array* window, int64_t* begin) {
  using namespace larder::c;
  return guarded([&] {
    given(window, "window");
    const auto held = behind<Walk>(walk);
    *window = held->next(type);
    if (begin != nullptr && window->data != nullptr) std::ranges::copy(held->box().begin, begin);
  });
}

int larder_walk_close(larder_walk* walk) {
  return larder::c::guarded([&] { larder::c::close_handle<larder::c::Walk>(walk); });
}
