#include "paged/transport/traffic.hpp"

#include <array>
#include <bit>
#include <mutex>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace {

Geometry geometry_of(const Grid& grid) {
  Geometry geometry;
  geometry.rank = static_cast<Word>(grid.rank());
  geometry.elements = grid.shape().product();
  geometry.element_bytes = static_cast<Word>(grid.element());
  std::uint64_t row_elements = 1;
  for (std::size_t place = grid.rank(), shift = 0; place-- > 0;) {
    const std::size_t axis = grid.order()[place];
    const auto bits = static_cast<std::size_t>(std::bit_width(grid.page_shape()[axis]));
    geometry.shape[place] = grid.shape()[axis];
    geometry.page_shape[place] = Divisor(grid.page_shape()[axis]);
    geometry.counts[place] = grid.counts()[axis];
    geometry.masks[place] = ((std::uint64_t{1} << bits) - 1) << shift;
    geometry.shifts[place] = static_cast<std::uint8_t>(std::exchange(shift, shift + bits));
    row_elements *= place == 0 ? 1 : std::max<std::size_t>(grid.shape()[axis], 1);
  }
  geometry.row_elements = Divisor(row_elements);
  return geometry;
}

Grid stored_grid(const Array& array) {
  const Grid& own = array.grid();
  return array.source() == nullptr
             ? own
             : Grid(own.shape(), array.source()->unit(), c_order(own.rank()), own.element());
}

// A flat file has no pages, so any in its order will do.
std::optional<Grid> other_grain(const Array& array, const Grid& pages) {
  const Reader* const source = array.source();
  if (pages.rank() < 2 || pages.page_count() == 0) return std::nullopt;
  if (source != nullptr && !source->has_chunks()) {
    const Axes order =
        source->unit().product() == 1 ? c_order(pages.rank()) : fortran_order(pages.rank());
    if (order == pages.order()) return std::nullopt;
    Axes page = Axes::all(pages.rank(), 1);
    for (std::size_t place = page.size(); place-- > 0;) {
      page[order[place]] = std::clamp<std::size_t>(
          pages.page_bytes() / pages.element() / page.product(), 1, pages.shape()[order[place]]);
    }
    return Grid(pages.shape(), page, order, pages.element());
  }
  if (source == nullptr && array.home() == nullptr) return std::nullopt;
  const Grid stored =
      source == nullptr
          ? array.grid()
          : Grid(pages.shape(),
                 grow_block(pages.shape(), source->unit(), pages.element(), pages.page_bytes()),
                 c_order(pages.rank()), pages.element());
  for (std::size_t place = 0; place < pages.rank(); ++place) {
    const std::size_t axis = pages.order()[place];
    const bool is_only_shorter = place == 0 && stored.order() == pages.order();
    if (!is_only_shorter && 2 * pages.page_shape()[axis] <= stored.page_shape()[axis])
      return stored;
  }
  return std::nullopt;
}

}  // namespace

Traffic::Traffic(std::shared_ptr<Array> array, const Grid& pages, std::uint64_t* notice)
    : array_(std::move(array)),
      grid_(pages),
      geometry_(geometry_of(grid_)),
      has_arrays_pages_(grid_.has_same_pages(array_->grid())),
      grain_(other_grain(*array_, grid_)),
      changes_(grid_, notice) {
  array_->add_listener(changes_);
}

Traffic::~Traffic() { array_->remove_listener(changes_); }

Section Traffic::section_of(std::uint64_t page, Fragment fragment) const {
  Section section = grid_.section_of(page & ~private_bit);
  for (Word place = 0; place < geometry_.rank; ++place) {
    const std::size_t axis = grid_.order()[place];
    section.end[axis] = section.begin[axis] + geometry_.field(fragment.end, place);
    section.begin[axis] += geometry_.field(fragment.begin, place);
  }
  return section;
}

StridedSpan Traffic::span_in(std::uint64_t page, Fragment fragment, const std::byte* frame) const {
  return StridedSpan(grid_.strided_box_of(page & ~private_bit), frame)
      .part(section_of(page, fragment));
}

Section Traffic::section_of(const Bounds& box) const {
  Section section = grid_.whole();
  for (std::size_t place = 0; place < grid_.rank(); ++place) {
    section.begin[grid_.order()[place]] = box.begin[place];
    section.end[grid_.order()[place]] = box.end[place];
  }
  return section;
}

template <class Action>
void Traffic::transfer(const char* verb, std::uint64_t page, const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  try {
    action();
  } catch (const std::exception& error) {
    throw PagingError(concat("cannot ", verb,
                             page == no_page ? "" : concat(" page ", page & ~private_bit), " of ",
                             quote(array_->name()), ": ", error.what()));
  }
  stalled_ += (std::chrono::steady_clock::now() - start).count();
}

void Traffic::read(std::uint64_t page, const StridedSpan& out) {
  transfer("load", page,
           [&] { has_arrays_pages_ ? array_->read(page & ~private_bit, out) : array_->read(out); });
  bytes_read_ += out.bytes();
}

