#include "paged/checkpoint.hpp"

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/checkpoint/checkpoint.hpp"
#include "core/text.hpp"
#include "paged/distributed/shared_array.hpp"
#include "paged/paged_array.hpp"

namespace larder {
namespace {

using namespace detail;

StridedSpan span_of(const CheckpointField::InMemory& memory,
                    const CheckpointField::HostCopy& copy) {
  StridedBox layout{Section::whole(memory.info.shape), copy.strides, memory.info.type.bytes};
  for (std::size_t axis = 0; axis < layout.strides.size(); ++axis)
    layout.strides[axis] *= layout.element;
  return {layout, static_cast<const std::byte*>(copy.data)};
}

std::shared_ptr<Array> array_of(const CheckpointField& field) {
  if (!field.in_memory()) return {std::shared_ptr<void>(), &field.paged().array().array()};
  const auto& memory = *field.in_memory();
  struct Owner {
    CheckpointField::HostCopy copy;
    std::shared_ptr<Array> array;
  };
  const auto owner = std::make_shared<Owner>(Owner{memory.host_copy(true), nullptr});
  const StridedSpan span = span_of(memory, owner->copy);
  const Axes& shape = span.section.end;
  const Axes order = memory.left ? fortran_order(shape.size()) : c_order(shape.size());
  const Grid grid(shape, choose_page_shape(shape, order, span.element, std::max(MiB, span.element)),
                  order, span.element);
  owner->array =
      Array::over(field.name(), grid.clipped(),
                  make_memory_reader(span, memory.info.type,
                                     {.element_name = std::string(field.element_name())}));
  return {owner, owner->array.get()};
}

// Null for a field that each rank has all of.
const Share* share_of(const CheckpointField& field, const Ranks& ranks) {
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

// Only rank 0's copy is saved, so any other would be lost.
void require_same_values(Ranks& ranks, std::string_view purpose, const CheckpointField& field) {
  std::uint64_t digest = 0;
  ranks.together(purpose, [&] {
    const std::shared_ptr<Array> array = array_of(field);
    for (const std::size_t extent : array->grid().shape()) digest = mix(digest + extent);
    for (std::size_t page = 0; page < array->grid().page_count(); ++page) {
      Bytes bytes(array->grid().bytes_of(page));
      array->read({array->grid().strided_box_of(page), bytes.data()});
      digest = mix(digest + crc32c_of(bytes));
    }
  });
  if (ranks.least(purpose, digest) == ~ranks.least(purpose, ~digest)) return;
  throw UsageError(concat("the field ", quote(field.name()),
                          " differs between ranks, but is saved once; keep each rank's part in a "
                          "paged View from mpi::create"));
}

FieldSource source_of(const CheckpointField& field, const Ranks& ranks, const Store& store) {
  FieldSource source{field.name(), [&field] { return array_of(field); }};
  if (field.in_memory()) return source;
  const Share* const share = share_of(field, ranks);
  PagedArray& paged = field.paged().array();
  if (share == nullptr && ranks.size() > 1) {
    throw UsageError(concat("the field ", quote(field.name()),
                            " is one process's paged View; make it with mpi::create or mpi::open"));
  }
  paged.require_sound();
  paged.flush();
  const ZarrArray* const home = paged.array().home();
  if (home != nullptr && home->home() == store.tiers()->home()) paged.array().sync();
  const Section box = share != nullptr ? share->box : paged.array().grid().whole();
  source.generation =
      box.empty() && ranks.size() > 1 ? UINT64_MAX : paged.generations().lowest(box);
  if (ranks.size() > 1) source.part = {paged.traffic().grid(), box};
  return source;
}

Section part_to_restore(const CheckpointField& field, const Ranks& ranks, const ZarrArray& saved) {
  const Share* const share = share_of(field, ranks);
  return share != nullptr ? share->box : saved.grid().whole();
}

std::shared_ptr<ZarrArray> match_field(const Checkpoint& chosen, const CheckpointField& field) {
  if (!field.is_writable())
    throw UsageError(concat("cannot restore ", quote(field.name()), ": it is const"));
  if (field.in_memory())
    return chosen.field(field.name(), field.in_memory()->info, field.element_name());
  std::shared_ptr<ZarrArray> saved =
      chosen.field(field.name(), field.paged().array().array().info(), field.element_name());
  field.paged().array().flush();
  return saved;
}

void restore_in_memory(const CheckpointField::InMemory& memory,
                       const std::shared_ptr<ZarrArray>& saved) {
  const std::shared_ptr<Reader> reader = make_zarr_reader(saved);
  const CheckpointField::HostCopy copy = memory.host_copy(false);
  const StridedSpan span = span_of(memory, copy);
  in_parallel(
      saved->grid().page_count(),
      [&](std::size_t page) { reader->read(span.part(saved->grid().section_of(page))); },
      saved->threads(saved->grid().page_bytes()));
  if (copy.copy_back) copy.copy_back();
}

void restore_paged(Ranks& ranks, std::string_view purpose, const CheckpointField& field,
                   const std::shared_ptr<ZarrArray>& saved, std::uint64_t generation) {
  PagedArray& paged = field.paged().array();
  const Share* const share = paged.share();
  const Section box = part_to_restore(field, ranks, *saved);
  const bool shares_by_home = share != nullptr && !share->channel;
  ranks.together(purpose, [&] {
    paged.array().assign(*make_zarr_reader(saved), box);
    paged.array().standing().mend(box);
    const Annotations& was = saved->metadata().annotations;
    if (!was.attributes.empty() || !was.dimension_names.empty()) {
      paged.array().annotate([&](Annotations& now) {
        now.attributes = was.attributes;
        now.dimension_names = was.dimension_names;
      });
    }
    if (shares_by_home) paged.sync();
  });
  forget_generations(paged, ranks, purpose);
  ranks.together(purpose, [&] {
    if (shares_by_home) paged.array().refresh();
    share != nullptr && share->channel ? paged.generations().stamp_locally(box, generation)
                                       : paged.array().generations().stamp(box, generation);
  });
}

}  // namespace

void detail::checkpoint_together(Ranks& ranks, const Store& store, const std::string& name,
                                 std::int64_t step, const std::vector<CheckpointField>& fields,
                                 const CheckpointOptions& options) {
  const std::string purpose = "the checkpoint " + quote(name);
  Kokkos::fence("larder::checkpoint");
  ranks.require_same(purpose, concat("step ", step, " of ", describe_fields(name, fields)));
  std::vector<FieldSource> sources;
  ranks.together(purpose, [&] {
    for (const CheckpointField& field : fields) sources.push_back(source_of(field, ranks, store));
  });
  for (const CheckpointField& field : fields) {
    if (field.in_memory() && ranks.size() > 1) require_same_values(ranks, purpose, field);
  }
  write_checkpoint(ranks, *store.tiers(), name, step, sources, options.keep);
}

std::optional<std::int64_t> detail::restore_together(Ranks& ranks, const Store& store,
                                                     const std::string& name,
                                                     const std::vector<CheckpointField>& fields,
                                                     std::optional<std::int64_t> step) {
  const std::string purpose = "restoring " + quote(name);
  ranks.require_same(
      purpose, concat(step ? concat("step ", *step, " of ") : "", describe_fields(name, fields)));
  std::optional<Checkpoint> chosen;
  ranks.together(purpose, [&] {
    if (ranks.is_first()) chosen = Checkpoint::choose(*store.tiers(), name, step);
  });
  const std::string folder = ranks.broadcast(purpose, chosen ? chosen->folder() : "", 0);
  if (folder.empty()) return std::nullopt;

  Kokkos::fence("larder::restore");
  std::vector<std::shared_ptr<ZarrArray>> saved;
  ranks.together(purpose, [&] {
    if (!chosen) chosen = Checkpoint::at(home_for_checkpoints(*store.tiers()), folder);
    if (!chosen)
      throw UsageError("it does not see rank 0's checkpoint; every rank needs the same home");
    for (const CheckpointField& field : fields) saved.push_back(match_field(*chosen, field));
    for (std::size_t i = 0; i < fields.size(); ++i) {
      chosen->verify(fields[i].name(), *saved[i], part_to_restore(fields[i], ranks, *saved[i]));
      if (ranks.is_first()) chosen->require_whole(fields[i].name(), *saved[i]);
    }
  });
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (const auto& memory = fields[i].in_memory()) {
      ranks.together(purpose, [&] { restore_in_memory(*memory, saved[i]); });
    } else {
      restore_paged(ranks, purpose, fields[i], saved[i], chosen->generation_of(fields[i].name()));
    }
  }
  return chosen->manifest().step;
}

void checkpoint(const Store& store, const std::string& name, std::int64_t step,
                const std::vector<CheckpointField>& fields, const CheckpointOptions& options) {
  Ranks alone;
  checkpoint_together(alone, store, name, step, fields, options);
}

std::vector<std::int64_t> checkpoint_steps(const Store& store, const std::string& name) {
  std::vector<std::int64_t> steps;
  for (const Checkpoint& each : Checkpoint::list(*store.tiers(), name)) {
    std::erase(steps, each.manifest().step);
    steps.push_back(each.manifest().step);
  }
  return steps;
}

std::optional<std::int64_t> restore(const Store& store, const std::string& name,
                                    const std::vector<CheckpointField>& fields,
                                    std::optional<std::int64_t> step) {
  Ranks alone;
  return restore_together(alone, store, name, fields, step);
}

}  // namespace larder
