// A solver's fields, by direction.

#include <larder/spaces/detail/field_layout.hpp>

#include "c/lifetime.hpp"
#include "c/memory.hpp"
#include "c/status.hpp"
#include "core/text.hpp"

namespace larder::c {

/// One kernel serves every type, since an element is a number of words.
template <class Word>
struct ReorderWords {
  struct Field {
    Word* data;
    detail::FieldOrder order;
    std::size_t first_extent;
    std::size_t second_extent;

    KOKKOS_FUNCTION std::size_t offset_of(const detail::FieldOrder::Point& point) const {
      const auto index = order.index_of(point);
      return index[0] + first_extent * (index[1] + second_extent * index[2]);
    }
  };

  Field to;
  Field from;
  std::size_t words;

  KOKKOS_FUNCTION void operator()(std::size_t i, std::size_t j, std::size_t k) const {
    Word* const there = to.data + words * to.offset_of({i, j, k});
    const Word* const here = from.data + words * from.offset_of({i, j, k});
    for (std::size_t word = 0; word < words; ++word) there[word] = here[word];
  }
};

namespace {

detail::FieldLayout layout_of(const larder_field_pool* pool, int type) {
  const char* const name = given(given(pool, "pool")->name, "pool->name");
  std::vector<detail::FieldLayout::Shape> shapes;
  for (std::ptrdiff_t direction = 0; direction < pool->directions; ++direction) {
    const Axes shape = shape_of(name, 3, given(pool->shapes, "pool->shapes") + 3 * direction);
    shapes.emplace_back(shape[0], shape[1], shape[2]);
  }
  return {name, std::move(shapes), type_of(type).bytes};
}

detail::FieldOrder order_in(const detail::FieldLayout& layout, const Elements& field,
                            int direction) {
  if (field.shape().size() != 3 || !field.is_dense(true)) {
    throw UsageError(detail::concat("cannot reorder ", field.text(),
                                    ": a field has rank 3, and is contiguous in Fortran's order"));
  }
  if (detail::has_device && field.array().place == LARDER_HOST)
    throw UsageError("a kernel cannot reorder a field in host memory; get a pinned one");
  const Axes& shape = field.shape();
  return layout.order(static_cast<std::size_t>(direction), {shape[0], shape[1], shape[2]});
}

template <class Word>
void reorder(const Elements& to, const detail::FieldOrder& to_order, const Elements& from,
             const detail::FieldOrder& from_order) {
  const ReorderWords<Word> kernel{
      {static_cast<Word*>(to.array().data), to_order, to.shape()[0], to.shape()[1]},
      {static_cast<Word*>(from.array().data), from_order, from.shape()[0], from.shape()[1]},
      to.type().bytes / sizeof(Word)};
  using Rank = Kokkos::Rank<3, Kokkos::Iterate::Left, Kokkos::Iterate::Left>;
  using Policy = Kokkos::MDRangePolicy<Rank, Kokkos::IndexType<std::int64_t>>;
  const auto& grid = to_order.grid;
  Kokkos::parallel_for("larder::c::reorder", Policy({0, 0, 0}, {grid[0], grid[1], grid[2]}),
                       kernel);
}

}  // namespace
}  // namespace larder::c

int larder_get_field(const larder_field_pool* pool, const char* label, int type, int direction,
                     int place, larder_array* field) {
  using namespace larder::c;
  return guarded([&] {
    given(field, "field");
    const larder::detail::FieldLayout layout = layout_of(pool, type);
    const std::string path = layout.name() + '/' + given(label, "label");
    const auto& shape = layout.shape(static_cast<std::size_t>(direction));
    *field = allocated(path, dense_array(path, type, {shape[0], shape[1], shape[2]}, true, place));
  });
}

int larder_reorder(const larder_field_pool* pool, const larder_array* to, int to_direction,
                   const larder_array* from, int from_direction) {
  using namespace larder::c;
  return guarded([&] {
    const Elements target("the target", *given(to, "to"));
    const Elements source("the source", *given(from, "from"));
    if (to->type != from->type) {
      throw larder::UsageError(
          larder::detail::concat("cannot reorder ", source.text(), " into ", target.text()));
    }
    const larder::detail::FieldLayout layout = layout_of(pool, to->type);
    const auto to_order = order_in(layout, target, to_direction);
    const auto from_order = order_in(layout, source, from_direction);
    if (target.bytes() == 0) return;
    if (to->data == from->data && to_direction != from_direction)
      larder::detail::refuse_reorder_in_place(layout.name());
    fence();
    target.type().bytes % 4 == 0 ? reorder<std::uint32_t>(target, to_order, source, from_order)
                                 : reorder<std::uint8_t>(target, to_order, source, from_order);
    fence();
  });
}
