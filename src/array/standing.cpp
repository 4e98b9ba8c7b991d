#include "array/standing.hpp"

#include <mutex>

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::detail {

void Standing::promise(const void* chain, bool writes) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(promises_, std::pair(chain, writes)) == 0)
    promises_.emplace_back(chain, writes);
  is_promised_ = true;
}

void Standing::withdraw(const void* chain) noexcept {
  const std::scoped_lock lock(mutex_);
  std::erase_if(promises_, [&](const auto& each) { return each.first == chain; });
  is_promised_ = !promises_.empty();
}

void Standing::require_settled(const std::string& name, bool only_reads, const void* own) const {
  if (!is_promised_) return;
  const std::scoped_lock lock(mutex_);
  for (const auto& [chain, writes] : promises_) {
    if (chain == own || (only_reads && !writes)) continue;
    throw UsageError(concat("the paged View ", quote(name),
                            " is named by a chain that is pending; call run() on that first"));
  }
}

void Standing::spoil(const Section& section, const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  spoiled_.add(section);
  cause_ = cause;
  is_spoiled_ = !spoiled_.empty();
}

void Standing::mend(const Section& section) {
  if (!is_spoiled_) return;
  const std::scoped_lock lock(mutex_);
  spoiled_.subtract(section);
  is_spoiled_ = !spoiled_.empty();
}

void Standing::require_sound(const std::string& name, const Section& section) const {
  if (!is_spoiled_) return;
  const std::scoped_lock lock(mutex_);
  if (spoiled_.within(section).empty()) return;
  throw PagingError(concat("the paged View ", quote(name),
                           " is half-advanced; overwrite or restore it. The cause: ", cause_));
}

}  // namespace larder::detail
