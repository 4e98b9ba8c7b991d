#include <larder/paged/checkpoint.hpp>

#include "c/status.hpp"
#include "c/stores.hpp"
#include "core/text.hpp"

namespace larder::c {
namespace {

struct HeldCheckpoint : Held {
  using Handle = larder_pending;
  static constexpr const char* what = "pending checkpoint";

  explicit HeldCheckpoint(PendingCheckpoint started) : pending(std::move(started)) {}

  PendingCheckpoint pending;
};

CheckpointField field_of(const larder_field& field) {
  const char* const name = given(field.name, "a field's name");
  if (field.paged != nullptr) {
    const auto held = behind<HeldPaged>(field.paged);
    return CheckpointField::of_paged(name, held->array, !held->kind.read_only);
  }
  const Elements elements(name, field.array);
  return CheckpointField::of_memory(
      name, {{elements.type().stored, {elements.shape().begin(), elements.shape().end()}},
             elements.is_left(),
             [elements](bool load) { return elements.on_host(load); }});
}

std::vector<CheckpointField> fields_of(const larder_field* fields, std::size_t count) {
  std::vector<CheckpointField> all;
  all.reserve(count);
  for (std::size_t i = 0; i < count; ++i) all.push_back(field_of(given(fields, "fields")[i]));
  return all;
}

}  // namespace
}  // namespace larder::c

int larder_checkpoint(larder_store* store, const char* name, int64_t step,
                      const larder_field* fields, size_t count, size_t keep,
                      larder_pending** pending) {
  using namespace larder::c;
  return guarded([&] {
    const auto held = behind<HeldStore>(store);
    const auto all = fields_of(fields, count);
    given(name, "name");
    if (pending == nullptr) return larder::checkpoint(held->store, name, step, all, {keep});
    *pending =
        open_handle<HeldCheckpoint>(larder::checkpoint_async(held->store, name, step, all, {keep}));
  });
}

int larder_wait(larder_pending* pending) {
  using namespace larder::c;
  return guarded([&] {
    if (pending == nullptr) return;
    const auto held = behind<HeldCheckpoint>(pending);
    drop_handle(pending);
    held->pending.wait();
  });
}

int larder_restore(larder_store* store, const char* name, const larder_field* fields, size_t count,
                   const int64_t* at, int64_t* step, int* found) {
  using namespace larder::c;
  using larder::detail::concat;
  return guarded([&] {
    const auto restored = larder::restore(behind<HeldStore>(store)->store, given(name, "name"),
                                          fields_of(fields, count),
                                          at != nullptr ? std::optional(*at) : std::nullopt);
    if (!restored && found == nullptr) {
      throw larder::UsageError(concat("there is no checkpoint ", larder::detail::quote(name),
                                      at != nullptr ? concat(" of step ", *at) : "",
                                      "; pass 'found' if that is no error"));
    }
    if (restored && step != nullptr) *step = *restored;
    if (found != nullptr) *found = restored ? 1 : 0;
  });
}

int larder_checkpoint_steps(larder_store* store, const char* name, int64_t* steps, size_t room,
                            size_t* count) {
  using namespace larder::c;
  return guarded([&] {
    given(count, "count");
    const auto all = larder::checkpoint_steps(behind<HeldStore>(store)->store, given(name, "name"));
    if (room != 0) std::copy_n(all.begin(), std::min(room, all.size()), given(steps, "steps"));
    *count = all.size();
  });
}
