#include <larder/paged/host_pager.hpp>

#include <map>

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>

#include "paged/range_set.hpp"
#include "paged/registry.hpp"

namespace larder {

using detail::Trouble;

/// The pages of one View that a HostPager has pinned.
class HostPager::Pages {
 public:
  explicit Pages(const detail::ArrayHandle& view) : view_(view), geometry_(view.geometry()) {}
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  ~Pages() {
    try {
      for (auto& [number, page] : pinned_) {
        for (const Range range : page.written.within(whole(number))) store_or_strand(page, range);
      }
      if (!pinned_.empty()) note_host_work(-1);
    } catch (const std::exception& error) {
      detail::say_and_fail_at_exit(error.what());
    }
  }

  detail::PagedArray& array() const { return view_.array(); }

  std::uint64_t allowed = 0;

  void fetch(Range range, Access access) {
    for_each(range, [&](std::uint64_t number, Range part) {
      if (pinned_.contains(number)) {
        array().count_on_host(&PagingStats::hits);
      } else {
        pin(number, access == Access::overwrite && part == whole(number));
      }
      Page& page = pinned_.at(number);
      page.fetched.add(part);
      if (access != Access::overwrite) load(page, number);
      if (access == Access::read) return;
      page.writable.add(part);
      for (const Range held : page.held.within(part)) page.written.add(held);
    });
  }

  void read_ahead(Range range) {
    for_each(range,
             [&](std::uint64_t number, Range /*part*/) { array().traffic().read_ahead(number); });
  }

  std::span<std::byte> hold(Range range) {
    if (range.size() == 0) return {};
    const std::uint64_t number = geometry_.page_of(range.begin);
    const Range part{range.begin, std::min(range.end, whole(number).end)};
    const auto page = pinned_.find(number);
    if (page == pinned_.end() || !page->second.fetched.covers(part)) {
      array().refuse(Trouble::not_fetched, range, number);
    }
    for (const Range writable : page->second.writable.within(part))
      page->second.written.add(writable);
    page->second.held.add(part);
    return bytes(page->second, part);
  }

  void flush(Range range) {
    for_each(range, [&](std::uint64_t number, Range part) {
      const auto page = pinned_.find(number);
      if (page == pinned_.end()) return;
      for (const Range written : page->second.written.within(part)) store(page->second, written);
    });
  }

  void unpin(Range range) {
    for_each(range, [&](std::uint64_t number, Range part) {
      const auto page = pinned_.find(number);
      if (page == pinned_.end()) return;
      detail::RangeSet rest = page->second.fetched;
      rest.subtract(part);
      if (!rest.empty()) {
        page->second.fetched = std::move(rest);
        return;
      }
      flush(whole(number));
      spare_.push_back(std::move(page->second.memory));
      pinned_.erase(page);
      if (pinned_.empty()) note_host_work(-1);
    });
  }

 private:
  struct Page {
    std::unique_ptr<detail::Allocation> memory;
    bool loaded = false;
    detail::RangeSet held{};
    detail::RangeSet fetched{};
    detail::RangeSet writable{};
    detail::RangeSet written{};
    /// The range stored last, which is not stored again while its digest stays the same.
    Range stored{};
    std::uint64_t digest = 0;
  };

  Range whole(std::uint64_t number) const {
    const std::uint64_t begin = number * geometry_.page_elements;
    return {begin, std::min(begin + geometry_.page_elements, geometry_.size)};
  }

  template <class Visit>
  void for_each(Range range, const Visit& visit) const {
    for (auto number = geometry_.page_of(range.begin); number != geometry_.pages_end(range);
         ++number) {
      const Range page = whole(number);
      visit(number, Range{std::max(range.begin, page.begin), std::min(range.end, page.end)});
    }
  }

  std::span<std::byte> bytes(const Page& page, Range part) const {
    const detail::Extent extent = geometry_.extent(geometry_.page_of(part.begin), part);
    return {page.memory->address() + extent.begin, extent.size()};
  }

  // Nobody can write an array that has no store, so kernels may share it with the host.
  void note_host_work(int change) {
    if (array().traffic().array().tiers()) array().add_host_work(change);
  }

