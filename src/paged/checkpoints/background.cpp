#include "paged/checkpoints/background.hpp"

#include <larder/core/messages.hpp>
#include <larder/spaces/limits.hpp>

#include "core/immortal.hpp"
#include "core/text.hpp"
#include "paged/checkpoints/checkpoint.hpp"
#include "paged/loops/boxes.hpp"
#include "paged/paged_array.hpp"
#include "spaces/pools.hpp"

namespace larder {
namespace detail {
namespace {

struct UnderWay {
  UnderWay() {
    at_finalize([] {
      const auto last = std::exchange(immortal<UnderWay>().checkpoint, nullptr);
      if (last) last->ranks().size() == 1 ? last->finish() : last->await_own_part();
    });
  }

  std::recursive_mutex mutex;
  std::shared_ptr<BackgroundCheckpoint> checkpoint;
};

bool has_room_to_copy(const std::vector<CheckpointField>& fields) {
  std::size_t bytes = 0;
  for (const CheckpointField& field : fields) {
    if (const auto& memory = field.in_memory())
      bytes += bytes_in(memory->info.shape, memory->info.type.bytes);
  }
  return bytes <= available(Where::host, "larder/checkpoint");
}

// Whether an object in its home may have pages of two ranks, so that neither can save it alone.
bool has_objects_of_two_ranks(const CheckpointField& field) {
  if (field.in_memory()) return false;
  const PagedArray& paged = field.paged().array();
  const Array& array = paged.array();
  return array.home() != nullptr && (!array.spec().shard_shape.empty() ||
                                     !paged.traffic().grid().has_same_pages(array.grid()));
}

}  // namespace

BackgroundCheckpoint::BackgroundCheckpoint(std::shared_ptr<Ranks> ranks, const Store& store,
                                           const std::string& name, std::int64_t step,
                                           const std::vector<CheckpointField>& fields,
                                           std::size_t keep)
    : ranks_(std::move(ranks)), tiers_(store.tiers()), purpose_("the checkpoint " + quote(name)) {
  const bool is_alone = ranks_->size() == 1;
  const bool can_go_on = has_room_to_copy(fields) &&
                         (is_alone || std::ranges::none_of(fields, has_objects_of_two_ranks));
  if (ranks_->least(purpose_, can_go_on ? 1 : 0) == 0) {
    checkpoint_together(*ranks_, store, name, step, fields, {keep});
    tiers_.reset();
    return;
  }
  std::vector<FieldSource> sources = sources_of(*ranks_, name, step, fields);
  for (std::size_t i = 0; i < sources.size(); ++i)
    sources[i].open = [this, i] { return take_values(i); };
  ranks_->together(purpose_, [&] {
    writer_.emplace(*tiers_, name, step, sources, keep);
    keep_values(fields, sources);
  });
  if (!is_alone) writer_.value().begin(*ranks_);
  if (!worker_.post([this] { save_own_part(); })) save_own_part();
}

// Copies come first: a cache that gives way to one may have to reach a home.
void BackgroundCheckpoint::keep_values(const std::vector<CheckpointField>& fields,
                                       const std::vector<FieldSource>& sources) {
  for (const CheckpointField& field : fields)
    copies_.push_back(field.in_memory() ? copy_of_field(field) : nullptr);
  frozen_.resize(fields.size());
  std::map<const Array*, std::shared_ptr<FrozenArray>> known;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].in_memory()) continue;
    Array& array = fields[i].paged().array().array();
    std::shared_ptr<FrozenArray>& frozen = known[&array];
    if (!frozen) {
      frozen = std::make_shared<FrozenArray>(array);
      if (const auto& part = sources[i].part)
        confinements_.push_back(array.confine_writes(part->box));
    }
    frozen_[i] = frozen;
  }
}

FieldValues BackgroundCheckpoint::take_values(std::size_t field) {
  if (copies_[field]) return std::move(copies_[field]);
  const std::shared_ptr<FrozenArray> frozen = std::move(frozen_[field]);
  FieldValues values = frozen->open();
  values.owner = frozen;
  return values;
}

