#pragma once

#include <future>

#include <larder/spaces/detail/kokkos_teams.hpp>

#include "paged/protocol/lone_team.hpp"
#include "support/running_device.hpp"

namespace larder::test {

/// Larder's GPU in this program.
RunningDevice& gpu();

/// Adds to every element, a page to a team. With a generation, it waits for that first.
struct AddTo {
  Numbers view;
  Number value = 1;
  std::uint64_t generation = 0;

  void operator()(
      const Kokkos::TeamPolicy<Kokkos::DefaultHostExecutionSpace>::member_type& team) const {
    Pager pager(team, view.pins(1));
    const Range page = view.page_range(static_cast<std::size_t>(team.league_rank()));
    if (!pager.fetch(view, page, update, generation)) return;
    const auto held = pager.hold(view, page);
    for (std::size_t i = 0; i < held.size(); ++i) held(i) += value;
  }
};

/// As Kokkos does for a device: it copies the functor, sends the copy's bytes, and returns.
inline void launch(int stream, const AddTo& functor) {
  using Record = Kokkos::Impl::SharedAllocationRecord<void, void>;
  Record::tracking_disable();
  const AddTo copy = functor;
  Record::tracking_enable();
  struct {
    alignas(AddTo) std::array<std::byte, sizeof(AddTo)> bytes;
  } sent{};
  std::memcpy(sent.bytes.data(), static_cast<const void*>(&copy), sizeof copy);
  gpu().launch(stream, [sent] {
    const auto* const kernel = reinterpret_cast<const AddTo*>(sent.bytes.data());
    using Teams = Kokkos::TeamPolicy<Kokkos::DefaultHostExecutionSpace>;
    Kokkos::parallel_for("test::add", Teams(static_cast<int>(kernel->view.page_count()), 1),
                         [kernel](const Teams::member_type& team) { (*kernel)(team); });
  });
}

/// A deadlock ends with the timeout, as a failure of the View.
class OnDevice : public testing::Test {
 protected:
  static constexpr std::size_t page_size = 8192;

  ~OnDevice() override {
    gpu().synchronize(0);
    gpu().set_hardware({});
  }

  static Paging shared_frames(std::size_t frames, std::size_t bytes = page_size * sizeof(Number)) {
    return {.cache = PageCache(frames * bytes, bytes), .transport = Transport::mailbox};
  }

  static void add_now(const Numbers& view, Number value) {
    launch(1, {view, value});
    gpu().synchronize(0);
  }

 private:
  ScopedSettings impatient_{{.paging_timeout = 8}};
};

template <class Condition>
bool comes_true(const Condition& condition) {
  for (int polls = 0; polls < 20'000; ++polls) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

}  // namespace larder::test