  // Around what has been written, if the page was first fetched for `overwrite`.
  void load(Page& page, std::uint64_t number) {
    if (page.loaded) return;
    detail::RangeSet missing;
    missing.add(whole(number));
    for (const Range written : page.written.within(whole(number))) missing.subtract(written);
    for (const Range part : missing.within(whole(number)))
      array().read(part, bytes(page, part).data());
    page.loaded = true;
  }

  void pin(std::uint64_t number, bool skip_load) {
    if (pinned_.size() == allowed) array().refuse(Trouble::out_of_pins, {allowed, 0}, number);
    array().check();
    Page page;
    if (spare_.empty()) {
      const std::size_t size = geometry_.page_bytes(0);
      page.memory = std::make_unique<detail::Allocation>(
          detail::Request{"larder/host pages", size, Where::host}, detail::Placement{});
    } else {
      page.memory = std::move(spare_.back());
      spare_.pop_back();
      array().count_on_host(&PagingStats::evictions);
    }
    if (!skip_load) load(page, number);
    array().count_on_host(&PagingStats::misses);
    if (pinned_.empty()) note_host_work(1);
    pinned_.emplace(number, std::move(page));
  }

  void store(Page& page, Range range) {
    const std::span<const std::byte> written = bytes(page, range);
    const std::uint64_t digest = detail::host_digest(written.data(), written.size());
    if (page.stored == range && page.digest == digest) return;
    page.stored = {};
    array().write(range, written.data());
    page.stored = range;
    page.digest = digest;
  }

  void store_or_strand(Page& page, Range range) {
    try {
      store(page, range);
    } catch (const PagingError& error) {
      array().strand(range, bytes(page, range).data(), error.what());
    }
  }

  detail::ArrayHandle view_;
  detail::Geometry geometry_;
  std::map<std::uint64_t, Page> pinned_;
  std::vector<std::unique_ptr<detail::Allocation>> spare_;
};

HostPager::HostPager(std::initializer_list<Named> named) {
  // It takes no frames, but asks no more than a Pager could, so code moves freely between the two.
  std::map<const detail::Cache*, std::uint64_t> asked;
  for (const auto& [view, pins] : named) {
    detail::PagedArray& array = view->array();
    const std::size_t frames = array.cache().plan().frames;
    std::uint64_t& total = asked[&array.cache()];
    total = std::max(total + pins, pins);
    if (total > frames) array.refuse(Trouble::more_pins_than_frames, {total, frames});
    const auto same =
        std::ranges::find(views_, &array, [](const auto& pages) { return &pages->array(); });
    (same != views_.end() ? *same : views_.emplace_back(std::make_unique<Pages>(*view)))->allowed +=
        pins;
  }
}

HostPager::~HostPager() = default;

HostPager::Pages& HostPager::pages_of(const detail::ArrayHandle& view, Range range) {
  const detail::PagedArray& array = view.array();
  const auto found =
      std::ranges::find(views_, &array, [](const auto& pages) { return &pages->array(); });
  const Trouble trouble =
      found == views_.end() ? Trouble::not_named : array.geometry().trouble_with(range);
  if (trouble != Trouble::none) array.refuse(trouble, range);
  return **found;
}

void HostPager::fetch(const detail::ArrayHandle& view, Range range, Access access, bool read_only) {
  if (read_only && access != Access::read) view.array().refuse(Trouble::read_only, range);
  pages_of(view, range).fetch(range, access);
}

void HostPager::read_ahead(const detail::ArrayHandle& view, Range range) {
  pages_of(view, range).read_ahead(range);
}

std::span<std::byte> HostPager::held_bytes(const detail::ArrayHandle& view, Range range) {
  return pages_of(view, range).hold(range);
}

void HostPager::write_back(const detail::ArrayHandle& view, Range range) {
  pages_of(view, range).flush(range);
}

void HostPager::let_go(const detail::ArrayHandle& view, Range range) {
  pages_of(view, range).unpin(range);
}

}  // namespace larder
