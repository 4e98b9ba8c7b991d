#include "paged/traffic.hpp"

#include <array>
#include <mutex>

#include <larder/core/error.hpp>

#include "core/immortal.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

// More than the teams that can fail at once, so that the first error outlives the rest.
struct KeptErrors {
  std::mutex mutex;
  Word newest = 0;
  std::array<std::pair<Word, std::string>, 8192> ring;
};

}  // namespace

template <class Action>
void Traffic::transfer(const char* verb, std::size_t page, const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  try {
    action();
  } catch (const std::exception& error) {
    throw PagingError(
        concat("cannot ", verb, " page ", page, " of ", quote(array_.name()), ": ", error.what()));
  }
  stalled_ += (std::chrono::steady_clock::now() - start).count();
}

void Traffic::read(std::size_t page, std::size_t offset, std::span<std::byte> out) {
  transfer("load", page, [&] { array_.read(page, offset, out); });
  bytes_read_ += out.size();
}

void Traffic::write(std::size_t page, std::size_t offset, std::span<const std::byte> bytes) {
  transfer("write back", page, [&] { array_.write(page, offset, bytes); });
  bytes_written_ += bytes.size();
}

Array::Offer Traffic::offer(std::size_t page, std::byte* staging) {
  Array::Offer offer;
  transfer("load", page, [&] { offer = array_.offer(page, staging); });
  bytes_read_ += array_.bytes_of(page);
  return offer;
}

void Traffic::commit(std::size_t page, const std::shared_ptr<Version>& draft) {
  transfer("write back", page, [&] { array_.commit(page, draft); });
  bytes_written_ += draft->size();
}

void Traffic::read_ahead(std::size_t page) const noexcept {
  try {
    array_.read_ahead(page);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the load itself will say.
  }
}

PagingStats Traffic::stats() const {
  const std::chrono::duration<double> stalled = std::chrono::steady_clock::duration(stalled_);
  return {
      .bytes_read = bytes_read_, .bytes_written = bytes_written_, .stall_seconds = stalled.count()};
}

Word keep_error(const char* text) noexcept {
  auto& kept = immortal<KeptErrors>();
  const std::scoped_lock lock(kept.mutex);
  kept.newest = kept.newest % (nothing - 1) + 1;
  try {
    kept.ring[kept.newest % kept.ring.size()] = {kept.newest, text};
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the number is enough.
  }
  return kept.newest;
}

std::string kept_error(Word number) {
  auto& kept = immortal<KeptErrors>();
  const std::scoped_lock lock(kept.mutex);
  const auto& [kept_number, text] = kept.ring[number % kept.ring.size()];
  return kept_number == number ? text
                               : "the store failed, and later errors have displaced the cause";
}

}  // namespace larder::detail
