#include <larder/core/error.hpp>
#include <larder/paged/detail/loops/loop.hpp>

#include "core/text.hpp"
#include "paged/paged_array.hpp"

namespace larder::detail {
namespace {

thread_local Binder* innermost_binder = nullptr;

bool is_same_part(const PagedArray& array, const Selection* one, const Selection* other) {
  if (one == other || (one != nullptr && other != nullptr)) return one == other || *one == *other;
  return array.is_open() &&
         *(one != nullptr ? one : other) == Selection::of(array.traffic().grid().whole());
}

Window in_own_axes(Window window, Selection& selection) {
  for (std::size_t axis = 0; axis < selection.array_rank; ++axis) {
    if (window.is_of_a_copy) selection.end[axis] -= std::exchange(selection.begin[axis], 0);
    window.bias += static_cast<std::ptrdiff_t>(selection.begin[axis]) * window.strides[axis];
  }
  for (std::size_t own = 0; own < selection.rank; ++own)
    window.strides[own] = window.strides[selection.axes[own]];
  return window;
}

}  // namespace

Binder::Binder(std::span<const Declaration> declarations, std::span<const Window> windows)
    : declarations_(declarations), windows_(windows), seen_(declarations.size()) {
  outer_ = std::exchange(innermost_binder, this);
}

Binder::~Binder() { innermost_binder = outer_; }

Binder* Binder::current() noexcept { return innermost_binder; }

Window Binder::bind(const PagedArray* array, const void* iteration, Selection* selection) noexcept {
  Window window;
  bool is_declared = false;
  for (std::size_t i = 0; i < declarations_.size(); ++i) {
    if (!declarations_[i].view->is_of(array) ||
        !is_same_part(*array, declarations_[i].selection, selection))
      continue;
    seen_[i] = is_declared = true;
    if (!windows_.empty()) window = windows_[i];
  }
  if (!is_declared && stranger_ == nullptr) {
    stranger_ = array;
    is_stranger_a_part_ = selection != nullptr;
  }
  if (selection != nullptr) window = in_own_axes(window, *selection);
  try {
    if (window.watch != nullptr) iterations_.push_back(iteration);
  } catch (const std::bad_alloc&) {
    is_complete_ = false;
  }
  return window;
}

void Binder::require_declared(std::string_view label, bool ignoring_others) const {
  const auto refuse = [&](const std::string& cause) {
    throw UsageError(concat("the loop ", quote(label), " is refused: ", cause));
  };
  for (const Declaration& declaration : declarations_) declaration.view->array();
  if (stranger_ != nullptr && !ignoring_others) {
    refuse(concat("its functor holds ", is_stranger_a_part_ ? "a subview of " : "the paged View ",
                  quote(stranger_->name()),
                  ", which is not declared; add it to uses(...) or, if the loop leaves it alone, "
                  "write uses(...).ignoring_others()"));
  }
  for (std::size_t i = 0; i < declarations_.size(); ++i) {
    if (seen_[i]) continue;
    refuse(concat("it declares ", quote(declarations_[i].view->label()),
                  ", but its functor holds no copy of that View; capture it by value, or leave it "
                  "out of uses(...)"));
  }
}

// A copy that lies outside the functor, as in a std::vector, can only be used on the host.
std::vector<std::uint32_t> Binder::iterations_in(const void* functor, std::size_t bytes) const {
  if (!is_complete_) throw std::bad_alloc();
  std::vector<std::uint32_t> places;
  for (const void* const iteration : iterations_) {
    const std::uintptr_t place =
        reinterpret_cast<std::uintptr_t>(iteration) - reinterpret_cast<std::uintptr_t>(functor);
    if (place < bytes) places.push_back(static_cast<std::uint32_t>(place));
  }
  return places;
}

}  // namespace larder::detail
