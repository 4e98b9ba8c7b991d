#include "paged/checkpoints/fields.hpp"

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/text.hpp"
#include "paged/paged_array.hpp"

namespace larder::detail {
namespace {

Axes order_of_field(const CheckpointField::InMemory& memory) {
  const std::size_t rank = memory.info.shape.size();
  return memory.left ? fortran_order(rank) : c_order(rank);
}

std::shared_ptr<Array> array_over(const CheckpointField& field, const StridedSpan& span,
                                  std::shared_ptr<void> memory) {
  const CheckpointField::InMemory& own = field.in_memory().value();
  const Axes& shape = span.section.end;
  const Axes order = order_of_field(own);
  const Grid grid(shape, choose_page_shape(shape, order, span.element, std::max(MiB, span.element)),
                  order, span.element);
  const auto owner = std::make_shared<std::pair<std::shared_ptr<void>, std::shared_ptr<Array>>>(
      std::move(memory),
      Array::over(field.name(), grid.clipped(),
                  make_memory_reader(span, own.info.type,
                                     {.element_name = std::string(field.element_name())})));
  return {owner, owner->second.get()};
}

FieldSource source_of(const CheckpointField& field, const Ranks& ranks) {
  FieldSource source{field.name(), [&field] { return array_of(field); }};
  if (field.in_memory()) return source;
  const Share* const share = share_of_field(field, ranks);
  PagedArray& paged = field.paged().array();
  if (share == nullptr && ranks.size() > 1) {
    throw UsageError(concat("the field ", quote(field.name()),
                            " is one process's paged View; make it with mpi::create or mpi::open"));
  }
  paged.require_sound();
  paged.flush_exactly();
  const Section box = share != nullptr ? share->box : paged.array().grid().whole();
  source.generation =
      box.empty() && ranks.size() > 1 ? UINT64_MAX : paged.generations().lowest(box);
  if (ranks.size() > 1) source.part = {paged.traffic().grid(), box};
  return source;
}

}  // namespace

StridedSpan span_of_field(const CheckpointField::InMemory& memory,
                          const CheckpointField::HostCopy& copy) {
  StridedBox layout{Section::whole(memory.info.shape), copy.strides, memory.info.type.bytes};
  for (std::size_t axis = 0; axis < layout.strides.size(); ++axis)
    layout.strides[axis] *= layout.element;
  return {layout, static_cast<const std::byte*>(copy.data)};
}

std::shared_ptr<Array> array_of(const CheckpointField& field) {
  const auto& memory = field.in_memory();
  if (!memory) return {std::shared_ptr<void>(), &field.paged().array().array()};
  const HostCopy copy = memory->host_copy(true);
  return array_over(field, span_of_field(*memory, copy), copy.owner);
}

std::shared_ptr<Array> copy_of_field(const CheckpointField& field) {
  const CheckpointField::InMemory& memory = field.in_memory().value();
  const HostCopy on_host = memory.host_copy(true);
  const StridedSpan from = span_of_field(memory, on_host);
  if (on_host.owner) return array_over(field, from, on_host.owner);
  const StridedBox dense = StridedBox::dense(from.section, order_of_field(memory), from.element);
  const auto kept = std::make_shared<Allocation>(
      Request{"larder/checkpoint", dense.bytes(), Where::host, nullptr, false}, Placement{});
  const StridedSpan to(dense, kept->address());
  if (!from.section.empty()) {
    const Kokkos::DefaultHostExecutionSpace threads;
    const BlockCopy all{to, from.data, from.strides};
    from.section.rank() == 0 ? copy(to, from) : host_queue(&threads)->copy({&all, 1});
  }
  return array_over(field, to, kept);
}

const Share* share_of_field(const CheckpointField& field, const Ranks& ranks) {
  const Share* const share = field.in_memory() ? nullptr : field.paged().array().share();
  if (share == nullptr || (share->ranks->size() == ranks.size() && share->rank() == ranks.rank()))
    return share;
  throw UsageError(concat("the field ", quote(field.name()), " is shared by ", share->ranks->size(),
                          " ranks; use mpi::checkpoint and mpi::restore, with its communicator"));
}

std::string describe_fields(const std::string& name, const std::vector<CheckpointField>& fields) {
  std::string text = quote(name) + " with the fields";
  for (const CheckpointField& field : fields) {
    text += concat(' ', quote(field.name()), field.in_memory() ? "" : " (paged)");
  }
  return text;
}

std::vector<FieldSource> sources_of(Ranks& ranks, const std::string& name, std::int64_t step,
                                    const std::vector<CheckpointField>& fields) {
  const std::string purpose = "the checkpoint " + quote(name);
  Kokkos::fence("larder::checkpoint");
  ranks.require_same(purpose, concat("step ", step, " of ", describe_fields(name, fields)));
  std::vector<FieldSource> sources;
  ranks.together(purpose, [&] {
    for (const CheckpointField& field : fields) sources.push_back(source_of(field, ranks));
  });
  return sources;
}

std::uint64_t digest_of(const Array& array) {
  std::uint64_t digest = 0;
  for (const std::size_t extent : array.grid().shape()) digest = mix(digest + extent);
  for (std::size_t page = 0; page < array.grid().page_count(); ++page) {
    Bytes bytes(array.grid().bytes_of(page));
    array.read({array.grid().strided_box_of(page), bytes.data()});
    digest = mix(digest + crc32c_of(bytes));
  }
  return digest;
}

void require_same_digest(Ranks& ranks, std::string_view purpose, const std::string& field,
                         std::uint64_t digest) {
  if (ranks.least(purpose, digest) == ~ranks.least(purpose, ~digest)) return;
  throw UsageError(concat("the field ", quote(field),
                          " differs between ranks, but is saved once; keep each rank's part in a "
                          "paged View from mpi::create"));
}

}  // namespace larder::detail
