#include "paged/cache/cache.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <larder/backend/detail/atomics.hpp>
#include <larder/core/settings.hpp>

#include "core/system/threads.hpp"
#include "spaces/pools.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t staging_bytes = 32 * MiB;

// Eight teams fill a bus, and as many wait while the host fills their slots.
constexpr std::size_t fewest_slots = 16;

std::size_t slots_for(const Cache::Plan& plan) {
  if (plan.transport == Transport::direct && !pools().reaches_device(plan.where)) return 0;
  if (plan.staging_slots != 0) return std::min(plan.staging_slots, plan.frames);
  const std::size_t wanted = std::max(staging_bytes / plan.frame_bytes, fewest_slots);
  const std::size_t affordable = use_of(Physical::host).limit / 8 / plan.frame_bytes;
  return std::min(std::clamp<std::size_t>(std::min(wanted, affordable), 2, 256), plan.frames);
}

std::chrono::milliseconds as_timeout(double seconds) {
  const double milliseconds = std::min(std::ceil(seconds * 1000), 2e9);
  return std::chrono::milliseconds(static_cast<std::int64_t>(milliseconds));
}

template <class T>
T* construct(std::byte* at, std::size_t count) {
  std::uninitialized_value_construct_n(reinterpret_cast<T*>(at), count);
  return reinterpret_cast<T*>(at);
}

}  // namespace

std::size_t Cache::sets_for(std::size_t frames) { return std::bit_ceil(divide_up(frames, 2)); }

Cache::Offsets::Offsets(std::size_t frame_count, std::size_t slot_count) : bytes(0) {
  const auto place = [&](std::size_t size) {
    return std::exchange(bytes, round_up(bytes + size, cache_line));
  };
  place(sizeof(CacheState));
  turnover = place(sizeof(Turnover));
  sets = place(sets_for(frame_count) * sizeof(Set));
  frames = place(frame_count * sizeof(Frame));
  pins = place(frame_count * sizeof(Pin));
  history = place(frame_count * sizeof(std::uint64_t));
  hints = place(sizeof(Word) * CacheState::workers * CacheState::hints_per_worker);
  slots = place(slot_count * sizeof(Slot));
}

Cache::Cache(Plan plan)
    : plan_(std::move(plan)),
      frame_stride_(round_up(plan_.frame_bytes, 256)),
      slot_count_(slots_for(plan_)),
      offsets_(plan_.frames, slot_count_),
      timeout_(as_timeout(settings().paging_timeout)),
      scope_(plan_.in_scope ? current_scope() : plan_.scope),
      room_(plan_.is_elastic
                ? Room::elastic_for(frames_request(0))
                : std::make_shared<Room>(plan_.where, plan_.frames * plan_.frame_bytes)),
      frames_(plan_.frames),
      control_(
          {plan_.label + " directory", offsets_.bytes, control_place(), nullptr, plan_.in_scope},
          {}) {
  if (plan_.starts_with_frames) take_frames();
  if (slot_count_ != 0) {
    const std::string label = plan_.label + " mailbox";
    service_.emplace(Request{label, 0, Where::pinned, nullptr, plan_.in_scope}, slot_count_,
                     frame_stride_);
  }
  gate_ = service_ ? service_->gate() : &state()->admission.own_gate;
  if (is_on_device()) {
    launches_ = std::make_shared<Launches>();
    mirror_.emplace(
        Request{plan_.label + " directory", offsets_.pins, Where::pinned, nullptr, plan_.in_scope},
        Placement{});
  }
  initialise();
}

Where Cache::control_place() const {
  return plan_.where == Where::pinned && is_on_device() ? Where::unified : plan_.where;
}

bool Cache::control_on_host() const { return !started_pools()->reaches_device(plan_.where); }

Directory Cache::directory_at(std::byte* control) const {
  return {.turnover = reinterpret_cast<Turnover*>(control + offsets_.turnover),
          .sets = reinterpret_cast<Set*>(control + offsets_.sets),
          .frames = reinterpret_cast<Frame*>(control + offsets_.frames),
          .set_count = static_cast<Word>(sets_for(plan_.frames)),
          .frame_count = static_cast<Word>(frames_)};
}

void Cache::initialise() {
  std::byte* const control = control_.address();
  // It ends first, so that it is blamed rather than the waits that it holds up.
  const double generation_seconds =
      std::min(settings().generation_timeout, 0.75 * settings().paging_timeout);
  CacheState state{
      .directory = directory_at(control),
      .data = data_ ? data_->address() : nullptr,
      .frame_stride = frame_stride_,
      .pins = reinterpret_cast<Pin*>(control + offsets_.pins),
      .history = reinterpret_cast<std::uint64_t*>(control + offsets_.history),
      .hints = reinterpret_cast<Word*>(control + offsets_.hints),
      .mailbox = service_ ? service_->mailbox() : MailboxState(),
      .gate = gate_,
      .timeout_milliseconds = static_cast<Word>(timeout_.count()),
      .generation_milliseconds = static_cast<Word>(as_timeout(generation_seconds).count()),
      .poison = settings().check,
      .admission = {}};
  state.mailbox.slots = reinterpret_cast<Slot*>(control + offsets_.slots);
  state.mailbox.serves_host_teams = plan_.transport == Transport::mailbox;

  std::vector<std::byte> image(offsets_.bytes);  // What follows the directory starts as zeros.
  std::memcpy(image.data(), &state, sizeof state);
  construct<Turnover>(&image[offsets_.turnover], 1);
  construct<Set>(&image[offsets_.sets], sets_for(plan_.frames));
  construct<Frame>(&image[offsets_.frames], plan_.frames);
  copy_control(control, image.data(), image.size());
}

void Cache::copy_control(void* to, const void* from, std::size_t bytes) const {
  started_pools()->copy(control_place(), control_.device(), to, from, bytes);
}

Word Cache::get(const Word* word) const {
  return control_on_host() ? load_acquire(word) : get<Word>(word);
}

std::uint64_t Cache::get(const std::uint64_t* word) const {
  return control_on_host() ? load_acquire(word) : get<std::uint64_t>(word);
}

void Cache::put(Word* word, Word value) const {
  if (control_on_host()) {
    std::atomic_ref(*word).store(value);
  } else {
    copy_control(word, &value, sizeof value);
  }
}

}  // namespace larder::detail
