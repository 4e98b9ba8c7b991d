#include "paged/transport/page_advice.hpp"

#include <larder/core/size.hpp>

namespace larder::detail {

void PageAdvice::note(const Grid& stored, const Section& request) {
  constexpr std::size_t most_shapes = 32;
  const double touched = static_cast<double>(stored.count_pages_of(request)) *
                         static_cast<double>(stored.page_shape().product());
  const auto size = static_cast<double>(request.size());
  if (touched <= 2 * size) return;
  const Axes extents = request.extents();
  const std::scoped_lock lock(mutex_);
  waste_[{extents.begin(), extents.end()}] += touched - size;
  if (waste_.size() > most_shapes)
    waste_.erase(
        std::ranges::min_element(waste_, {}, [](const auto& each) { return each.second; }));
}

std::vector<std::size_t> PageAdvice::better_shape(const Grid& stored, std::uint64_t decoded,
                                                  std::uint64_t used) const {
  // Smaller pages cost more in files and requests than they save.
  constexpr std::size_t least_page = 16 * KiB;
  const std::scoped_lock lock(mutex_);
  if (waste_.empty() || decoded < 4 * used || decoded < 4 * stored.page_bytes()) return {};
  const Axes read =
      std::ranges::max_element(waste_, {}, [](const auto& each) { return each.second; })->first;
  const std::size_t element = stored.element();
  const Axes within =
      grow_block(read, Axes::all(read.size(), 1), element, std::max(stored.page_bytes(), MiB));
  const Axes page =
      grow_block(stored.shape(), within, element, std::min(least_page, stored.page_bytes()));
  return page == stored.page_shape() ? std::vector<std::size_t>()
                                     : std::vector(page.begin(), page.end());
}

}  // namespace larder::detail
