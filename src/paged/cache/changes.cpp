#include "paged/cache/changes.hpp"

#include <larder/paged/detail/cache/state.hpp>

namespace larder::detail {
namespace {

constexpr std::size_t most_listed_pages = std::size_t{1} << 16;

}  // namespace

Changes::Changes(const Grid& pages, std::uint64_t* notice) : grid_(pages), notice_(notice) {
  post_notice();
}

void Changes::post_notice() {
  std::uint64_t notice = revision_ << Notice::revision_shift;
  for (const auto& [bit, pagers] : host_work_) notice |= pagers > 0 ? bit : 0;
  store_release<Scope::system>(notice_, notice);
}

void Changes::changed(const Section& section) {
  const std::scoped_lock lock(mutex_);
  ++revision_;
  // A vast section may be sparse.
  if (section == grid_.whole() ||
      section.size() / grid_.page_shape().product() > most_listed_pages) {
    last_change_of_all_ = revision_;
  } else {
    for (const std::size_t page : grid_.pages_of(section)) pages_[page].last_change = revision_;
  }
  post_notice();
}

void Changes::superseded(std::size_t page, const Section& section, Author author) {
  const std::scoped_lock lock(mutex_);
  Page& log = pages_[page];
  log.last_change = ++revision_;
  for (auto& [change, sections] : log.superseded) {
    if (change.second == author) sections.subtract(section);
  }
  std::erase_if(log.superseded, [](const auto& change) { return change.second.empty(); });
  log.superseded[{revision_, author}].add(section);
  post_notice();
}

std::uint64_t Changes::last_change(std::size_t page) {
  const std::scoped_lock lock(mutex_);
  const auto log = pages_.find(page);
  return std::max(log != pages_.end() ? log->second.last_change : 0, last_change_of_all_);
}

Changes::Since Changes::since(std::uint64_t earlier) {
  constexpr std::ptrdiff_t most_boxes = 64;
  const std::scoped_lock lock(mutex_);
  Since news{{}, {}, revision_};
  std::vector<std::size_t> changed;
  for (const auto& [page, log] : pages_) {
    if (log.last_change > earlier) changed.push_back(page);
  }
  std::ranges::sort(changed);
  if (last_change_of_all_ > earlier) news.changed.add(grid_.whole());
  for (const std::size_t page : changed) {
    news.changed.add(std::ssize(news.changed) < most_boxes ? grid_.section_of(page)
                                                           : grid_.whole());
    for (const auto& [change, sections] : pages_[page].superseded) {
      if (change.first > earlier) news.superseded.add(sections);
    }
  }
  return news;
}

SectionSet Changes::surviving(std::size_t page, const Section& section, std::uint64_t revision,
                              bool is_own_frame) {
  SectionSet parts(section);
  if (revision >= revision_) return parts;
  const std::scoped_lock lock(mutex_);
  const auto log = pages_.find(page);
  if (log == pages_.end()) return parts;
  for (const auto& [change, sections] : log->second.superseded) {
    if (change.first > revision && (change.second == Author::host || !is_own_frame))
      parts.subtract(sections);
  }
  return parts;
}

std::uint64_t Changes::host_work() const {
  return load_acquire<Scope::system>(notice_) & (Notice::host_overwrites | Notice::host_at_work);
}

void Changes::add_host_work(std::uint64_t bit, int change) {
  const std::scoped_lock lock(mutex_);
  host_work_[bit] += change;
  post_notice();
}

}  // namespace larder::detail