void BackgroundCheckpoint::save_own_part() {
  try {
    CheckpointWriter& writer = writer_.value();
    if (ranks_->size() == 1) {
      Ranks alone;
      writer.begin(alone);
      writer.save_fields();
      writer.commit(alone);
    } else {
      for (const std::shared_ptr<Array>& copy : copies_) {
        if (copy) digests_[copy->name()] = digest_of(*copy);
      }
      writer.save_fields();
    }
  } catch (...) {
    failure_ = std::current_exception();
  }
  frozen_.clear();
  copies_.clear();
  if (ranks_->size() == 1) let_go();
}

void BackgroundCheckpoint::let_go() noexcept {
  confinements_.clear();
  writer_.reset();
  tiers_.reset();
}

void BackgroundCheckpoint::finish() noexcept {
  const std::scoped_lock lock(mutex_);
  await_own_part();
  if (!writer_ || process_.is_inherited()) return;
  try {
    ranks_->together(purpose_, [&] {
      if (failure_) std::rethrow_exception(failure_);
    });
    for (const auto& [field, digest] : digests_)
      require_same_digest(*ranks_, purpose_, field, digest);
    writer_->commit(*ranks_);
  } catch (...) {
    failure_ = std::current_exception();
  }
  let_go();
}

void BackgroundCheckpoint::abandon() noexcept {
  const std::scoped_lock lock(mutex_);
  await_own_part();
  if (!writer_) return;
  writer_->abandon();
  let_go();
  if (!failure_)
    failure_ = std::make_exception_ptr(UsageError("its ranks did not wait for it together"));
}

void BackgroundCheckpoint::collect() {
  finish();
  const std::scoped_lock lock(mutex_);
  is_collected_ = true;
  if (failure_) std::rethrow_exception(failure_);
}

BackgroundCheckpoint::~BackgroundCheckpoint() {
  abandon();
  if (!failure_ || is_collected_ || process_.is_inherited()) return;
  try {
    std::rethrow_exception(failure_);
  } catch (const std::exception& error) {
    say_and_fail_at_exit(
        concat(purpose_, " failed in the background, and nobody waited for it: ", error.what()));
  }
}

void await_background_checkpoint(Ranks& ranks) {
  auto& under_way = immortal<UnderWay>();
  const std::scoped_lock lock(under_way.mutex);
  const std::shared_ptr<BackgroundCheckpoint> last = under_way.checkpoint;
  if (!last) return;
  if (last->ranks().size() != 1 && &last->ranks() != &ranks) return last->await_own_part();
  last->finish();
  under_way.checkpoint.reset();
}

PendingCheckpoint checkpoint_in_background(const std::shared_ptr<Ranks>& ranks, const Store& store,
                                           const std::string& name, std::int64_t step,
                                           const std::vector<CheckpointField>& fields,
                                           const CheckpointOptions& options) {
  pools();
  auto& under_way = immortal<UnderWay>();
  const std::scoped_lock lock(under_way.mutex);
  await_background_checkpoint(*ranks);
  under_way.checkpoint =
      std::make_shared<BackgroundCheckpoint>(ranks, store, name, step, fields, options.keep);
  return PendingCheckpoint(under_way.checkpoint);
}

}  // namespace detail

PendingCheckpoint& PendingCheckpoint::operator=(PendingCheckpoint other) noexcept {
  std::swap(state_, other.state_);
  return *this;
}

// An exception may be one rank's alone, and then the others are not here.
PendingCheckpoint::~PendingCheckpoint() {
  if (!state_ || state_->ranks().size() == 1) return;
  std::uncaught_exceptions() == 0 ? state_->finish() : state_->abandon();
}

void PendingCheckpoint::wait() const {
  if (state_) state_->collect();
}

PendingCheckpoint checkpoint_async(const Store& store, const std::string& name, std::int64_t step,
                                   const std::vector<CheckpointField>& fields,
                                   const CheckpointOptions& options) {
  return detail::checkpoint_in_background(std::make_shared<detail::Ranks>(), store, name, step,
                                          fields, options);
}

}  // namespace larder