void Traffic::read(const StridedSpan& out) {
  transfer("load", grid_.nth_page_of(out.section, 0), [&] { array_->read(out); });
  bytes_read_ += out.bytes();
}

void Traffic::directly(const char* verb, const std::function<void()>& action) {
  transfer(verb, no_page, action);
}

void Traffic::exactly(std::size_t bytes, const std::function<void()>& write) {
  const int count = tolerance_needed_for(bytes) == 0 ? 1 : 0;
  FirstError failure;
  exact_writers_ += count;
  failure.attempt(write);
  exact_writers_ -= count;
  failure.rethrow();
}

void Traffic::count(std::size_t read, std::size_t written) {
  bytes_read_ += read;
  bytes_written_ += written;
}

void Traffic::note_request(const Section& section) {
  if (!array_->reads_parts_of_pages() && !section.empty())
    advice_.note(stored_grid(*array_), section);
}

void Traffic::store(std::uint64_t page, const StridedSpan& in, std::uint64_t revision,
                    std::optional<Changes::Author> author, const std::shared_ptr<Version>& draft) {
  const std::uint64_t plain = page & ~private_bit;
  transfer("write back", page, [&] {
    const std::scoped_lock lock(writing_[plain % writing_.size()]);
    for (const Section& part : changes_.surviving(plain, in.section, revision, is_private(page))) {
      const double tolerance = exact_writers_ == 0 ? tolerance_ : 0;
      if (draft && part == in.section) {
        array_->commit(plain, draft, tolerance);
      } else {
        array_->write(in.part(part), tolerance);
      }
      if (author) changes_.superseded(plain, part, *author);
      array_->announce(part, &changes_);
    }
  });
  bytes_written_ += in.bytes();
}

void Traffic::write(std::uint64_t page, const StridedSpan& in, std::uint64_t revision) {
  store(page, in, revision, is_private(page) ? std::optional(Changes::Author::team) : std::nullopt,
        nullptr);
}

void Traffic::supersede(std::uint64_t page, const StridedSpan& in) {
  store(page, in, latest_revision, Changes::Author::host, nullptr);
}

const std::byte* Traffic::lend(const StridedBox& layout) {
  const std::byte* const lent = lender_.lend(layout);
  if (lent != nullptr) bytes_read_ += layout.bytes();
  return lent;
}

Array::Offer Traffic::offer(std::uint64_t page, Fragment fragment, std::byte* staging) {
  const std::uint64_t plain = page & ~private_bit;
  if (!has_arrays_pages_ || fragment != geometry_.whole(plain)) {
    read(page, span_in(page, fragment, staging));
    return {staging};
  }
  Array::Offer offer;
  transfer("load", page, [&] { offer = array_->offer(plain, staging); });
  bytes_read_ += grid_.bytes_of(plain);
  return offer;
}

std::shared_ptr<Version> Traffic::draft(std::uint64_t page) const {
  return has_arrays_pages_ && !is_private(page) ? array_->draft(page) : nullptr;
}

void Traffic::commit(std::uint64_t page, const std::shared_ptr<Version>& draft,
                     std::uint64_t revision) {
  store(page, {grid_.strided_box_of(page), draft->memory()}, revision, std::nullopt, draft);
}

bool Traffic::is_at_hand(Word kind, std::uint64_t page) const {
  switch (kind) {
    case PageRequest::last_change:
      return true;
    case PageRequest::probe:
    case PageRequest::stamp:
      return array_->home() == nullptr;
    case PageRequest::commit:
      return array_->is_in_memory() && array_->tiers()->has_room_in_memory(grid_.page_bytes());
    default:
      return array_->is_in_memory() ||
             (has_arrays_pages_ && array_->has_in_memory(page & ~private_bit));
  }
}

std::uint64_t Traffic::ask(Word kind, std::uint64_t page, Fragment fragment, std::uint64_t number) {
  if (kind == PageRequest::last_change) return changes_.last_change(page);
  if (kind == PageRequest::read_ahead) {
    read_ahead(grid_.section_of(page));
  } else if (kind == PageRequest::stamp) {
    generations_.stamp(section_of(page, fragment), number);
  } else {
    transfer("await", page, [&] {
      if (const auto behind = generations_.lag(section_of(page, fragment), number))
        number = behind->found;
    });
  }
  return number;
}

void Traffic::read_ahead(const Section& section) const noexcept {
  try {
    array_->read_ahead(section);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the load itself will say.
  }
}

PagingStats Traffic::stats() const {
  const std::chrono::duration<double> stalled = std::chrono::steady_clock::duration(stalled_);
  return {
      .bytes_read = bytes_read_, .bytes_written = bytes_written_, .stall_seconds = stalled.count()};
}

DecodingStats Traffic::decoding() const {
  const std::uint64_t decoded =
      array_->decoded_bytes() - std::min(array_->decoded_bytes(), decoded_before_);
  return {.bytes_decoded = decoded,
          .better_page_shape =
              advice_.better_shape(stored_grid(*array_), decoded, bytes_read_ + bytes_written_)};
}

}  // namespace larder::detail
