#include <larder/paged/checkpoint.hpp>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/checkpoint.hpp"
#include "core/text.hpp"
#include "paged/paged_array.hpp"

namespace larder {
namespace {

using namespace detail;

Window window_of(const CheckpointField::InMemory& memory, const CheckpointField::HostCopy& copy) {
  Layout layout{Section::whole(memory.info.shape), copy.strides, memory.info.type.bytes};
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
  const Window window = window_of(memory, owner->copy);
  const Axes& shape = window.section.end;
  const Axes order = memory.left ? fortran_order(shape.size()) : c_order(shape.size());
  const Grid grid(shape,
                  choose_page_shape(shape, order, window.element, std::max(MiB, window.element)),
                  order, window.element);
  owner->array =
      Array::over(field.name(), grid.clipped(), make_memory_reader(window, memory.info.type));
  return {owner, owner->array.get()};
}

void restore_field(const CheckpointField& field, const std::shared_ptr<ZarrArray>& saved,
                   std::uint64_t generation) {
  const std::shared_ptr<Reader> reader = make_zarr_reader(saved);
  if (!field.in_memory()) {
    Array& array = field.paged().array().array();
    array.assign(*reader);
    array.generations().reset(generation);
    return;
  }
  const CheckpointField::HostCopy copy = field.in_memory()->host_copy(false);
  const Window window = window_of(*field.in_memory(), copy);
  in_parallel(
      saved->grid().page_count(),
      [&](std::size_t page) { reader->read(window.part(saved->grid().section_of(page))); },
      threads_for(saved->grid().page_bytes()));
  if (copy.copy_back) copy.copy_back();
}

}  // namespace

void checkpoint(const Store& store, const std::string& name, std::int64_t step,
                const std::vector<CheckpointField>& fields, const CheckpointOptions& options) {
  Kokkos::fence("larder::checkpoint");
  std::vector<FieldSource> sources;
  for (const CheckpointField& field : fields) {
    if (!field.in_memory()) field.paged().array().settle();
    sources.push_back({field.name(), [&field] { return array_of(field); }});
  }
  write_checkpoint(*store.tiers(), name, step, sources, options.keep);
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
  std::map<std::int64_t, std::string> unreadable;
  std::vector<Checkpoint> all = Checkpoint::list(*store.tiers(), name, &unreadable);
  std::erase_if(all, [&](const Checkpoint& each) { return step && each.manifest().step != *step; });
  for (const auto& [its_step, problem] : unreadable) {
    const bool may_be_meant = step ? all.empty() && its_step == *step
                                   : all.empty() || its_step > all.back().manifest().step;
    if (may_be_meant) throw FormatError(problem);
  }
  if (all.empty()) return std::nullopt;
  const Checkpoint& chosen = all.back();

  Kokkos::fence("larder::restore");
  std::vector<std::shared_ptr<ZarrArray>> saved;
  for (const CheckpointField& field : fields) {
    if (!field.is_writable())
      throw UsageError(concat("cannot restore ", quote(field.name()), ": it is const"));
    saved.push_back(chosen.field(field.name(), field.in_memory()
                                                   ? field.in_memory()->info
                                                   : field.paged().array().array().info()));
    if (!field.in_memory()) field.paged().array().settle();
  }
  for (std::size_t i = 0; i < fields.size(); ++i) chosen.verify(fields[i].name(), *saved[i]);
  for (std::size_t i = 0; i < fields.size(); ++i)
    restore_field(fields[i], saved[i], chosen.generation_of(fields[i].name()));
  return chosen.manifest().step;
}

}  // namespace larder
