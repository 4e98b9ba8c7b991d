#include "paged/distributed/view_generations.hpp"

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::detail {

void ViewGenerations::stamp(const Section& section, std::uint64_t generation) {
  try {
    array_.generations().stamp(section, generation);
  } catch (const Error& error) {
    throw PagingError(concat("cannot publish generation ", generation, " of ", quote(array_.name()),
                             ": ", error.what()));
  }
}

void ViewGenerations::stamp_locally(const Section& section, std::uint64_t generation) {
  const std::scoped_lock lock(mutex_);
  if (generation != 0 && !section.empty()) unpublished_.add(section, generation);
}

Stamps ViewGenerations::unpublished() const {
  const std::scoped_lock lock(mutex_);
  return unpublished_;
}

Stamps ViewGenerations::take_unpublished() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(unpublished_, {});
}

std::optional<Generations::Lag> ViewGenerations::lag(const Section& section,
                                                     std::uint64_t wanted) const {
  for (const Section& part : unpublished().before(section, wanted)) {
    if (const auto behind = array_.generations().lag(part, wanted)) return behind;
  }
  return std::nullopt;
}

void ViewGenerations::wait(const Section& section, std::uint64_t wanted) const {
  for (const Section& part : unpublished().before(section, wanted))
    array_.generations().wait(part, wanted);
}

std::uint64_t ViewGenerations::lowest(const Section& section) const {
  const Stamps own = unpublished();
  std::uint64_t least = section.empty() ? 0 : UINT64_MAX;
  for (const Section& part : own.before(section, 1))
    least = std::min(least, array_.generations().lowest(part));
  for (const auto& [generation, parts] : own.all()) {
    for (const Section& part : parts.within(section))
      least = std::min(least, std::max(generation, array_.generations().lowest(part)));
  }
  return least;
}

void ViewGenerations::publish() {
  for (const Stamps own = unpublished(); const auto& [generation, parts] : own.all()) {
    for (const Section& part : parts) stamp(part, generation);
  }
  take_unpublished();
}

}  // namespace larder::detail
