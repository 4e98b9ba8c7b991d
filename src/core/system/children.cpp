#include "core/system/children.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "core/immortal.hpp"
#include "core/system/file.hpp"

namespace larder::detail {
namespace {

// Closes the pipe if nobody has its other end.
bool close_if_hung_up(int reading_end) {
  pollfd state{reading_end, 0, 0};
  if (::poll(&state, 1, 0) != 1 || (state.revents & POLLHUP) == 0) return false;
  ::close(reading_end);
  return true;
}

}  // namespace

Children& Children::watch() {
  const ForkDelay delay;
  return immortal<Children>();
}

bool Children::any_alive(std::uint64_t after, std::uint64_t last) noexcept {
  if (after == last) return false;
  const std::scoped_lock lock(mutex_);
  for (auto fork = living_.upper_bound(after); fork != living_.end() && fork->first <= last;
       fork = living_.erase(fork)) {
    if (!close_if_hung_up(fork->second)) return true;
  }
  return false;
}

void Children::begin_fork() {
  std::erase_if(living_, [](const auto& fork) { return close_if_hung_up(fork.second); });
  std::array ends{-1, -1};
  if (::pipe2(ends.data(), O_CLOEXEC) == 0)
    ends = {clear_of_streams(ends[0]), clear_of_streams(ends[1])};
  if (ends[1] < 0 && ends[0] >= 0) ::close(std::exchange(ends[0], -1));
  living_[++forks_] = ends[0];
  writing_end_ = ends[1];
}

void Children::keep_reading_end() {
  if (writing_end_ >= 0) ::close(writing_end_);
}

void Children::keep_writing_end() {
  for (const auto& [fork, reading_end] : living_) {
    if (reading_end >= 0) ::close(reading_end);
  }
  living_.clear();
}

}  // namespace larder::detail
