#include "backend/stack_watch.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace larder::detail {

StackWatch::State& StackWatch::look(int device, std::string_view kernel) {
  const std::size_t limit = runtime_.stack_limit(device);
  if (!states_.contains(device)) {
    states_[device] = {runtime_.memory(device).used.value_or(0), limit, {device, limit}};
  }
  State& state = states_[device];
  if (limit != state.level.limit) {
    state.level.kernel = limit > state.level.limit ? shorten(kernel) : "";
    state.level.limit = limit;
  }
  return state;
}

void StackWatch::start(int device) {
  const std::scoped_lock lock(mutex_);
  look(device);
}

void StackWatch::after_launch(std::string_view kernel) {
  const std::scoped_lock lock(mutex_);
  look(runtime_.current_device(), kernel);
}

StackWatch::Level StackWatch::level(int device) {
  const std::scoped_lock lock(mutex_);
  return look(device).level;
}

void StackWatch::restore(const Level& level) {
  if (this->level(level.device).limit <= level.limit) return;
  runtime_.synchronize(level.device);
  runtime_.set_stack_limit(level.device, level.limit);
  const std::scoped_lock lock(mutex_);
  states_[level.device].level = level;
}

void StackWatch::restore_initial(int device) {
  std::unique_lock lock(mutex_);
  const Level initial{device, look(device).initial_limit};
  lock.unlock();
  restore(initial);
}

Report::Memory StackWatch::reconcile(int device, const PoolStats& pool, std::size_t live) {
  const std::scoped_lock lock(mutex_);
  const State& state = look(device);
  const Runtime::Memory memory = runtime_.memory(device);
  const std::size_t idle = pool.reserved - pool.live;
  const std::size_t growth = state.level.limit - std::min(state.level.limit, state.initial_limit);
  return {.name = concat("device ", device),
          .capacity = memory.capacity,
          .used = memory.used.value_or(live + idle),
          .live = live,
          .idle = idle,
          .context = state.context,
          .stack_reserve = growth * runtime_.threads_with_stack(device),
          .stack_kernel = state.level.kernel};
}

}  // namespace larder::detail
