#include "spaces/checker.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <unordered_map>

#include <larder/core/messages.hpp>

#include "core/immortal.hpp"
#include "core/system/sanitizer.hpp"
#include "core/text.hpp"
#include "spaces/pools.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t most_quarantined_blocks = 256;
constexpr std::size_t most_quarantined_bytes = 64 * MiB;
constexpr std::size_t copy_step = MiB;

// No pattern is a signalling NaN as both; that for doubles is a quiet or signalling one as floats.
constexpr std::uint64_t double_poison = 0x7FF4'A5A5'7FA4'A5A5;
constexpr std::uint64_t float_poison = 0x7FA4'A5A5'7FA4'A5A5;

struct Checker {
  std::mutex mutex;
  std::unordered_map<const std::byte*, Guarded> live;
  std::deque<Guarded> quarantined;
  std::size_t quarantined_bytes = 0;
};

// Calls `visit(address, poison)` over [begin, end), in steps.
template <class Visit>
void with_poison(const Guarded& guarded, std::byte* begin, const std::byte* end,
                 const Visit& visit) {
  const auto bytes = static_cast<std::size_t>(end - begin);
  const std::vector<std::uint64_t> words(std::min(bytes, copy_step) / 8 + 2,
                                         guarded.holds_floats ? float_poison : double_poison);
  const auto poison =
      std::as_bytes(std::span(words)).subspan(reinterpret_cast<std::uintptr_t>(begin) % 8);
  for (std::size_t done = 0; done < bytes; done += copy_step) {
    visit(begin + done, poison.first(std::min(copy_step, bytes - done)));
  }
}

void poison(const Guarded& guarded) {
  std::byte* const begin = guarded.block->address();
  with_poison(guarded, begin, begin + guarded.block->bytes, [&](std::byte* at, auto bytes) {
    started_pools()->copy(guarded.where, guarded.device, at, bytes.data(), bytes.size());
  });
}

void require_poison(const Guarded& guarded, std::byte* begin, const std::byte* end,
                    const char* problem) {
  with_poison(guarded, begin, end, [&](const std::byte* at, auto expected) {
    std::vector<std::byte> found(expected.size());
    started_pools()->copy(guarded.where, guarded.device, found.data(), at, found.size());
    if (std::memcmp(found.data(), expected.data(), found.size()) == 0) return;
    const auto first = std::ranges::mismatch(found, expected).in1 - found.begin();
    say_and_abort(concat(problem, ' ', quote(guarded.label), ": byte ", at + first - guarded.data,
                         " of its ", guarded.bytes, " in ", name_of(guarded.where),
                         " memory was written"));
  });
}

void release(const Guarded& guarded) {
  if (guarded.pool->wait_for_work()) {
    std::byte* const begin = guarded.block->address();
    unpoison_for_asan(begin, guarded.block->bytes);
    require_poison(guarded, begin, begin + guarded.block->bytes, "write after free of");
  }
  guarded.pool->release(guarded.block, 0, settings());
}

void release_beyond(std::size_t blocks, std::size_t bytes) {
  auto& checker = immortal<Checker>();
  std::unique_lock lock(checker.mutex);
  while (checker.quarantined.size() > blocks ||
         (checker.quarantined_bytes > bytes && checker.quarantined.size() > 1)) {
    const Guarded oldest = std::move(checker.quarantined.front());
    checker.quarantined.pop_front();
    checker.quarantined_bytes -= oldest.block->bytes;
    lock.unlock();
    release(oldest);
    lock.lock();
  }
}

}  // namespace

void guard(Guarded guarded) {
  poison(guarded);
  auto& checker = immortal<Checker>();
  const std::scoped_lock lock(checker.mutex);
  checker.live[guarded.data] = std::move(guarded);
}

void quarantine(const std::byte* data) noexcept {
  auto& checker = immortal<Checker>();
  std::unique_lock lock(checker.mutex);
  Guarded guarded = std::move(checker.live.extract(data).mapped());
  lock.unlock();
  try {
    if (!guarded.pool->wait_for_work()) {
      guarded.pool->release(guarded.block, 0, settings());
      return;
    }
    std::byte* const begin = guarded.block->address();
    unpoison_for_asan(begin, guarded.block->bytes);
    require_poison(guarded, begin, guarded.data - guarded.header_bytes, "underrun of");
    require_poison(guarded, guarded.data + guarded.bytes, begin + guarded.block->bytes,
                   "overrun of");
    poison(guarded);
    if (started_pools()->on_host(guarded.where)) poison_for_asan(begin, guarded.block->bytes);
    guarded.block->owner = nullptr;
    lock.lock();
    checker.quarantined_bytes += guarded.block->bytes;
    checker.quarantined.push_back(std::move(guarded));
    lock.unlock();
    release_beyond(most_quarantined_blocks, most_quarantined_bytes);
  } catch (const std::exception& error) {
    say_and_abort(concat("LARDER_CHECK could not check a block: ", error.what()));
  }
}

void empty_quarantine() { release_beyond(0, 0); }

std::optional<std::string> freed_label(const void* data) {
  auto& checker = immortal<Checker>();
  const std::scoped_lock lock(checker.mutex);
  const auto found = std::ranges::find(checker.quarantined, data, &Guarded::data);
  return found != checker.quarantined.end() ? std::optional(found->label) : std::nullopt;
}

}  // namespace larder::detail
