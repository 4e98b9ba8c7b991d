#include "paged/transport/kept_errors.hpp"

#include <array>
#include <mutex>

#include "core/immortal.hpp"

namespace larder::detail {

namespace {

// More than the teams that can fail at once, so that the first error outlives the rest.
struct KeptErrors {
  std::mutex mutex;
  Word newest = 0;
  std::array<std::pair<Word, std::string>, 8192> ring;
};

}  // namespace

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
