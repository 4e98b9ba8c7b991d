// What a team on the host calls where a team on a device uses the mailbox or its own lanes.

#include <cstring>
#include <thread>

#include "core/system/threads.hpp"
#include "paged/paged_array.hpp"
#include "paged/transport/kept_errors.hpp"

namespace larder::detail {

Word load_directly(Traffic* traffic, std::uint64_t page, Fragment fragment, std::byte* frame,
                   const std::byte** lent) noexcept {
  return error_of([&] {
    const bool may_lend = lent != nullptr && traffic->lender().is_allowed();
    if (!may_lend || (*lent = traffic->lend(traffic->grid().strided_box_of(page))) == nullptr)
      traffic->read(page, traffic->span_in(page, fragment, frame));
  });
}

Word store_directly(Traffic* traffic, std::uint64_t page, Fragment fragment, const std::byte* frame,
                    std::uint64_t revision) noexcept {
  return error_of([&] { traffic->write(page, traffic->span_in(page, fragment, frame), revision); });
}

Word ask_directly(Traffic* traffic, Word kind, std::uint64_t page, Fragment fragment,
                  std::uint64_t& number) noexcept {
  return error_of([&] { number = traffic->ask(kind, page, fragment, number); });
}

Word take_from_loops(PagedArray* array) noexcept {
  return error_of([&] { array->residence().hand_to_pagers(); });
}

Word host_milliseconds() noexcept {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<Word>(std::chrono::duration_cast<std::chrono::milliseconds>(now).count());
}

Word host_worker() noexcept { return thread_slot(); }

// What it waits for may need this very core.
void host_pause(std::uint64_t polls) noexcept {
  if (polls > 4096) std::this_thread::sleep_for(std::chrono::microseconds(10));
}

// Each lane is a chain of bijections, so a change to any one word always changes the digest.
std::uint64_t host_digest(const std::byte* bytes, std::size_t size) noexcept {
  using Lanes = std::array<std::uint64_t, 8>;
  Lanes lanes{1, 2, 3, 4, 5, 6, 7, 8};
  const auto absorb = [&](std::size_t offset, std::size_t length) {
    Lanes words{};
    std::memcpy(words.data(), bytes + offset, length);
    for (std::size_t i = 0; i < lanes.size(); ++i) lanes[i] = mix(lanes[i] + words[i]);
  };
  const std::size_t tail = size % sizeof(Lanes);
  for (std::size_t offset = 0; offset < size - tail; offset += sizeof(Lanes)) {
    absorb(offset, sizeof(Lanes));
  }
  absorb(size - tail, tail);
  std::uint64_t digest = 0;
  for (const std::uint64_t lane : lanes) digest = mix(digest + lane);
  return digest;
}

}  // namespace larder::detail
