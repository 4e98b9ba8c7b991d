// Reading and writing elements that are no box, a page at a time.

#include <larder/core/size.hpp>

#include "array/array.hpp"
#include "array/geometry/picks.hpp"

namespace larder::detail {
namespace {

void for_each_part(const Array& array, const PickedElements& picked,
                   const std::function<void(const PickedElements::Part&)>& move) {
  const std::size_t requests = std::max(array.requests_at_once(), io_threads);
  const bool is_slight = picked.bytes() < MiB && requests == io_threads;
  in_parallel(
      picked.part_count(), [&](std::size_t n) { move(picked.part(n)); },
      is_slight ? 1 : threads_for(array.grid().page_bytes(), requests));
}

}  // namespace

void Array::read(const PickedElements& out) const {
  for_each_part(*this, out, [&](const PickedElements::Part& part) {
    if (const auto box = out.as_box(part)) return read(*box);
    if (read_in_memory(part.page, [&](const StridedSpan& page) { out.gather(part, page); })) return;
    const StridedBox hull = StridedBox::dense(part.hull, grid().order(), grid().element());
    Bytes buffer(hull.bytes());
    read({hull, buffer.data()});
    out.gather(part, {hull, buffer.data()});
  });
}

void Array::write(const PickedElements& in) {
  require_encodable();
  for_each_part(*this, in, [&](const PickedElements::Part& part) {
    if (const auto box = in.as_box(part)) {
      write(*box);
      return announce(part.hull);
    }
    begin_write(part.hull);
    const StridedBox whole = grid().strided_box_of(part.page);
    const std::vector<Run> runs = in.runs_in(part, whole);
    const auto write_into = [&](std::byte* blob) { in.scatter(part, {whole, blob}); };
    if (!tag_->patch_memory(part.page, {whole.bytes(), runs}, write_into)) {
      const StridedBox hull = whole.part(part.hull);
      Bytes buffer(hull.span());
      in.scatter(part, {hull, buffer.data()});
      const std::size_t first = runs.front().begin - whole.offset_of(part.hull.begin);
      tag_->patch(
          part.page, {whole.bytes(), runs, buffer.data() + first},
          [&](std::span<std::byte> bytes) { read_origin(part.page, {whole, bytes.data()}); });
    }
    announce(part.hull);
  });
}

}  // namespace larder::detail
