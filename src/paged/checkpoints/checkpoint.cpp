#include "paged/checkpoints/checkpoint.hpp"

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/checkpoint/checkpoint.hpp"
#include "core/text.hpp"
#include "paged/checkpoints/fields.hpp"
#include "paged/distributed/shared_array.hpp"
#include "paged/paged_array.hpp"

namespace larder {
namespace {

using namespace detail;

Section part_to_restore(const CheckpointField& field, const Ranks& ranks, const ZarrArray& saved) {
  const Share* const share = share_of_field(field, ranks);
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
  const StridedSpan span = span_of_field(memory, copy);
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
    paged.array().assign(
        *make_zarr_reader(saved), box,
        paged.traffic().tolerance_needed_for(box.size() * saved->grid().element()));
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
  await_background_checkpoint(ranks);
  const std::vector<FieldSource> sources = sources_of(ranks, name, step, fields);
  ranks.together(purpose, [&] {
    for (const CheckpointField& field : fields) {
      const ZarrArray* const home =
          field.in_memory() ? nullptr : field.paged().array().array().home();
      if (home != nullptr && home->home() == store.tiers()->home())
        field.paged().array().array().sync();
    }
  });
  for (const CheckpointField& field : fields) {
    if (!field.in_memory() || ranks.size() == 1) continue;
    std::uint64_t digest = 0;
    ranks.together(purpose, [&] { digest = digest_of(*array_of(field)); });
    require_same_digest(ranks, purpose, field.name(), digest);
  }
  write_checkpoint(ranks, *store.tiers(), name, step, sources, options.keep);
}

std::optional<std::int64_t> detail::restore_together(Ranks& ranks, const Store& store,
                                                     const std::string& name,
                                                     const std::vector<CheckpointField>& fields,
                                                     std::optional<std::int64_t> step) {
  const std::string purpose = "restoring " + quote(name);
  await_background_checkpoint(ranks);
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
  Ranks alone;
  await_background_checkpoint(alone);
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
